//! Graphs as lists of nodes and links in JSON: NetJSON's, meshnet-lab's and NetworkX's.

use emud_world::Fault;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Graph;
use super::entry::{Edge, Entries};
use crate::trace::Format;
use crate::trace::axes::Order;
use crate::trace::draft::Draft;
use crate::trace::json::Document;

#[derive(Deserialize)]
struct Written<'a> {
    #[serde(rename = "type", alias = "Type", alias = "TYPE")]
    kind: Option<String>,
    #[serde(alias = "Metric", alias = "METRIC")]
    metric: Option<String>,
    directed: Option<Value>,
    #[serde(borrow, default, alias = "Nodes", alias = "NODES")]
    nodes: Vec<&'a RawValue>,
    #[serde(
        borrow,
        alias = "Links",
        alias = "LINKS",
        alias = "edges",
        alias = "Edges",
        alias = "EDGES"
    )]
    links: Option<Vec<&'a RawValue>>,
    #[serde(borrow, default)]
    collection: Vec<Written<'a>>,
}

pub(in crate::trace) fn read<'a>(
    document: &Document<'a>,
    root: &'a RawValue,
    draft: &mut Draft<'_>,
) -> Result<Format, Fault> {
    let root: Written<'_> = document.parse(root)?;
    let mut entries = Entries::default();
    let mut graphs = Vec::new();
    for written in root.collection.iter().chain([&root]) {
        let Some(links) = &written.links else { continue };
        let mut graph =
            Graph { metric: written.metric.clone().unwrap_or_default(), ..Graph::default() };
        for part in &written.nodes {
            let vertex = entries.vertex(document.parse(part)?, draft);
            graph.nodes.push(vertex.map_err(|fault| document.place(part, fault))?);
        }
        let is_directed = written.directed == Some(Value::Bool(true));
        for part in links {
            let edge = entries.edge(document.parse(part)?, draft);
            graph
                .edges
                .push(Edge { is_directed, ..edge.map_err(|fault| document.place(part, fault))? });
        }
        graphs.push(graph);
    }
    if graphs.is_empty() {
        return Err(Fault::new("no graph in this JSON has `links`"));
    }
    let format = if root.kind.is_some() { Format::Netjson } else { Format::Meshnet };
    drop(root);
    // meshnet-lab's maps of real networks have the latitude as x.
    super::add(&graphs, Order::LatitudeFirst, draft)?;
    Ok(format)
}
