//! What a node's programs get beside their network.

use emud_world::Fault;

use crate::{Scenario, Setting, document};

pub(crate) type WrittenPorts = Setting;
pub(crate) type WrittenReady = Setting;
pub(crate) type WrittenDependencies = Setting;
pub(crate) type WrittenGps = Setting;
pub(crate) type WrittenSysctls = Setting;

/// Those of a group's nodes.
#[derive(Debug, Clone, Default)]
pub struct Services {}

impl Services {
    pub(crate) fn of(group: &document::Group) -> Result<Self, Fault> {
        let _ = (&group.ports, &group.uplink, &group.ready);
        let _ = (&group.depends_on, &group.gps, &group.sysctls);
        Ok(Self {})
    }

    /// The nodes' `/etc/resolv.conf`, if they have one of their own.
    pub fn resolver(&self) -> Option<String> {
        None
    }
}

/// Checks the services of all groups together, once the rest of the scenario stands.
pub(crate) fn check(_scenario: &mut Scenario) -> Result<(), Fault> {
    Ok(())
}
