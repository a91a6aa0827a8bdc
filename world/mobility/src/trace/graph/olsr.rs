//! What olsrd's jsoninfo plug-in says of a network.

use std::collections::BTreeMap;

use emud_world::Fault;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Graph;
use super::entry::Entries;
use crate::trace::axes::Order;
use crate::trace::draft::Draft;
use crate::trace::json::{Document, Members};

/// The members of an entry that say who hears whom. The rest are the state of the protocol.
const KEPT: [&str; 6] =
    ["lastHopIP", "destinationIP", "localIP", "remoteIP", "linkQuality", "neighborLinkQuality"];

pub(in crate::trace) fn is_report(members: &Members<'_>) -> bool {
    let has =
        |key: &str, mark: &str| members.get(key).is_some_and(|list| list.get().contains(mark));
    (members.contains_key("topology") && !members.contains_key("nodes"))
        || has("links", "\"remoteIP\"")
        || has("data", "\"linkQuality\"")
}

/// `topology` has the whole network, and `links` only the neighbours of one node.
pub(in crate::trace) fn read<'a>(
    document: &Document<'a>,
    members: &Members<'a>,
    draft: &mut Draft<'_>,
) -> Result<(), Fault> {
    let mut members = members.clone();
    // Up to version 0.6.3, each table is an object in a list.
    if let Some(data) = members.remove("data") {
        members.extend(document.parse::<Vec<Members<'_>>>(data)?.into_iter().flatten());
    }
    let list = |key: &str| {
        members.get(key).map_or(Ok(Vec::new()), |list| document.parse::<Vec<&RawValue>>(list))
    };
    let mut parts = list("topology")?;
    if parts.is_empty() {
        parts = list("links")?;
    }
    let mut main_addresses = BTreeMap::new();
    for part in list("mid")? {
        main_addresses.extend(aliases(&document.parse(part)?));
    }
    let mut entries = Entries::default();
    let mut graph = Graph::default();
    for part in parts {
        let mut object: serde_json::Map<String, Value> = document.parse(part)?;
        object.retain(|key, _| KEPT.contains(&&**key));
        let mut edge = entries.edge(object, draft).map_err(|fault| document.place(part, fault))?;
        edge.ends = edge.ends.map(|end| main_addresses.get(&end).cloned().unwrap_or(end));
        graph.edges.push(edge);
    }
    if graph.edges.is_empty() {
        return Err(Fault::new("OLSR's `topology` is empty"));
    }
    super::add(&[graph], Order::Unknown, draft)
}

/// The other addresses of a node with several interfaces, each with its main one.
fn aliases(node: &Value) -> Vec<(String, String)> {
    let address = |entry: &Value| entry["ipAddress"].as_str().map(String::from);
    let Some(main) = address(&node["main"]).or(address(node)) else { return Vec::new() };
    let others = node["aliases"].as_array().into_iter().flatten().filter_map(address);
    others.map(|other| (other, main.clone())).collect()
}
