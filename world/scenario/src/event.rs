//! Things that happen during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_mobility::LinkEdit;
use emud_world::{Fault, NodeId, Period, Time};

use crate::{Located, Place, Scenario, document};

/// Something that happens at a set time.
#[derive(Debug, Clone)]
pub struct Event {
    /// When.
    pub at: Time,
    /// What.
    pub action: Action,
}

/// What an event does.
#[derive(Debug, Clone)]
pub enum Action {
    /// Puts a query to a node.
    Ask {
        /// Names the answer. No two asks share it.
        id: String,
        /// The node that asks. It runs the protocol.
        node: NodeId,
        /// The protocol's name.
        protocol: String,
        /// The query, which the protocol checks.
        text: Located<String>,
    },
    /// Two nodes stop hearing each other, wherever they are.
    Cut(NodeId, NodeId),
    /// A cut ends.
    Restore(NodeId, NodeId),
    /// The link from one node to another gets new settings, which last through later contacts.
    Link(NodeId, NodeId, LinkEdit),
    /// A node's processes are killed and its radio falls silent.
    Kill(NodeId),
    /// A killed node's processes start afresh.
    Start(NodeId),
    /// A node of a trace appears, and its processes start afresh.
    Arrive(NodeId),
    /// It disappears, and its processes are told to stop.
    Leave(NodeId),
}

impl Action {
    /// Whether the user wrote it, as opposed to a trace implying it.
    pub fn is_written(&self) -> bool {
        !matches!(self, Self::Arrive(_) | Self::Leave(_))
    }

    /// The action in a few words, for people.
    pub fn describe(&self, scenario: &Scenario) -> String {
        let name = |id: &NodeId| &scenario.node(*id).name;
        match self {
            Self::Ask { id, node, .. } => format!("{} asks {id}", name(node)),
            Self::Cut(a, b) => format!("cut {} and {}", name(a), name(b)),
            Self::Restore(a, b) => format!("restore {} and {}", name(a), name(b)),
            Self::Link(from, to, LinkEdit { delay, jitter, loss }) => {
                let settings = [
                    delay.map(|delay| format!("delay {delay}")),
                    jitter.map(|jitter| format!("jitter {jitter}")),
                    loss.map(|loss| format!("loss {loss}")),
                ];
                let settings: Vec<_> = settings.into_iter().flatten().collect();
                format!("{} to {}: {}", name(from), name(to), settings.join(", "))
            }
            Self::Kill(node) => format!("kill {}", name(node)),
            Self::Start(node) => format!("start {}", name(node)),
            Self::Arrive(node) => format!("{} arrives", name(node)),
            Self::Leave(node) => format!("{} leaves", name(node)),
        }
    }
}

/// Checks the events, and returns those within the run in order of time, with any warning.
pub(crate) fn check(
    written: Vec<Located<document::Event>>,
    scenario: &Scenario,
    duration_place: Option<&Place>,
) -> Result<(Vec<Event>, Vec<String>), Fault> {
    let mut written: Vec<_> = written.iter().enumerate().collect();
    written.sort_by_key(|(_, event)| event.at.0);
    let mut story = Story {
        scenario,
        ids: scenario.nodes.iter().map(|node| (node.name.as_str(), node.id)).collect(),
        killed: BTreeSet::new(),
        cut: BTreeSet::new(),
        asked: BTreeSet::new(),
    };
    let (mut events, mut warnings, mut late) = (Vec::new(), Vec::new(), 0);
    let mut implied = comings_and_goings(scenario).into_iter().peekable();
    let end = Period(scenario.duration);
    for (index, event) in written {
        let at = Time::ZERO + event.at.0;
        let is_earlier = |other: &Event| {
            other.at < at || (other.at == at && matches!(other.action, Action::Arrive(_)))
        };
        while let Some(other) = implied.next_if(is_earlier) {
            if let Action::Arrive(node) = other.action {
                story.killed.remove(&node);
            }
            events.push(other);
        }
        let action = story.action(event, index)?;
        if let Action::Ask { node, .. } | Action::Kill(node) | Action::Start(node) = action
            && !scenario.node(node).presence.holds(at)
        {
            let cause = format!(
                "by its trace, `{}` is not there at {}",
                scenario.node(node).name,
                *event.at
            );
            match &action {
                Action::Ask { id, .. } => warnings.push(format!("{cause}, so `{id}` will fail")),
                _ => return Err(event.at.fault(cause)),
            }
        }
        if event.at.0 <= scenario.duration {
            events.push(Event { at, action });
        } else if duration_place
            .is_some_and(|place| !Arc::ptr_eq(&place.source, &event.at.place.source))
        {
            // Cutting someone else's scenario short is fair, and worth no more than a warning.
            late += 1;
        } else {
            let fault = event.at.fault(format!("this comes after the end of the run at {end}"));
            return Err(fault.help("set a longer `duration`"));
        }
    }
    events.extend(implied);
    warnings
        .extend((late > 0).then(|| format!("the run ends at {end}, before {late} of its events")));
    Ok((events, warnings))
}

/// Those after time 0 and before the end, in order of time, with arrivals first.
fn comings_and_goings(scenario: &Scenario) -> Vec<Event> {
    let mut events = Vec::new();
    for node in &scenario.nodes {
        for stay in node.presence.stays().iter().filter(|stay| stay.from < stay.until) {
            events.push(Event { at: stay.from, action: Action::Arrive(node.id) });
            events.push(Event { at: stay.until, action: Action::Leave(node.id) });
        }
    }
    events.retain(|event| Time::ZERO < event.at && event.at < scenario.end());
    events.sort_by_key(|event| (event.at, matches!(event.action, Action::Leave(_))));
    events
}

/// What the events so far have done, against which the next one must make sense.
struct Story<'a> {
    scenario: &'a Scenario,
    ids: BTreeMap<&'a str, NodeId>,
    killed: BTreeSet<NodeId>,
    cut: BTreeSet<(NodeId, NodeId)>,
    asked: BTreeSet<String>,
}

impl Story<'_> {
    fn action(&mut self, event: &Located<document::Event>, index: usize) -> Result<Action, Fault> {
        if let (None, Some(node)) = (&event.ask, &event.node) {
            return Err(node.fault("`node` goes with `ask`"));
        }
        match (&event.ask, &event.cut, &event.restore, &event.link, &event.kill, &event.start) {
            (Some(_), None, None, None, None, None) => self.ask(event, index),
            (None, Some(names), None, None, None, None) => {
                let (a, b) = self.pair(names.each_ref())?;
                self.cut.insert((a.min(b), a.max(b)));
                Ok(Action::Cut(a, b))
            }
            (None, None, Some(names), None, None, None) => match self.pair(names.each_ref())? {
                (a, b) if self.cut.remove(&(a.min(b), a.max(b))) => Ok(Action::Restore(a, b)),
                _ => Err(names[0].fault("these nodes are not cut at that time")),
            },
            (None, None, None, Some(link), None, None) => self.link(link),
            (None, None, None, None, Some(name), None) => match self.node(name)? {
                node if self.killed.insert(node) => Ok(Action::Kill(node)),
                _ => Err(name.fault(format!("`{}` has been killed already", name.value))),
            },
            (None, None, None, None, None, Some(name)) => match self.node(name)? {
                node if self.killed.remove(&node) => Ok(Action::Start(node)),
                _ => Err(name
                    .fault(format!("`{}` is running at that time", name.value))
                    .help("to have a node start late, kill it at 0s")),
            },
            _ => Err(event.fault(
                "an event takes one of `ask`, `cut`, `restore`, `link`, `kill` and `start`",
            )),
        }
    }

    fn link(&self, link: &Located<document::Link>) -> Result<Action, Fault> {
        let (from, to) = self.pair([&link.from, &link.to])?;
        let document::Link { delay, jitter, loss, .. } = link.value;
        if (delay, jitter, loss) == (None, None, None) {
            return Err(link.fault("`link` needs a `delay`, a `jitter` or a `loss` to set"));
        }
        for (node, name) in [(from, &link.from), (to, &link.to)] {
            if !self.scenario.node(node).attachment.is_emulated() {
                let cause = format!("`{}` is on a real card, whose links cannot be set", **name);
                return Err(name.fault(cause).help("`cut` and `restore` do apply to it"));
            }
        }
        Ok(Action::Link(from, to, LinkEdit { delay, jitter, loss }))
    }

    fn ask(&mut self, event: &Located<document::Event>, index: usize) -> Result<Action, Fault> {
        let mut queries = event.ask.iter().flat_map(|ask| ask.iter());
        let (Some((protocol, text)), None) = (queries.next(), queries.next()) else {
            return Err(event
                .fault("`ask` takes one protocol and its query, such as `{cqp: \"SELECT …\"}`"));
        };
        let name =
            event.node.as_ref().ok_or_else(|| event.fault("`ask` needs the `node` that asks"))?;
        let node = self.node(name)?;
        let running = &self.scenario.group_of(node).protocols;
        if !running.contains_key(protocol.as_str()) {
            let fault =
                protocol.fault(format!("`{}` does not run `{}`", name.value, protocol.value));
            return Err(fault.suggest(protocol, running.keys().map(|name| name.as_str())));
        }
        let id = event.id.as_ref().map_or_else(|| format!("ask-{index}"), |id| id.value.clone());
        if !self.asked.insert(id.clone()) {
            let place = event.id.as_ref().map_or(&event.place, |id| &id.place);
            return Err(place.fault(format!("another ask has the id `{id}`")));
        }
        Ok(Action::Ask { id, node, protocol: protocol.value.clone(), text: text.0.clone() })
    }

    fn node(&self, name: &Located<String>) -> Result<NodeId, Fault> {
        self.ids.get(name.as_str()).copied().ok_or_else(|| {
            let fault = name.fault(format!("there is no node `{}`", name.value));
            let group = self.scenario.groups.iter().find(|group| group.name == *name);
            match group.and_then(|group| group.members.first()) {
                Some(first) => fault.help(format!(
                    "that is a group; name one of its nodes, such as `{}`",
                    self.scenario.node(*first).name
                )),
                None => fault.suggest(name, self.ids.keys().copied()),
            }
        })
    }

    fn pair(&self, [a, b]: [&Located<String>; 2]) -> Result<(NodeId, NodeId), Fault> {
        match (self.node(a)?, self.node(b)?) {
            (one, other) if one == other => Err(b.fault("a link joins two different nodes")),
            pair => Ok(pair),
        }
    }
}
