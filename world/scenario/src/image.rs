//! A container image, as a group names it.

use emud_world::Fault;

use crate::{Scenario, Setting, document};

pub(crate) type WrittenImage = Setting;
pub(crate) type WrittenVolumes = Setting;

/// The image of a group's nodes.
#[derive(Debug, Clone)]
pub struct Image {}

impl Image {
    pub(crate) fn of(group: &document::Group) -> Result<Option<Self>, Fault> {
        let _ = (&group.image, &group.volumes);
        Ok(None)
    }
}

/// Makes the scenario as it is recorded load from any folder.
pub(crate) fn spell_out(_scenario: &Scenario, _resolved: &mut serde_json::Value) {}
