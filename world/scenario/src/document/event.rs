//! An event as it is written.

use emud_world::{BitRate, Period, Ratio, Speed};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{FileName, Located, MediumEdit, Phrase, Setting};

/// One thing that happens.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Event {
    /// When.
    #[schemars(required)]
    pub(crate) at: Option<Located<Period>>,
    /// A name for the answer to an `ask`.
    pub(crate) id: Option<Located<String>>,
    /// The node of an `ask` or a `move`. For `run` and `medium` it may be a group.
    pub(crate) node: Option<Located<String>>,
    /// The network of a `cut`, `restore`, `partition`, `link` or `medium`.
    pub(crate) network: Option<Located<String>>,
    /// A protocol and its query.
    pub(crate) ask: Option<Located<IndexMap<Located<String>, Phrase>>>,
    /// Two nodes that stop hearing each other.
    pub(crate) cut: Option<[Located<String>; 2]>,
    /// Two nodes whose cut ends.
    pub(crate) restore: Option<[Located<String>; 2]>,
    /// Lists of nodes and groups that hear only each other. The rest make one more.
    pub(crate) partition: Option<Setting>,
    /// `true` ends the partition.
    pub(crate) heal: Option<Setting>,
    /// New settings for a link.
    pub(crate) link: Option<Located<Link>>,
    /// New settings for what all nodes send, or one `node` or group.
    pub(crate) medium: Option<Located<MediumEdit>>,
    /// A node that is switched off.
    pub(crate) kill: Option<Located<String>>,
    /// A killed node that is switched on again.
    pub(crate) start: Option<Located<String>>,
    /// A node that is frozen as it is.
    pub(crate) pause: Option<Located<String>>,
    /// A paused node that goes on.
    pub(crate) resume: Option<Located<String>>,
    /// A node that joins the run: a new one, or the name of one that was removed.
    #[serde(default)]
    #[schemars(schema_with = "add_schema")]
    pub(crate) add: Option<Setting>,
    /// A node that leaves the run.
    pub(crate) remove: Option<Located<String>>,
    /// Sends a node somewhere, in place of the rest of its movement.
    #[serde(rename = "move")]
    #[schemars(with = "Option<Move>")]
    pub(crate) movement: Option<Setting>,
    /// A program to run in a `node`: a shell line, or a list of arguments.
    pub(crate) run: Option<Setting>,
    /// Where that runs. By default, the folder of the file that names it.
    pub(crate) directory: Option<FileName>,
    /// Whether the run passes even if that exits with an error.
    pub(crate) may_fail: Option<Located<bool>>,
}

fn add_schema(generator: &mut SchemaGenerator) -> Schema {
    let mut new = super::Group::json_schema(generator).to_value();
    new["description"] = "A new node, with a `group` or with settings of its own.".into();
    new["required"] = serde_json::json!(["node"]);
    new["properties"]["node"] = serde_json::json!({"type": "string", "description": "Its name."});
    new["properties"]["group"] =
        serde_json::json!({"type": "string", "description": "The group that it joins."});
    json_schema!({"anyOf": [{"type": "string"}, new]})
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Link {
    /// The sender.
    pub(crate) from: Option<Located<String>>,
    /// The receiver.
    pub(crate) to: Option<Located<String>>,
    /// In place of those, two nodes for both directions.
    pub(crate) between: Option<[Located<String>; 2]>,
    /// Its delay from then on.
    pub(crate) delay: Option<Period>,
    /// Its jitter from then on.
    pub(crate) jitter: Option<Period>,
    /// Its loss from then on.
    pub(crate) loss: Option<Ratio>,
    /// Its rate from then on.
    pub(crate) rate: Option<BitRate>,
    /// The network that it is on. By default the first wireless one that both ends have.
    pub(crate) network: Option<Located<String>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Move {
    /// The node.
    pub(crate) node: Option<Located<String>>,
    /// Where it goes and stays: `[x, y]` or `[x, y, z]` in metres, or `{latitude, longitude, altitude}`.
    pub(crate) to: Setting,
    /// How fast. Without it, the node is there at once.
    pub(crate) speed: Option<Located<Speed>>,
}
