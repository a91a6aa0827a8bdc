//! A scenario that has been checked, with every node placed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use emud_mobility::{Buildings, Link, Projection, Stay, StreetMap, Track, Trajectory};
use emud_world::{Fault, InterfaceId, NodeId, Period, Seed, Time, TimeOfDay};
use indexmap::IndexMap;

use crate::added::{Added, Addition};
use crate::document::{Document, VERSION};
use crate::duration::{FOREVER, RunLength};
use crate::event::Entry;
use crate::files::Files;
use crate::{
    Access, Action, Attachment, Backend, Capture, Event, Expectation, Flow, Group, Interface,
    Located, Medium, Network, NetworkLayer, Node, Place, Setting, UsedFile, Wifi, attachment,
    network, resolve, traffic,
};

pub(crate) const DEFAULT_CLOCK: TimeOfDay = TimeOfDay(Duration::from_secs(12 * 3600));

/// Everything that a run needs, apart from what each protocol makes of its settings.
#[derive(Debug, Clone)]
pub struct Scenario {
    /// The file's name without its ending.
    pub name: String,
    /// How long the run lasts. For one that lasts `forever`, the time that workloads are made for.
    pub duration: Duration,
    /// Whether its duration is `forever`.
    pub is_endless: bool,
    /// When the run stops by itself. An endless one does so only as the repeat of one that ended.
    pub stop: Time,
    /// The part of it after the warm-up and before the drain.
    pub measured: Stay,
    /// The root of all randomness.
    pub seed: Seed,
    /// The backend that was asked for.
    pub backend: Backend,
    /// The kernel of the `virtual` backend.
    pub guest: crate::Guest,
    /// The time of day at time 0.
    pub clock: TimeOfDay,
    /// The streets, if there are any.
    pub map: Option<StreetMap>,
    /// The buildings, if there are any.
    pub buildings: Option<Arc<Buildings>>,
    /// The lowest of its traces' heights above the sea, if they have such. It stands for the ground.
    pub ground: Option<f64>,
    /// Who hears whom, and how well, on the default network.
    pub medium: Medium,
    /// The default network, and then the named ones in the order written.
    pub networks: Vec<Network>,
    /// Whether it asks for routes over the shortest paths, which the medium has to work out.
    pub wants_shortest_routes: bool,
    /// The cell that radios join.
    pub wifi: Wifi,
    /// Where it says `mobility: physical` for all nodes, if it does.
    pub physical: Option<Place>,
    /// The network layer's settings.
    pub network: NetworkLayer,
    /// Whether the nodes that run programs have IPv6 as well.
    pub ipv6: bool,
    /// How those learn each other's Ethernet addresses.
    pub neighbours: crate::Neighbours,
    /// The capture's settings.
    pub capture: Capture,
    /// Whether datagrams are followed, and figures kept over time, for the results' tables.
    pub has_tables: bool,
    /// The groups under `nodes`, in the order written.
    pub groups: Vec<Group>,
    /// Their nodes, in order of id. [`Self::all_nodes`] has those that events add too.
    pub nodes: Vec<Node>,
    /// Their interfaces, in order of id.
    pub interfaces: Vec<Interface>,
    /// The links that traces and lists give outright, as far as they begin within the run.
    pub links: Vec<Link>,
    /// What to generate, by protocol.
    pub workload: IndexMap<Located<String>, Setting>,
    /// Plain UDP and TCP to send.
    pub traffic: Vec<Flow>,
    /// Where the first flow of TCP is written, if there is one.
    pub first_transfer: Option<Place>,
    /// The events that fall within the run, nodes' comings and goings among them, in order of time.
    pub events: Vec<Event>,
    /// Conditions on the metrics.
    pub expectations: Vec<Located<Expectation>>,
    /// Things that the user should hear about but that stop nothing.
    pub warnings: Vec<String>,
    /// How degrees become its metres, if anything says.
    pub(crate) projection: Option<Projection>,
    pub(crate) tree: Setting,
    pub(crate) files: Arc<Files>,
    pub(crate) ids: Arc<BTreeMap<String, NodeId>>,
    /// By address as a number, which compares far more quickly than its octets.
    pub(crate) owners: Arc<BTreeMap<u32, InterfaceId>>,
    /// The same as `events`, as they were written.
    pub(crate) entries: Arc<[Entry]>,
    /// The trajectories that events have changed, as they were before.
    pub(crate) unmoved: BTreeMap<NodeId, Trajectory>,
    /// A clone shares them, so it is of the same run.
    pub(crate) added: Arc<Added>,
    /// A node that is about to be added, while it is checked.
    pub(crate) on_trial: Option<Arc<Addition>>,
}

impl Scenario {
    pub(crate) fn check(name: String, tree: Setting) -> Result<Self, Fault> {
        let mut document: Document = tree.decode()?;
        document.medium.settle(tree.get("medium"))?;
        let mut networks = network::read(&document.medium, &document.networks, &tree)?;
        let is_shared = networks.iter().any(|network| network.medium.access == Access::Shared);
        let access = if is_shared { Access::Shared } else { Access::Links };
        document.network.jitter.get_or_insert(NetworkLayer::usual_jitter(access));
        let seed = Seed(document.seed.unwrap_or(1));
        if let Some(duration) = document.duration.as_ref().filter(|it| it.as_duration().is_zero()) {
            return Err(duration.fault("a run must last longer than 0s"));
        }
        let expectations =
            document.expect.iter().map(Expectation::read).collect::<Result<_, _>>()?;
        let map = document.map.as_ref().map(resolve::read_map).transpose()?;
        let written = document.duration.as_ref().map(|length| length.value);
        let listed = document.links.as_ref();
        let finite = written.filter(|it| *it != RunLength::Forever).map(RunLength::as_duration);
        let mut geography =
            resolve::Geography::new(map.as_ref(), document.origin.as_ref(), finite)?;
        let buildings = match &document.buildings {
            Some(buildings) => geography.buildings(buildings, document.map.as_deref())?,
            None => None,
        };
        let mut resolved =
            resolve::groups(document.nodes, listed, geography, &networks, written, seed)?;
        let members = (&resolved.nodes[..], &resolved.groups[..]);
        resolve::channels::settle(
            &mut networks,
            &mut resolved.interfaces,
            members,
            &resolved.links,
            &tree,
        )?;
        document.medium.rate = networks[0].medium.rate;
        if resolved.nodes.is_empty() {
            let fault = tree.get("nodes").unwrap_or(&tree).fault("the scenario has no nodes");
            return Err(fault.help(match resolved.groups.is_empty() {
                true => "add some under `nodes:`, or start from `emud new hello`",
                false => "declare at least one under `nodes:`, even if events add the others",
            }));
        }
        let is_endless = written == Some(RunLength::Forever);
        let stop = match document.duration.as_ref().filter(|_| is_endless) {
            Some(forever) => crate::unused::recorded_end(&forever.place).unwrap_or(Time::NEVER),
            None => Time::ZERO + resolved.duration,
        };
        let owners =
            resolved.interfaces.iter().map(|interface| (interface.address.to_bits(), interface.id));
        let mut scenario = Self {
            name,
            duration: resolved.duration,
            is_endless,
            stop,
            owners: Arc::new(owners.collect()),
            interfaces: resolved.interfaces,
            networks,
            wants_shortest_routes: document.routes.is_some(),
            ids: Arc::new(resolved.nodes.iter().map(|node| (node.name.clone(), node.id)).collect()),
            entries: Arc::default(),
            measured: Stay::ALWAYS,
            ipv6: document.ipv6,
            neighbours: document.neighbours,
            traffic: Vec::new(),
            first_transfer: traffic::first_transfer(&document.traffic),
            unmoved: BTreeMap::new(),
            added: Arc::default(),
            on_trial: None,
            seed,
            backend: document.backend,
            guest: document.guest,
            clock: document.clock.unwrap_or(DEFAULT_CLOCK),
            map,
            buildings: buildings.map(Arc::new),
            ground: resolved.ground,
            medium: document.medium,
            wifi: document.wifi,
            physical: document.mobility.map(|mobility| mobility.place),
            network: document.network,
            capture: document.capture.as_ref().map(Capture::read).transpose()?.unwrap_or_default(),
            has_tables: document.tables.unwrap_or(true),
            groups: resolved.groups,
            nodes: resolved.nodes,
            links: resolved.links,
            projection: resolved.projection,
            workload: document.workload,
            events: Vec::new(),
            expectations,
            warnings: Vec::new(),
            files: tree.place().source.files.clone(),
            tree,
        };
        scenario.workload.retain(|_, setting| !resolve::is_removed(setting));
        scenario.read_antennas(&resolved.antennas)?;
        scenario.read_routes(&resolved.routes)?;
        if let Some(shortest) = &document.routes {
            scenario.check_fixed_topology(&shortest.place)?;
        }
        scenario.interfaces.iter().try_for_each(|interface| scenario.check_mtu(interface))?;
        scenario.define_added_nodes(&document.events)?;
        scenario.check_templates()?;
        scenario.read_events(&document.events)?;
        let margins = [&document.warmup, &document.drain].map(Option::as_ref);
        scenario.set_window(margins, !document.traffic.is_empty())?;
        scenario.traffic = traffic::read(&document.traffic, &scenario)?;
        scenario.warnings.extend(traffic::warn_of_idle_flows(&scenario));
        scenario.warnings.extend(resolved.warnings);
        scenario.warnings.extend(attachment::check(&scenario)?);
        crate::services::check(&mut scenario)?;
        scenario.refuse_unused()?;
        Ok(scenario)
    }

    /// Makes it a field test, in which every node is on a machine of its own.
    pub fn disperse(&mut self) -> Result<(), Fault> {
        if let Some(group) = self.groups.iter().find(|group| group.networks.len() > 1) {
            let cause = "in a field test each node has one card, and so is on one network";
            return Err(group.name.fault(cause).help("mark the others `host: external`"));
        }
        if let Some(added) = self.all_nodes().nth(self.nodes.len()) {
            let cause = format!("`{}` is added by an event, so it has no machine", added.name);
            return Err(self.group_of(added.id).name.fault(cause).help("write it under `nodes`"));
        }
        for (node, interface) in self.nodes.iter_mut().zip(&mut self.interfaces) {
            node.attachment = Attachment::External;
            interface.attachment = Attachment::External;
        }
        if self.events.iter().any(|event| matches!(event.action, Action::Link(..))) {
            let events = self.tree.get("events").unwrap_or(&self.tree);
            return Err(events.fault("a `link` event cannot set a link between real cards"));
        }
        let fresh = attachment::check(self)?.into_iter().filter(|new| !self.warnings.contains(new));
        self.warnings.extend(fresh.collect::<Vec<_>>());
        Ok(())
    }

    /// Whether an interface is given unicast frames that are meant for others. Only a user's program
    /// or device can listen for them, and a switch passes none on.
    pub fn overhears(&self, id: InterfaceId) -> bool {
        let Interface { node, attachment, .. } = self.interface(id);
        let listens = self.group_of(*node).command.is_some() || attachment.is_foreign_device();
        listens && !self.network_of(id).medium.wired
    }

    /// Whether a node's kernel is set up for users' programs and traffic, and not kept silent.
    pub fn has_ordinary_stack(&self, id: NodeId) -> bool {
        let group = self.group_of(id);
        let is_bare = group.protocols.is_empty() && !self.node(id).attachment.is_foreign_device();
        group.command.is_some() || is_bare
    }

    /// Whether the air, and not the node's position, decides whom its card hears.
    pub fn is_physical(&self, id: NodeId) -> bool {
        self.physical.is_some() || self.group_of(id).physical.is_some()
    }

    /// Where [`Self::duration`] ends.
    pub fn end(&self) -> Time {
        Time::ZERO + self.duration
    }

    /// How degrees become its metres, if anything says.
    pub fn projection(&self) -> Option<&Projection> {
        self.projection.as_ref()
    }

    /// The node with this id.
    #[inline]
    pub fn node(&self, id: NodeId) -> &Node {
        self.nodes.get(id.index()).unwrap_or_else(|| self.added_node(id))
    }

    /// How long the run was asked to last, for people.
    pub fn length(&self) -> String {
        if self.is_endless { FOREVER.into() } else { Period(self.duration).to_string() }
    }

    /// A node's movement, as it is without `move` events.
    pub fn track(&self, id: NodeId) -> Track {
        let node = self.node(id);
        let trajectory = self.unmoved.get(&id).unwrap_or(&node.trajectory);
        Track::new(trajectory, node.presence.clone()).with_heights(node.heights)
    }

    /// The group with this index. A node that is added with settings of its own has one to itself.
    pub fn group(&self, index: usize) -> &Group {
        self.groups.get(index).unwrap_or_else(|| self.added_group(index))
    }

    /// The group of the node with this id.
    pub fn group_of(&self, id: NodeId) -> &Group {
        self.group(self.node(id).group)
    }

    /// The groups that run a protocol, each with its settings for it.
    pub fn groups_running<'a>(
        &'a self,
        protocol: &'a str,
    ) -> impl Iterator<Item = (&'a Group, &'a Setting)> {
        self.groups.iter().filter_map(move |group| Some((group, group.protocols.get(protocol)?)))
    }

    /// The files that have been read for this scenario so far.
    pub fn used_files(&self) -> Vec<UsedFile> {
        self.files.used()
    }

    /// The built-in files that it has read so far, itself and what it extends included.
    pub fn built_ins_read(&self) -> Vec<PathBuf> {
        self.files.built_ins_read()
    }

    /// If it comes from a `run.json`, the files read so far that have changed since that run.
    pub fn changed_files(&self) -> Vec<String> {
        self.files.changed()
    }

    /// The scenario after `extends` and overrides, as JSON that loads again from any folder.
    ///
    /// Take it after the protocols have read their files, or those keep their relative paths.
    pub fn resolved(&self) -> serde_json::Value {
        let mut resolved = serde_json::json!({
            "version": VERSION,
            "duration": self.length(),
            "seed": self.seed.0,
            "clock": self.clock,
            "medium": self.medium,
            "network": self.network,
        });
        if let serde_json::Value::Object(written) = self.tree.to_json() {
            for (key, mut value) in written {
                if key == "events" {
                    value = Entry::list(self);
                }
                if resolved.get(&key).is_none() {
                    resolved[key] = value;
                }
            }
        }
        if self.nodes.iter().any(|node| node.attachment.is_on_cards()) {
            resolved["wifi"] = serde_json::json!(self.wifi);
        }
        for group in &self.groups {
            if let Some(written) = resolved["nodes"].get_mut(&*group.name) {
                group.spell_out(written);
            }
        }
        resolved
    }
}
