//! What a node's programs get beside their network.

mod dependencies;
mod gps;
mod ports;
mod ready;
mod sysctls;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;

use emud_world::Fault;

pub(crate) use self::dependencies::WrittenDependencies;
pub use self::dependencies::{Condition, Prerequisite};
pub(crate) use self::gps::WrittenGps;
pub use self::gps::{DEFAULT_ORIGIN, Gps};
pub(crate) use self::ports::WrittenPorts;
pub use self::ports::{Port, PublishedPort, Transport};
pub(crate) use self::ready::WrittenReady;
pub use self::ready::{Check, Ready};
pub(crate) use self::sysctls::WrittenSysctls;
pub use self::sysctls::{Sysctl, TCP_DEFAULTS};
use crate::{Group, Located, Place, Scenario, document};

/// The addresses on an `uplink`. RFC 7335 sets them aside for use within one host, so no real
/// network has them.
pub mod uplink {
    use super::Ipv4Addr;

    /// The next hop of the default route.
    pub const GATEWAY: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 1);
    /// The node's own.
    pub const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 2);
    /// It stands for the host's name server.
    pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::new(192, 0, 0, 3);
    /// Of the subnet that holds them.
    pub const PREFIX_LENGTH: u8 = 29;
}

/// Those of a group's nodes.
#[derive(Debug, Clone, Default)]
pub struct Services {
    /// The ports of the host that lead to its nodes.
    pub ports: Vec<Located<PublishedPort>>,
    /// Where it says `uplink: true`, if it does.
    pub uplink: Option<Place>,
    /// How to tell that its command is ready.
    pub ready: Option<Located<Ready>>,
    /// What its command waits for.
    pub prerequisites: Vec<Located<Prerequisite>>,
    /// Whether its command starts during the set-up, and time 0 waits for it.
    pub starts_early: bool,
    /// Its receiver.
    pub gps: Option<Located<Gps>>,
    /// Settings of its kernels, in the order written.
    pub sysctls: Vec<Sysctl>,
    /// These two need the nodes, and so wait for [`check`].
    written_ports: Vec<Located<ports::Mapping>>,
    depends_on: Vec<(Located<String>, Condition)>,
}

impl Services {
    pub(crate) fn of(group: &document::Group) -> Result<Self, Fault> {
        let uplink = group.uplink.as_ref().filter(|flag| flag.value);
        Ok(Self {
            written_ports: group.ports.as_ref().map_or(Ok(Vec::new()), ports::read)?,
            uplink: uplink.map(|flag| flag.place.clone()),
            ready: group.ready.as_ref().map(Ready::read).transpose()?,
            depends_on: group.depends_on.as_ref().map_or(Ok(Vec::new()), dependencies::read)?,
            gps: group.gps.as_ref().map_or(Ok(None), Gps::read)?,
            sysctls: group.sysctls.as_ref().map_or(Ok(Vec::new()), sysctls::read)?,
            ..Self::default()
        })
    }

    /// The nodes' `/etc/resolv.conf`, if they have one of their own.
    pub fn resolver(&self) -> Option<String> {
        // Some releases of passt forward queries over UDP only, where EDNS makes room for long answers.
        let text = || format!("nameserver {}\noptions edns0\n", uplink::NAME_SERVER);
        self.uplink.is_some().then(text)
    }

    /// The first of these keys that the group has, with its place.
    pub fn first_key(&self) -> Option<(&'static str, &Place)> {
        let keys = [
            ("ports", self.written_ports.first().map(|it| &it.place)),
            ("uplink", self.uplink.as_ref()),
            ("gps", self.gps.as_ref().map(|it| &it.place)),
            ("sysctls", self.sysctls.first().map(|it| &it.name.place)),
            ("ready", self.ready.as_ref().map(|it| &it.place)),
            ("depends_on", self.depends_on.first().map(|(it, _)| &it.place)),
        ];
        keys.into_iter().find_map(|(key, place)| Some((key, place?)))
    }
}

/// Checks the services of all groups together, once the rest of the scenario stands.
pub(crate) fn check(scenario: &mut Scenario) -> Result<(), Fault> {
    for group in &scenario.groups {
        check_needs(scenario, group)?;
    }
    scenario.groups.iter_mut().for_each(share_directory);
    ports::assign(scenario)?;
    dependencies::resolve(scenario)
}

/// The same for the group of a node that an event adds.
pub(crate) fn check_added(scenario: &Scenario, group: &mut Group) -> Result<(), Fault> {
    check_needs(scenario, group)?;
    share_directory(group);
    dependencies::resolve_added(scenario, group)
}

/// Has the command of a `ready` run where the group's own does.
fn share_directory(group: &mut Group) {
    if let Some((ready, own)) = group.services.ready.as_mut().zip(group.command.as_ref())
        && let Check::Command(check) = &mut ready.value.check
    {
        check.directory.clone_from(&own.directory);
    }
}

fn has_command(group: &Group) -> bool {
    group.command.is_some() || group.image.is_some()
}

fn check_needs(scenario: &Scenario, group: &Group) -> Result<(), Fault> {
    let services = &group.services;
    let no_effect = |(key, place): (&str, &Place), need: &str| {
        place.fault(format!("`{key}` has no effect: it needs {need}"))
    };
    let is_device = |id: &_| scenario.node(*id).attachment.is_foreign_device();
    if let Some(key) = services.first_key().filter(|_| group.members.iter().any(is_device)) {
        return Err(no_effect(key, "a node that emud runs, and this one is a real device"));
    }
    let ready = services.ready.as_ref().map(|ready| ("ready", &ready.place));
    let depends_on = services.depends_on.first().map(|(name, _)| ("depends_on", &name.place));
    // A node with nothing to run passes its dependencies on, but protocols would not wait.
    match ready.or(depends_on.filter(|_| !group.protocols.is_empty())) {
        Some(key) if !has_command(group) => Err(no_effect(key, "a `command` or an `image`")),
        _ => Ok(()),
    }
}
