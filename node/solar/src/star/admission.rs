//! Whether a tree may join the graph, and what its author should be warned of.

use std::collections::BTreeMap;

use emud_world::{Time, cite, nearest};
use petgraph::graph::DiGraph;

use super::{Star, Subscription};
use crate::event::SOURCE;
use crate::names::{Directory, Entry, Resolver, Role, Selector};
use crate::operator::{Kind, Outcome};
use crate::tree::{Graph, Vertex};
use crate::wire::{Feed, Order, StreamId};

/// All that a leaf could ever read, whatever the context.
pub(super) fn possible<'a>(kind: &Kind, names: &'a Directory) -> Vec<&'a Entry> {
    let mut resolver = Resolver::new(names, None);
    let streams = match kind {
        Kind::Name(selector) => resolver.streams(selector),
        Kind::Watch(selector) => {
            resolver.listing(selector);
            Vec::new()
        }
        _ => Vec::new(),
    };
    streams.into_iter().chain(resolver.controls.into_values()).collect()
}

fn unmatched(selector: &Selector, names: &Directory) -> String {
    let text = selector.to_string();
    let all = names.keys().map(|key| &*key.0);
    let hint = match nearest(&text, all.clone()) {
        _ if all
            .clone()
            .any(|name| name.strip_prefix(&text).is_some_and(|rest| rest.starts_with('/'))) =>
        {
            "; it is a directory, so `watch` it or add `/*`".into()
        }
        Some(near) if near != text => format!("; did you mean `{near}`?"),
        _ => String::new(),
    };
    format!("nothing publishes as {} yet{hint}", cite(&text))
}

/// Also notes what attributes the named streams have.
fn warnings(graph: &mut Graph, names: &Directory) -> Vec<String> {
    let (mut columns, mut warnings) =
        (BTreeMap::<StreamId, Option<Vec<String>>>::new(), Vec::new());
    for Vertex { id, kind, inputs, place } in &graph.vertices {
        let mut given =
            Vec::from_iter(inputs.iter().map(|input| columns.get(input).cloned().flatten()));
        if let Kind::Name(selector) = kind {
            given.extend(
                Resolver::new(names, None)
                    .streams(selector)
                    .iter()
                    .map(|entry| entry.label.columns.clone()),
            );
            if given.is_empty() {
                warnings.push(format!("{place}: {}", unmatched(selector, names)));
            }
        }
        let given = given
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .filter(|all| !all.is_empty())
            .map(|all| all.concat());
        if let Some(known) = &given {
            for stray in kind.reads().iter().filter(|name| {
                *name != SOURCE && !known.iter().any(|it| it.eq_ignore_ascii_case(name))
            }) {
                let hint = nearest(stray, known.iter().map(String::as_str))
                    .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
                warnings
                    .push(format!("{place}: its events have no attribute {}{hint}", cite(stray)));
            }
        }
        columns.insert(*id, kind.writes(given));
    }
    graph
        .exports
        .iter_mut()
        .for_each(|(label, id)| label.columns = columns.get(id).cloned().flatten());
    warnings
}

impl Star {
    /// A name whose operator has no Planet yet has the Star's id in its feed.
    pub(super) fn names<'a>(&'a self, more: impl IntoIterator<Item = &'a Graph>) -> Directory {
        let exports = self
            .subscriptions
            .values()
            .map(|it| &it.graph)
            .chain(more)
            .flat_map(|graph| &graph.exports);
        let nowhere = |stream| Feed { stream, node: self.system.star, life: Time::NEVER };
        let named = exports.map(|(label, id)| Entry {
            label: label.clone(),
            feed: self.feed(*id).unwrap_or(nowhere(*id)),
        });
        self.members
            .values()
            .flat_map(|member| member.sources.values().cloned())
            .chain(named)
            .map(|entry| (entry.key(), entry))
            .collect()
    }

    /// The warnings come last, since one tree may import what another of the same moment names.
    pub(super) fn admit_all(&mut self) {
        let mut admitted = Vec::new();
        for (node, id, graph) in std::mem::take(&mut self.requests) {
            match self.check(&graph) {
                Ok(()) => {
                    self.subscriptions.insert(
                        (node, id),
                        Subscription { warnings: Vec::new(), graph, root: None },
                    );
                    admitted.push((node, id));
                }
                Err(cause) => self.outbox.push((node, Order::Refuse(id, cause))),
            }
        }
        let names = self.names([]);
        for key in admitted {
            self.subscriptions
                .entry(key)
                .and_modify(|it| it.warnings = warnings(&mut it.graph, &names));
        }
    }

    fn check(&self, graph: &Graph) -> Outcome {
        if !self.members.values().any(|it| it.is_planet)
            && self.members.len() == self.system.members.len()
        {
            return Err("there is no Planet to run it on".into());
        }
        // Only a new name can lead back into the graph.
        let Some((first, _)) = graph.exports.first() else { return Ok(()) };
        let names = &self.names([graph]);
        let place = |id: StreamId| {
            graph.vertices.iter().find(|it| it.id == id).map_or("at the root", |it| &it.place)
        };
        for (label, id) in &graph.exports {
            let mut resolver = Resolver::new(names, None);
            resolver.streams(&Selector::Pattern(label.name.clone()));
            if names.keys().any(|key| key.0 == label.name && key.1 != *id) {
                return Err(format!(
                    "{}: the name {} is taken by another stream",
                    place(*id),
                    cite(&label.name)
                ));
            } else if label.role != Role::Publisher && resolver.is_looping {
                return Err(format!(
                    "{}: {} would make a cycle of aliases",
                    place(*id),
                    cite(&label.name)
                ));
            }
        }
        let cycle = self.cycle(graph, names);
        match graph.vertices.iter().find_map(|it| {
            Some((&it.place, it.kind.selector().filter(|_| cycle.contains(&it.id))?))
        }) {
            Some((place, selector)) => Err(format!(
                "{place}: {} can lead to this tree's own events, which would make a cycle",
                cite(&selector.to_string())
            )),
            None if cycle.is_empty() => Ok(()),
            None => Err(format!(
                "at the root: the name {} would make a cycle in a tree that is running",
                cite(&first.name)
            )),
        }
    }

    /// The operators that could read their own events.
    fn cycle(&self, graph: &Graph, names: &Directory) -> Vec<StreamId> {
        let all =
            self.subscriptions.values().flat_map(|it| &it.graph.vertices).chain(&graph.vertices);
        let (vertices, mut whole) =
            (BTreeMap::from_iter(all.map(|it| (it.id, it))), DiGraph::<StreamId, ()>::new());
        let indices = BTreeMap::from_iter(vertices.keys().map(|id| (*id, whole.add_node(*id))));
        for (id, vertex) in vertices {
            let inputs = possible(&vertex.kind, names)
                .into_iter()
                .map(|entry| entry.feed.stream)
                .chain(vertex.inputs.iter().copied());
            inputs
                .filter_map(|input| indices.get(&input))
                .for_each(|input| _ = whole.add_edge(*input, indices[&id], ()));
        }
        let rings = petgraph::algo::kosaraju_scc(&whole)
            .into_iter()
            .filter(|ring| ring.len() > 1 || whole.contains_edge(ring[0], ring[0]));
        rings.flatten().map(|index| whole[index]).collect()
    }
}
