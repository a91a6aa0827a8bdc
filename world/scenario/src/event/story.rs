//! What the events so far have done, against which the next one must make sense.

use std::collections::{BTreeMap, BTreeSet};

use emud_mobility::LinkEdit;
use emud_mobility::proximity::{Pair, pair};
use emud_world::{Fault, NodeId, Point};

use crate::cast::metres;
use crate::directory::Directory;
use crate::document::event::{Event, Link, Move};
use crate::{Action, Command, Located, MediumEdit, Scenario, Setting, Sides};

const KINDS: &str = "an event takes one of `ask`, `cut`, `restore`, `partition`, `heal`, `link`, \
    `medium`, `kill`, `start`, `pause`, `resume`, `move` and `run`";

#[derive(Clone, Copy, PartialEq)]
enum Halt {
    Killed,
    Paused,
}

pub(super) struct Story<'a> {
    scenario: &'a Scenario,
    names: Directory<'a>,
    halted: BTreeMap<NodeId, Halt>,
    cut: BTreeSet<Pair>,
    is_partitioned: bool,
    asked: BTreeSet<String>,
}

impl<'a> Story<'a> {
    pub(super) fn new(scenario: &'a Scenario) -> Self {
        let (halted, cut, asked) = Default::default();
        Self { scenario, names: Directory::of(scenario), halted, cut, is_partitioned: false, asked }
    }

    /// A node that arrives starts afresh.
    pub(super) fn refresh(&mut self, node: NodeId) {
        self.halted.remove(&node);
    }

    /// `index` is the event's place in the list.
    pub(super) fn actions(
        &mut self,
        event: &Located<Event>,
        index: usize,
    ) -> Result<Vec<Action>, Fault> {
        check_keys(event)?;
        let node = |kind| {
            event.node.as_ref().ok_or_else(|| event.fault(format!("`{kind}` needs a `node`")))
        };
        Ok(vec![match &**event {
            Event { ask: Some(_), .. } => self.ask(event, index)?,
            Event { cut: Some(names), .. } => {
                let (a, b) = self.names.pair(names.each_ref())?;
                self.cut.insert(pair(a, b));
                Action::Cut(a, b)
            }
            Event { restore: Some(names), .. } => match self.names.pair(names.each_ref())? {
                (a, b) if self.cut.remove(&pair(a, b)) => Action::Restore(a, b),
                _ => return Err(names[0].fault("these nodes are not cut at that time")),
            },
            Event { partition: Some(sides), .. } => self.partition(sides)?,
            Event { heal: Some(heal), .. } => self.heal(heal)?,
            Event { link: Some(link), .. } => return self.link(link),
            Event { medium: Some(edit), .. } => self.medium(event.node.as_ref(), edit)?,
            Event { kill: Some(name), .. } => self.halt(name, Halt::Killed)?,
            Event { pause: Some(name), .. } => self.halt(name, Halt::Paused)?,
            Event { start: Some(name), .. } => self.revive(name, true)?,
            Event { resume: Some(name), .. } => self.revive(name, false)?,
            Event { errand: Some(errand), .. } => self.errand(event.node.as_ref(), errand)?,
            Event { run: Some(line), directory, may_fail, .. } => {
                let command = Command::read(line, directory.as_ref(), may_fail.as_ref())?;
                return self.run(node("run")?, &command);
            }
            _ => return Err(event.fault(KINDS)),
        }])
    }

    fn halt(&mut self, name: &Located<String>, halt: Halt) -> Result<Action, Fault> {
        let node = self.names.node(name)?;
        match (self.halted.insert(node, halt), halt) {
            (Some(Halt::Killed), _) => {
                Err(name.fault(format!("`{}` has been killed already", **name)))
            }
            (_, Halt::Killed) => Ok(Action::Kill(node)),
            (Some(Halt::Paused), _) => Err(name.fault(format!("`{}` is paused already", **name))),
            (None, Halt::Paused) => Ok(Action::Pause(node)),
        }
    }

    /// `start` does for a paused node too.
    fn revive(&mut self, name: &Located<String>, is_start: bool) -> Result<Action, Fault> {
        let node = self.names.node(name)?;
        match self.halted.remove(&node) {
            Some(Halt::Paused) => Ok(Action::Resume(node)),
            Some(Halt::Killed) if is_start => Ok(Action::Start(node)),
            Some(Halt::Killed) => {
                Err(name.fault(format!("`{}` has been killed", **name)).help("use `start`"))
            }
            None => Err(name
                .fault(format!("`{}` is running at that time", **name))
                .help("to have a node start late, kill it at 0s")),
        }
    }

    fn partition(&mut self, written: &Setting) -> Result<Action, Fault> {
        let lists: Vec<Vec<Located<String>>> = match written.items() {
            Some([]) | None => {
                return Err(written.fault("`partition` takes lists of nodes: `[[a, b], [c]]`"));
            }
            Some(items) if items.iter().all(|item| item.text().is_some()) => {
                vec![written.decode()?]
            }
            Some(_) => written.decode()?,
        };
        let mut sides = Sides::default();
        for (side, names) in (1..).zip(&lists) {
            for name in names {
                for node in self.names.nodes(name)? {
                    if sides.named.insert(node, side).is_some_and(|other| other != side) {
                        let node = &self.scenario.node(node).name;
                        return Err(name.fault(format!("`{node}` is on two sides")));
                    }
                }
            }
        }
        if self.scenario.nodes.iter().all(|node| sides.of(node.id) == sides.of(NodeId(0))) {
            let fault = written.fault("this puts every node on the same side");
            return Err(fault.help("write a list for each side: `[[a], [b]]`"));
        }
        let words = |names: &Vec<Located<String>>| {
            Vec::from_iter(names.iter().map(|name| name.as_str())).join(", ")
        };
        sides.words = Vec::from_iter(lists.iter().map(words)).join(" | ");
        self.is_partitioned = true;
        Ok(Action::Partition(sides))
    }

    fn heal(&mut self, written: &Setting) -> Result<Action, Fault> {
        let is_empty = written.entries().is_some_and(<[_]>::is_empty);
        if !(is_empty || matches!(written.text(), Some("true" | "True" | "all"))) {
            return Err(written.fault("write `heal: true`, which ends the whole partition"));
        }
        match std::mem::take(&mut self.is_partitioned) {
            true => Ok(Action::Heal),
            false => Err(written
                .fault("there is no partition at that time")
                .help("`restore` ends a cut")),
        }
    }

    fn link(&self, link: &Located<Link>) -> Result<Vec<Action>, Fault> {
        let names = match &**link {
            Link { from: Some(from), to: Some(to), between: None, .. } => [from, to],
            Link { from: None, to: None, between: Some(both), .. } => both.each_ref(),
            _ => {
                return Err(link.fault("`link` takes either `between: [A, B]`, or `from` and `to`"));
            }
        };
        let (from, to) = self.names.pair(names)?;
        let edit = LinkEdit { delay: link.delay, jitter: link.jitter, loss: link.loss };
        if edit == LinkEdit::default() {
            return Err(link.fault("`link` needs a `delay`, a `jitter` or a `loss` to set"));
        }
        for (node, name) in [from, to].into_iter().zip(names) {
            if !self.scenario.node(node).attachment.is_emulated() {
                let cause = format!("`{}` is on a real card, whose links cannot be set", **name);
                return Err(name.fault(cause).help("`cut` and `restore` do apply to it"));
            }
        }
        let back = link.between.as_ref().map(|_| Action::Link(to, from, edit));
        Ok([Action::Link(from, to, edit)].into_iter().chain(back).collect())
    }

    fn medium(
        &self,
        name: Option<&Located<String>>,
        edit: &Located<MediumEdit>,
    ) -> Result<Action, Fault> {
        if **edit == MediumEdit::default() {
            return Err(edit.fault("`medium` needs something to set, such as `{loss: 20%}`"));
        }
        let nodes = name.map(|name| self.names.nodes(name)).transpose()?;
        for group in &self.scenario.groups {
            if nodes.iter().flatten().take(1).all(|first| group.members.contains(first)) {
                edit.propagation().check(group.sending.propagation.model(), &edit.place)?;
            }
        }
        Ok(Action::Medium(nodes, edit.value))
    }

    fn errand(&self, beside: Option<&Located<String>>, written: &Setting) -> Result<Action, Fault> {
        let Move { node, to: [x, y], speed } = match written.items() {
            Some(_) => Move { node: None, to: written.decode()?, speed: None },
            None => written.decode()?,
        };
        let ((Some(name), None) | (None, Some(name))) = (node.as_ref(), beside) else {
            return Err(written.fault("`move` takes one `node`: `{node: a, to: [x, y]}`"));
        };
        let node = self.names.node(name)?;
        if !self.scenario.group_of(node).goes_by_distance {
            let cause = format!("`{}` has listed links only, so its place changes nothing", **name);
            return Err(name.fault(cause).help("use `cut` and `restore`"));
        } else if let Some(speed) = speed.as_ref().filter(|speed| speed.0 < 0.001) {
            return Err(speed.fault("at this speed the node would never get there"));
        }
        Ok(Action::Move(node, Point::new(metres(&x)?, metres(&y)?), speed.map(|speed| speed.value)))
    }

    fn run(&self, name: &Located<String>, command: &Command) -> Result<Vec<Action>, Fault> {
        let action = |node: NodeId| {
            let own = self.scenario.node(node);
            let state = match self.halted.get(&node) {
                Some(Halt::Killed) => "has been killed by then",
                Some(Halt::Paused) => "is paused at that time",
                None if own.attachment.is_foreign_device() => "is a device at the end of a cable",
                None => return Ok(Action::Run(node, command.clone().into())),
            };
            Err(name.fault(format!("nothing can run in `{}`, which {state}", own.name)))
        };
        self.names.nodes(name)?.into_iter().map(action).collect()
    }

    fn ask(&mut self, event: &Located<Event>, index: usize) -> Result<Action, Fault> {
        let mut queries = event.ask.iter().flat_map(|ask| ask.iter());
        let (Some((protocol, text)), None) = (queries.next(), queries.next()) else {
            return Err(event
                .fault("`ask` takes one protocol and its query, such as `{cqp: \"SELECT …\"}`"));
        };
        let name =
            event.node.as_ref().ok_or_else(|| event.fault("`ask` needs the `node` that asks"))?;
        let node = self.names.node(name)?;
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
}

/// Refuses an event of two kinds, or with a key that belongs to another kind.
fn check_keys(event: &Located<Event>) -> Result<(), Fault> {
    let Event { ask, medium, errand, run, kill, start, pause, resume, .. } = &**event;
    let with_node = [ask.is_some(), medium.is_some(), errand.is_some(), run.is_some()];
    let of_links = [event.cut.is_some(), event.restore.is_some(), event.link.is_some()];
    let of_sides = [event.partition.is_some(), event.heal.is_some()];
    let of_a_node = [kill, start, pause, resume].map(Option::is_some);
    let kinds = [&with_node[..], &of_links, &of_sides, &of_a_node].concat();
    let of_run = event.may_fail.as_ref().map(|flag| &flag.place);
    let of_run = of_run.or(event.directory.as_ref().map(|name| name.place()));
    if let Some(node) = event.node.as_ref().filter(|_| !with_node.contains(&true)) {
        Err(node.fault("`node` goes with `ask`, `medium`, `move` and `run`"))
    } else if let Some(place) = of_run.filter(|_| run.is_none()) {
        Err(place.fault("this setting goes with `run`"))
    } else if kinds.iter().filter(|is_there| **is_there).count() != 1 {
        Err(event.fault(KINDS))
    } else {
        Ok(())
    }
}
