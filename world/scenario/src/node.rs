//! A scenario's nodes, and the groups that they are in.

use emud_mobility::{Heights, Presence, Trajectory};
use emud_world::{InterfaceId, NetworkId, NodeId};
use indexmap::IndexMap;

use crate::{Attachment, Command, Located, Place, Route, Setting, Surroundings};

/// Nodes that share their settings.
#[derive(Debug, Clone)]
pub struct Group {
    /// Its key under `nodes`.
    pub name: Located<String>,
    /// The nodes that it is declared with, whose ids are consecutive. There may be none.
    pub members: Vec<NodeId>,
    /// The settings of each protocol that its nodes run.
    pub protocols: IndexMap<Located<String>, Setting>,
    /// The program that its nodes run.
    pub command: Option<Command>,
    /// What their programs find around them.
    pub surroundings: Surroundings,
    /// The files that those see, if not the host's.
    pub image: Option<crate::image::Image>,
    /// What they get beside their networks.
    pub services: crate::services::Services,
    /// Those that its nodes have an interface on, in the order written.
    pub networks: Vec<NetworkId>,
    /// Where it says `mobility: physical`, if it does.
    pub physical: Option<Place>,
    /// Whether its nodes meet others by coming near them, on any network.
    pub goes_by_distance: bool,
}

/// One node.
#[derive(Debug, Clone)]
pub struct Node {
    /// Its place in [`crate::Scenario::all_nodes`].
    pub id: NodeId,
    /// A host name, and safe as a file name.
    pub name: String,
    /// Its group's index, for [`crate::Scenario::group`].
    pub group: usize,
    /// Its place in that group, from 0.
    pub index: usize,
    /// Where it is, from time 0 until the end at least.
    pub trajectory: Trajectory,
    /// What the heights in that are measured from.
    pub heights: Heights,
    /// The least and the greatest that it may have, events aside.
    pub height_span: [f64; 2],
    /// When it is present, unless events add or remove it.
    pub presence: Presence,
    /// That of its one interface which is not simply emulated, if it has such.
    pub attachment: Attachment,
    /// One for each of its group's networks.
    pub interfaces: Vec<InterfaceId>,
    /// Its static routes, in order of destination.
    pub routes: Vec<Route>,
}

impl Group {
    /// Makes its settings as they are recorded load from any folder.
    pub(crate) fn spell_out(&self, written: &mut serde_json::Value) {
        let Some(written) = written.as_object_mut() else { return };
        if let Some(Command { directory: Some(directory), .. }) = &self.command {
            written.insert("directory".into(), directory.to_string_lossy().into());
        }
        if let Some(image) = &self.image {
            image.spell_out(written);
        }
    }
}

impl Node {
    /// Whether the emulated medium carries the frames of any of its interfaces.
    pub fn is_emulated(&self) -> bool {
        self.attachment.is_emulated() || self.interfaces.len() > 1
    }
}
