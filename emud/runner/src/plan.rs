//! Everything that can be known, and can be found faulty, before anything is created.

use std::sync::Arc;

use emud_core::Roster;
use emud_engine::Engine;
use emud_medium::{Contacts, Preview};
use emud_scenario::{Action, Attachment, Backend, CaptureMode, Node, Scenario};
use emud_world::{Contact, Fault, NodeId, Period, Time, printable};

use crate::site::Site;
use crate::terminal::counted;
use crate::{program, protocols, routes};

/// What a plan is made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To be run.
    Run,
    /// Only to find faults. Its protocols get no contacts, so they could not be scored.
    Check,
}

/// A checked scenario, with what its protocols have made of it.
pub struct Plan {
    /// As it was written.
    pub scenario: Arc<Scenario>,
    /// The first of its links.
    pub preview: Preview,
    /// The nodes' inputs, and the keys for scoring.
    pub roster: Arc<Roster<'static>>,
    /// This machine's place in it.
    pub site: Site,
    /// Things that the user should hear about but that stop nothing.
    pub warnings: Vec<String>,
}

impl Plan {
    /// Its cost does not grow with the run's length, but for that of the protocols' workloads.
    pub fn new(mut scenario: Scenario, site: Site, purpose: Purpose) -> Result<Self, Fault> {
        emud_medium::add_shortest_routes(&mut scenario);
        let scenario = Arc::new(scenario);
        if site.is_part_of(&scenario) && scenario.capture.mode != CaptureMode::Full {
            let fault =
                Fault::new("a field test is merged from its captures, so they must be full");
            return Err(fault.in_file(&scenario.name).help("add `--set capture=full`"));
        }
        program::find_all(&scenario, &site)?;
        // A simulation reads it only for `traffic`, and a crowd's takes much time and memory.
        let is_previewed = scenario.backend != Backend::Sim
            || matches!(purpose, Purpose::Check)
            || !scenario.traffic.is_empty();
        let preview = if is_previewed { Preview::of(&scenario)? } else { Preview::EMPTY };
        let contacts = || match purpose {
            Purpose::Run => contacts(&scenario, &preview),
            Purpose::Check => Ok(Vec::new()),
        };
        let roster = Arc::new(Roster::prepare(&scenario, protocols::known(), contacts)?);

        let mut warnings = scenario.warnings.clone();
        warnings.extend(emud_medium::doubts(&scenario));
        warnings.extend(routes::warnings(&scenario, &preview));
        for path in scenario.changed_files() {
            warnings.push(format!("`{path}` has changed since the run that is being repeated"));
        }
        let has_data = !scenario.workload.is_empty() || !scenario.used_files().is_empty();
        if scenario.stop > scenario.end() && !roster.protocols.is_empty() && has_data {
            warnings.push(format!(
                "the protocols' workloads and timed data cover the first {}; for more, set a \
                 `duration`",
                Period(scenario.duration)
            ));
        }
        warnings.extend(roster.warnings.iter().cloned());

        let plan = Self { scenario, preview, roster, site, warnings };
        plan.check_expectations()?;
        Ok(plan)
    }

    fn check_expectations(&self) -> Result<(), Fault> {
        let metrics = self.metrics();
        let mut expectations = self.scenario.expectations.iter();
        match expectations.find(|expectation| !self.may_yield(&metrics, &expectation.metric)) {
            Some(unknown) => {
                let fault = unknown.fault(format!("this run has no metric `{}`", unknown.metric));
                Err(fault.suggest(&unknown.metric, metrics.iter().map(String::as_str)))
            }
            None => Ok(()),
        }
    }

    /// Refuses a run that nothing would end.
    pub fn require_end(&self, why: &str) -> Result<(), Fault> {
        if self.scenario.stop < Time::NEVER {
            return Ok(());
        }
        let fault = Fault::new(format!("this run lasts `forever`, and {why}"));
        Err(fault.in_file(&self.scenario.name).help("give it a `duration`, such as 10m"))
    }

    /// An engine for it, at time 0.
    pub fn engine(&self) -> Result<Engine, Fault> {
        let is_local = self.scenario.all_nodes().map(|node| self.site.runs(node));
        Engine::new(self.scenario.clone(), is_local.collect())
    }

    /// The names of those that the run can yield.
    pub fn metrics(&self) -> Vec<String> {
        let protocols = self.roster.protocols.iter().map(|(experiment, _)| *experiment);
        let mut names = emud_report::metric_names(&Vec::from_iter(protocols));
        if !self.scenario.traffic.is_empty() {
            names.extend(emud_report::traffic_metric_names());
        }
        for network in self.scenario.networks.iter().filter(|_| self.scenario.has_named_networks())
        {
            names.extend(emud_report::network_metric_names(&network.name));
        }
        names
    }

    /// Whether the run has users' programs, which may write metrics of their own.
    pub fn has_programs(&self) -> bool {
        let added = self.scenario.all_nodes().skip(self.scenario.nodes.len());
        let of_added = added.map(|node| self.scenario.group(node.group));
        self.scenario.groups.iter().chain(of_added).any(|group| group.command.is_some())
            || self.scenario.events.iter().any(|event| matches!(event.action, Action::Run(..)))
    }

    /// Whether a metric is among the `known` ones, or could be a program's.
    pub fn may_yield(&self, known: &[String], name: &str) -> bool {
        known.iter().any(|known| known == name)
            || self.has_programs() && !emud_report::is_reserved(name, protocols::known())
    }

    /// Whether what the node does, it does on this machine.
    pub fn runs(&self, node: NodeId) -> bool {
        self.site.runs(self.scenario.node(node))
    }

    /// The nodes that this machine runs.
    pub fn own(&self) -> impl Iterator<Item = &Node> {
        self.scenario.all_nodes().filter(|node| self.site.runs(node))
    }

    /// Whether it is one of them, and runs protocols.
    pub fn runs_protocols(&self, node: NodeId) -> bool {
        self.roster.nodes.contains_key(&node) && self.runs(node)
    }

    /// The nodes that may have a namespace on this machine.
    pub fn hosted(&self) -> impl Iterator<Item = &Node> {
        self.scenario.all_nodes().filter(|node| self.site.hosts(node))
    }

    /// Whether the node's namespace only passes on the frames of a device beyond it.
    pub fn is_device(&self, node: &Node) -> bool {
        self.site.emulates(node) && matches!(node.attachment, Attachment::Device { .. })
    }

    /// Whether other machines have a part in the run.
    pub fn is_part(&self) -> bool {
        self.site.is_part_of(&self.scenario)
    }

    /// The run in one line: `893 nodes (793 beacon, …) for 180s`.
    pub fn outline(&self) -> String {
        const LISTED: usize = 6;
        let Scenario { name, nodes, groups, stop, seed, .. } = &*self.scenario;
        let groups = groups.iter().filter(|group| !group.members.is_empty());
        let mut parts: Vec<String> = groups
            .map(|group| match group.members.len() {
                1 => group.name.value.clone(),
                count => format!("{count} {}", group.name.value),
            })
            .collect();
        if parts.len() > LISTED {
            parts.splice(LISTED.., ["…".into()]);
        }
        if let added @ 1.. = self.scenario.node_count() - nodes.len() {
            parts.push(format!("{added} added by events"));
        }
        let name = printable(name);
        let nodes = counted(self.scenario.node_count(), "node");
        let length = match *stop {
            Time::NEVER => "forever".into(),
            // That of a run that was brought down.
            stop if !stop.nanos().is_multiple_of(1000) => format!("for {stop}"),
            stop => format!("for {}", Period(stop - Time::ZERO)),
        };
        format!("{name}: {nodes} ({}) {length}, seed {}", parts.join(", "), seed.0)
    }
}

/// Those of the time that workloads are made for.
fn contacts(scenario: &Arc<Scenario>, preview: &Preview) -> Result<Vec<Contact>, Fault> {
    if scenario.is_endless || !preview.is_complete() {
        return emud_medium::contacts(scenario, scenario.end());
    }
    let mut contacts = Contacts::new(scenario.end());
    contacts.add(&preview.changes);
    Ok(contacts.finish())
}
