//! Which commands wait for which, and which of them start before time 0.

use emud_world::{Fault, NodeId, Time, cite};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::has_command;
use crate::{Action, Group, Located, Scenario, Setting, resolve};

/// What a command waits for in another node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Condition {
    /// Its command has started.
    #[serde(rename = "service_started")]
    Started,
    /// It is ready, which without `ready` is the same.
    #[default]
    #[serde(rename = "service_healthy")]
    Ready,
    /// Its command has exited with status 0.
    #[serde(rename = "service_completed_successfully")]
    Completed,
}

/// One item of `depends_on`.
#[derive(Debug, Clone)]
pub struct Prerequisite {
    /// The node that it names, or the members of the group.
    pub nodes: Vec<NodeId>,
    /// What has to hold of each.
    pub condition: Condition,
    group: usize,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct WrittenDependencies(Setting);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Dependency")]
struct Settings {
    /// What to wait for. `service_healthy` by default.
    condition: Condition,
}

impl JsonSchema for WrittenDependencies {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Dependencies".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [
            {"type": "array", "items": {"type": "string"}},
            {"type": "object", "additionalProperties": generator.subschema_for::<Option<Settings>>()},
        ]})
    }
}

pub(super) fn read(
    WrittenDependencies(written): &WrittenDependencies,
) -> Result<Vec<(Located<String>, Condition)>, Fault> {
    match (written.items(), written.entries()) {
        (Some(items), _) => items.iter().map(|it| Ok((it.decode()?, Condition::Ready))).collect(),
        (_, Some(entries)) => {
            let kept = entries.iter().filter(|(_, settings)| !resolve::is_removed(settings));
            let read = |(name, settings): &(Located<String>, Setting)| {
                let settings: Option<Settings> = settings.decode()?;
                Ok((name.clone(), settings.unwrap_or_default().condition))
            };
            kept.map(read).collect()
        }
        _ => Err(written.fault("`depends_on` takes a list of nodes and groups, such as `[db]`")),
    }
}

pub(super) fn resolve(scenario: &mut Scenario) -> Result<(), Fault> {
    for index in 0..scenario.groups.len() {
        let written = scenario.groups[index].services.depends_on.iter();
        let found = written.map(|(name, condition)| find(scenario, name, *condition, None));
        scenario.groups[index].services.prerequisites = found.collect::<Result<_, _>>()?;
    }
    refuse_circles(&scenario.groups)?;
    warn_of_other_machines(scenario);
    choose_early(scenario)
}

/// It can wait only for nodes that were known before it, so there is no circle.
pub(super) fn resolve_added(scenario: &Scenario, group: &mut Group) -> Result<(), Fault> {
    let prerequisite = |(name, condition): &(Located<String>, Condition)| {
        let added = scenario.find_added(name).filter(|node| !group.members.contains(node));
        find(scenario, name, *condition, added)
    };
    let found = group.services.depends_on.iter().map(prerequisite);
    group.services.prerequisites = found.collect::<Result<_, _>>()?;
    Ok(())
}

/// `added` is the node of that name, if it is no declared one and may be waited for.
fn find(
    scenario: &Scenario,
    name: &Located<String>,
    condition: Condition,
    added: Option<NodeId>,
) -> Result<Located<Prerequisite>, Fault> {
    let groups = &scenario.groups;
    let (group, nodes) = match groups.iter().position(|group| group.name == *name) {
        Some(group) => (group, groups[group].members.clone()),
        None => {
            let unknown = || {
                let names = groups.iter().map(|group| group.name.as_str());
                let names = names.chain(scenario.nodes.iter().map(|node| node.name.as_str()));
                name.fault(format!("there is no node or group {}", cite(name))).suggest(name, names)
            };
            let node = scenario.ids.get(name.as_str()).copied().or(added).ok_or_else(unknown)?;
            (scenario.node(node).group, vec![node])
        }
    };
    if condition == Condition::Completed && !has_command(scenario.group(group)) {
        return Err(name.fault(format!("{} has no `command` that could complete", cite(name))));
    }
    Ok(Located { value: Prerequisite { nodes, condition, group }, place: name.place.clone() })
}

/// A group's nodes all wait for the same, so there is a circle of nodes if there is one of groups.
fn refuse_circles(groups: &[Group]) -> Result<(), Fault> {
    let mut is_clear = vec![false; groups.len()];
    for first in 0..groups.len() {
        // Each group on the way, with how many of its prerequisites have been followed.
        let mut path = vec![(first, 0)];
        while let Some((group, followed)) = path.pop() {
            let Some(next) = groups[group].services.prerequisites.get(followed) else {
                is_clear[group] = true;
                continue;
            };
            path.push((group, followed + 1));
            if let Some(start) = path.iter().position(|(earlier, _)| *earlier == next.group) {
                let circle = path[start..].iter().map(|(group, _)| *group).chain([next.group]);
                let names = Vec::from_iter(circle.map(|group| groups[group].name.as_str()));
                let cause = format!("`depends_on` goes in a circle: {}", names.join(" → "));
                return Err(next.fault(cause));
            }
            if !is_clear[next.group] {
                path.push((next.group, 0));
            }
        }
    }
    Ok(())
}

fn warn_of_other_machines(Scenario { groups, nodes, warnings, .. }: &mut Scenario) {
    for group in groups.iter() {
        let awaited = group.services.prerequisites.iter().flat_map(|it| &it.nodes);
        let mut awaited = awaited.map(|id| &nodes[id.index()]);
        if let Some(node) = awaited.find(|node| node.attachment.is_external()) {
            let (own, other) = (&*group.name, &node.name);
            warnings.push(format!("{own} does not wait for {other}, which another machine runs"));
        }
    }
}

/// Links carry frames only from time 0, so a node that may need them to reach what it depends on
/// is not held to be ready earlier unless it says so.
fn choose_early(scenario: &mut Scenario) -> Result<(), Fault> {
    let choice = |group: &Group| Some(group.services.ready.as_ref()?.before_start.as_ref()?.value);
    let is_early = |group: &Group| {
        let by_default = group.services.ready.is_some() && group.services.prerequisites.is_empty();
        choice(group).unwrap_or(by_default)
    };
    let groups = &scenario.groups;
    let mut early = Vec::from_iter(groups.iter().map(is_early));
    let mut unfollowed = Vec::from_iter((0..groups.len()).filter(|group| early[*group]));
    while let Some(group) = unfollowed.pop() {
        for needed in &groups[group].services.prerequisites {
            let refuse = |other: &str, why: &str| {
                let own = &*groups[group].name;
                let cause = format!("{own} is to start before time 0, but {other} {why}");
                Err(needed.fault(cause).help("leave out `before_start: true`"))
            };
            if choice(&groups[needed.group]) == Some(false) {
                return refuse(&groups[needed.group].name, "has `before_start: false`");
            }
            if let Some(absent) = needed.nodes.iter().find(|node| !scenario.is_on_at_first(**node))
            {
                return refuse(&scenario.node(*absent).name, "is not running by then");
            }
            if !std::mem::replace(&mut early[needed.group], true) {
                unfollowed.push(needed.group);
            }
        }
    }
    for (group, is_early) in scenario.groups.iter_mut().zip(early) {
        group.services.starts_early = is_early;
    }
    Ok(())
}

impl Scenario {
    /// Whether a node is present at time 0, and is not killed or removed at that instant.
    pub fn is_on_at_first(&self, node: NodeId) -> bool {
        let mut first = self.events.iter().take_while(|event| event.at == Time::ZERO);
        self.node(node).presence.holds(Time::ZERO)
            && !first.any(
                |event| matches!(event.action, Action::Kill(it) | Action::Remove(it) if it == node),
            )
    }
}
