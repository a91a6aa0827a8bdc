//! From an event as it is written to its actions. Whether those make sense at their time is for
//! the run's state to say.

use emud_mobility::{LinkEdit, Position};
use emud_world::{Fault, InterfaceId, NetworkId, NodeId, Time};

use super::entry::{Entry, Written};
use crate::added::Definition;
use crate::directory::Directory;
use crate::document::event::{Event, Link, Move};
use crate::interface::not_on;
use crate::resolve::Coordinates;
use crate::resolve::channels::check_rate;
use crate::{
    Action, Command, Interface, Located, MediumEdit, Place, Scenario, Senders, Setting, Sides,
};

const KINDS: &str = "an event takes one of `ask`, `cut`, `restore`, `partition`, `heal`, `link`, \
    `medium`, `kill`, `start`, `pause`, `resume`, `add`, `remove`, `move` and `run`";

/// `setting` is what `event` was decoded from. An ask without an id gets `id`.
pub(super) fn entry(
    scenario: &Scenario,
    event: &Located<Event>,
    setting: &Setting,
    at: Time,
    id: String,
) -> Result<Entry, Fault> {
    check_keys(event)?;
    let names = Directory::of(scenario);
    let is_for_group =
        event.node.as_ref().is_some_and(|it| names.group(it).is_some() && names.node(it).is_err());
    let actions = Resolver { scenario, names }.actions(event, id)?;
    let subject = subject(event).clone();
    let written = Written { setting: setting.clone(), subject, is_for_group, index: None };
    Ok(Entry { at, actions, written: Some(written) })
}

pub(super) fn taken_id(id: &str) -> Fault {
    Fault::new(format!("another ask has the id `{id}`"))
}

/// Where an event names what it acts on.
fn subject(event: &Located<Event>) -> &Place {
    let Event { node, kill, start, pause, resume, remove, restore, heal, add, .. } = &**event;
    let names = [node, kill, start, pause, resume, remove].into_iter().flatten();
    let name = names.chain(restore.iter().flatten()).next();
    let other = heal.as_ref().or(add.as_ref()).map(Setting::place);
    name.map(|name| &name.place).or(other).unwrap_or(&event.place)
}

struct Resolver<'a> {
    scenario: &'a Scenario,
    names: Directory<'a>,
}

impl Resolver<'_> {
    fn actions(&self, event: &Located<Event>, id: String) -> Result<Vec<Action>, Fault> {
        let network = event.network.as_ref();
        Ok(vec![match &**event {
            Event { ask: Some(_), .. } => self.ask(event, id)?,
            Event { cut: Some(names), .. } => {
                let (a, b, network) = self.cut(names, network)?;
                Action::Cut(a, b, network)
            }
            Event { restore: Some(names), .. } => {
                let (a, b, network) = self.cut(names, network)?;
                Action::Restore(a, b, network)
            }
            Event { partition: Some(sides), .. } => self.partition(sides, network)?,
            Event { heal: Some(written), .. } => heal(written)?,
            Event { link: Some(link), .. } => return self.link(link, network),
            Event { medium: Some(edit), .. } => self.medium(event.node.as_ref(), network, edit)?,
            Event { kill: Some(name), .. } => Action::Kill(self.names.node(name)?),
            Event { pause: Some(name), .. } => Action::Pause(self.names.node(name)?),
            Event { start: Some(name), .. } => Action::Start(self.names.node(name)?),
            Event { resume: Some(name), .. } => Action::Resume(self.names.node(name)?),
            Event { add: Some(written), .. } => self.add(written)?,
            Event { remove: Some(name), .. } => Action::Remove(self.untraced(name)?),
            Event { movement: Some(written), .. } => self.movement(event.node.as_ref(), written)?,
            Event { run: Some(line), directory, may_fail, .. } => {
                let name =
                    event.node.as_ref().ok_or_else(|| event.fault("`run` needs a `node`"))?;
                let has_image = |node: &_| self.scenario.group_of(*node).image.is_some();
                let read = match self.names.nodes_by_now(name)?.iter().any(has_image) {
                    true => Command::read_for_image,
                    false => Command::read,
                };
                return self.run(name, &read(line, directory.as_ref(), may_fail.as_ref())?);
            }
            _ => return Err(event.fault(KINDS)),
        }])
    }

    fn network(&self, name: Option<&Located<String>>) -> Result<Option<NetworkId>, Fault> {
        name.map(|name| self.names.network(name)).transpose()
    }

    /// The ends of the link between two nodes, on the network of this name or else on the usual one.
    fn ends(
        &self,
        names: [&Located<String>; 2],
        network: Option<&Located<String>>,
    ) -> Result<[InterfaceId; 2], Fault> {
        let nodes = self.names.pair(names)?.into();
        let ends = self.scenario.link_ends(nodes, self.network(network)?);
        ends.map_err(|fault| network.unwrap_or(names[1]).place.locate(fault))
    }

    fn cut(
        &self,
        names: &[Located<String>; 2],
        network: Option<&Located<String>>,
    ) -> Result<(NodeId, NodeId, Option<NetworkId>), Fault> {
        let [a, b] = self.ends(names.each_ref(), network)?.map(|end| self.scenario.interface(end));
        Ok((a.node, b.node, network.map(|_| a.network)))
    }

    fn partition(
        &self,
        written: &Setting,
        network: Option<&Located<String>>,
    ) -> Result<Action, Fault> {
        let lists: Vec<Vec<Located<String>>> = match written.items() {
            Some([]) | None => {
                return Err(written.fault("`partition` takes lists of nodes: `[[a, b], [c]]`"));
            }
            Some(items) if items.iter().all(|item| item.text().is_some()) => {
                vec![written.decode()?]
            }
            Some(_) => written.decode()?,
        };
        let mut sides = Sides { network: self.network(network)?, ..Sides::default() };
        for (side, names) in (1..).zip(&lists) {
            for name in names {
                if let Some(group) = self.names.group(name) {
                    sides.groups.insert(group, side);
                }
                for node in self.names.nodes_by_now(name)? {
                    if sides.named.insert(node, side).is_some_and(|other| other != side) {
                        let node = &self.scenario.node(node).name;
                        return Err(name.fault(format!("`{node}` is on two sides")));
                    }
                }
            }
        }
        let first = sides.of(self.scenario.node(NodeId(0)));
        if self.scenario.all_nodes().all(|node| sides.of(node) == first) {
            let fault = written.fault("this puts every node on the same side");
            return Err(fault.help("write a list for each side: `[[a], [b]]`"));
        }
        let words = |names: &Vec<Located<String>>| {
            Vec::from_iter(names.iter().map(|name| name.as_str())).join(", ")
        };
        sides.words = Vec::from_iter(lists.iter().map(words)).join(" | ");
        Ok(Action::Partition(sides))
    }

    fn link(
        &self,
        link: &Located<Link>,
        beside: Option<&Located<String>>,
    ) -> Result<Vec<Action>, Fault> {
        let names = match &**link {
            Link { from: Some(from), to: Some(to), between: None, .. } => [from, to],
            Link { from: None, to: None, between: Some(both), .. } => both.each_ref(),
            _ => {
                return Err(link.fault("`link` takes either `between: [A, B]`, or `from` and `to`"));
            }
        };
        if let Some(second) = beside.filter(|_| link.network.is_some()) {
            return Err(second.fault("`link` names its network already"));
        }
        let [from, to] = self.ends(names, link.network.as_ref().or(beside))?;
        let Link { delay, jitter, loss, rate, .. } = **link;
        if let Some(rate) = rate {
            let checked = check_rate(self.scenario.network_of(from), crate::Rate::Fixed(rate));
            checked.map_err(|fault| link.place.locate(fault))?;
        }
        let edit = LinkEdit { delay, jitter, loss, rate, signal: None };
        if edit == LinkEdit::default() {
            return Err(
                link.fault("`link` needs a `delay`, a `jitter`, a `loss` or a `rate` to set")
            );
        }
        for (end, name) in [from, to].into_iter().zip(names) {
            if !self.scenario.interface(end).attachment.is_emulated() {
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
        network_name: Option<&Located<String>>,
        edit: &Located<MediumEdit>,
    ) -> Result<Action, Fault> {
        if **edit == MediumEdit::default() {
            return Err(edit.fault("`medium` needs something to set, such as `{loss: 20%}`"));
        }
        let nodes = name.map(|name| self.names.nodes(name)).transpose()?;
        let scenario = self.scenario;
        let network = &scenario.networks[self.network(network_name)?.unwrap_or_default().index()];
        let group = name.and_then(|name| self.names.group(name));
        let senders = Senders { network: network.id, nodes, group };
        let interfaces = senders.interfaces(scenario);
        if interfaces.is_empty() && senders.nodes.as_ref().is_none_or(|nodes| !nodes.is_empty()) {
            let fault = match name {
                Some(name) => name.place.locate(not_on(name, network)),
                None => edit.fault(format!("no node is on the network `{}`", network.name)),
            };
            return Err(fault.help("name another with `network`"));
        } else if network.medium.wired && (edit.range.is_some() || edit.power.is_some()) {
            return Err(edit.fault(format!("`{}` is wired, so it has no range", network.name)));
        }
        if let Some(rate) = edit.rate {
            check_rate(network, rate).map_err(|fault| edit.place.locate(fault))?;
        }
        let model = |id: &InterfaceId| scenario.interface(*id).sending.propagation.model();
        for alike in interfaces.chunk_by(|a, b| model(a) == model(b)) {
            edit.propagation().check(model(&alike[0]), &edit.place)?;
        }
        Ok(Action::Medium(senders, edit.value))
    }

    fn movement(
        &self,
        beside: Option<&Located<String>>,
        written: &Setting,
    ) -> Result<Action, Fault> {
        let is_place = written.items().is_some() || written.get("latitude").is_some();
        let Move { node, to, speed } = match is_place {
            true => Move { node: None, to: written.clone(), speed: None },
            false => written.decode()?,
        };
        let place = self.position(&to)?;
        let ((Some(name), None) | (None, Some(name))) = (node.as_ref(), beside) else {
            return Err(written.fault("`move` takes one `node`: `{node: a, to: [x, y]}`"));
        };
        let node = self.names.node(name)?;
        if !self.scenario.group_of(node).goes_by_distance {
            let is_wired = |own: &Interface| self.scenario.network_of(own.id).medium.wired;
            let has_wires_only = self.scenario.interfaces_of(node).all(is_wired);
            let links = if has_wires_only { "wired" } else { "listed" };
            let cause =
                format!("`{}` has {links} links only, so its place changes nothing", **name);
            return Err(name.fault(cause).help("use `cut` and `restore`"));
        } else if let Some(speed) = speed.as_ref().filter(|speed| speed.0 < 0.001) {
            return Err(speed.fault("at this speed the node would never get there"));
        }
        Ok(Action::Move(node, place, speed.map(|speed| speed.value)))
    }

    fn position(&self, written: &Setting) -> Result<Position, Fault> {
        let place = Coordinates::read(written)?.on_plane(self.scenario.projection.as_ref());
        place.map_err(|fault| written.place().locate(fault))
    }

    /// A new node has been defined by now.
    fn add(&self, written: &Setting) -> Result<Action, Fault> {
        if let Some(Definition { name, at, .. }) = Definition::read(written)? {
            let place = at.map(|at| self.position(&at)).transpose()?;
            return Ok(Action::Add(self.untraced(&name)?, place));
        }
        let name: Located<String> = written.decode()?;
        if self.names.node(&name).is_err() && self.names.group(&name).is_none() {
            crate::resolve::names::check(&name, &name.place)?;
            let fault = name.fault(format!("there is no node `{}` to bring back", *name));
            return Err(
                fault.help(format!("for a new one: `add: {{node: {}, at: [0, 0]}}`", *name))
            );
        }
        Ok(Action::Add(self.untraced(&name)?, None))
    }

    /// A node whose presence is not its trace's to decide.
    fn untraced(&self, name: &Located<String>) -> Result<NodeId, Fault> {
        let node = self.names.node(name)?;
        if self.scenario.is_added(node) || self.scenario.node(node).presence.is_constant() {
            return Ok(node);
        }
        let fault = name.fault(format!("the trace of `{}` says when it comes and goes", **name));
        Err(fault.help("use `kill` and `start`"))
    }

    fn run(&self, name: &Located<String>, command: &Command) -> Result<Vec<Action>, Fault> {
        let nodes = self.names.nodes_by_now(name)?;
        let mut own = nodes.iter().map(|node| self.scenario.node(*node));
        if let Some(device) = own.find(|node| node.attachment.is_foreign_device()) {
            let device = &device.name;
            let cause =
                format!("nothing can run in `{device}`, which is a device at the end of a cable");
            return Err(name.fault(cause));
        }
        nodes.iter().take(1).try_for_each(|node| self.scenario.check_command(*node, command))?;
        Ok(nodes.into_iter().map(|node| Action::Run(node, command.clone().into())).collect())
    }

    fn ask(&self, event: &Located<Event>, id: String) -> Result<Action, Fault> {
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
        let id = event.id.as_ref().map_or(id, |own| own.value.clone());
        Ok(Action::Ask { id, node, protocol: protocol.value.clone(), text: text.0.clone() })
    }
}

fn heal(written: &Setting) -> Result<Action, Fault> {
    let is_empty = written.entries().is_some_and(<[_]>::is_empty);
    if !(is_empty || matches!(written.text(), Some("true" | "True" | "all"))) {
        return Err(written.fault("write `heal: true`, which ends the whole partition"));
    }
    Ok(Action::Heal)
}

/// Refuses an event of two kinds, or with a key that belongs to another kind.
pub(super) fn check_keys(event: &Located<Event>) -> Result<(), Fault> {
    let Event { ask, medium, movement, run, kill, start, pause, resume, remove, .. } = &**event;
    let with_node = [ask.is_some(), medium.is_some(), movement.is_some(), run.is_some()];
    let of_links = [event.cut.is_some(), event.restore.is_some(), event.link.is_some()];
    let of_sides = [event.partition.is_some(), event.heal.is_some()];
    let of_a_node = [kill, start, pause, resume, remove].map(Option::is_some);
    let kinds = [&with_node[..], &of_links, &of_sides, &of_a_node, &[event.add.is_some()]].concat();
    let has_network = of_links.contains(&true) || event.partition.is_some() || medium.is_some();
    let of_run = event.may_fail.as_ref().map(|flag| &flag.place);
    let of_run = of_run.or(event.directory.as_ref().map(|name| name.place()));
    if let Some(node) = event.node.as_ref().filter(|_| !with_node.contains(&true)) {
        Err(node.fault("`node` goes with `ask`, `medium`, `move` and `run`"))
    } else if let Some(network) = event.network.as_ref().filter(|_| !has_network) {
        Err(network.fault("`network` goes with `cut`, `restore`, `partition`, `link` and `medium`"))
    } else if let Some(place) = of_run.filter(|_| run.is_none()) {
        Err(place.fault("this setting goes with `run`"))
    } else if kinds.iter().filter(|is_given| **is_given).count() != 1 {
        Err(event.fault(KINDS))
    } else {
        Ok(())
    }
}
