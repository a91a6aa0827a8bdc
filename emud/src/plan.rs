//! Everything that can be known, and can be found faulty, before anything is created.

use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_core::Roster;
use emud_medium::LinkPlan;
use emud_scenario::{Action, Attachment, Backend, CaptureMode, Node, Override, Scenario};
use emud_world::{Fault, NodeId};

use crate::BUILT_INS;
use crate::program;
use crate::site::Site;

/// A run, ready for any backend.
pub(crate) struct Plan {
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) links: Arc<LinkPlan>,
    pub(crate) roster: Roster<'static>,
    pub(crate) site: Site,
    /// How long the links took to work out, as they will again for each live event.
    pub(crate) planning_time: Duration,
}

impl Plan {
    pub(crate) fn load(name: &str, overrides: &[Override]) -> Result<Self, Fault> {
        Self::of(emud_scenario::load(name, overrides, BUILT_INS)?)
    }

    pub(crate) fn of(scenario: Scenario) -> Result<Self, Fault> {
        let site = Site::controller(&scenario)?;
        let plan = Self::new(scenario, site)?;
        if plan.scenario.backend == Backend::Netem {
            crate::realtime::check_for_netem(&plan.scenario, &plan.links)?;
        }
        Ok(plan)
    }

    /// For a machine that runs one `node`, on its card `interface`.
    pub(crate) fn load_for_field(
        name: &str,
        overrides: &[Override],
        node: &str,
        interface: &str,
    ) -> Result<Self, Fault> {
        let mut scenario = emud_scenario::load(name, overrides, BUILT_INS)?;
        let site = Site::field(&mut scenario, node, interface)?;
        Self::new(scenario, site)
    }

    fn new(mut scenario: Scenario, site: Site) -> Result<Self, Fault> {
        if scenario.backend == Backend::Sim {
            emud_sim::check(&scenario)?;
        }
        if scenario.capture.mode != CaptureMode::Full
            && !scenario.nodes.iter().all(|n| site.runs(n))
        {
            let fault =
                Fault::new("a field test is merged from its captures, so they must be full");
            return Err(fault.in_file(&scenario.name).help("add `--set capture=full`"));
        }
        program::find_all(&scenario, &site)?;
        let began = Instant::now();
        let links = LinkPlan::of(&scenario)?;
        let planning_time = began.elapsed();
        let roster = Roster::prepare(&scenario, crate::protocols::known(), &links.contacts)?;

        let unrouted = crate::routes::warnings(&scenario, &links);
        scenario.warnings.extend(unrouted);

        let changed = scenario.changed_files().into_iter();
        scenario.warnings.extend(
            changed
                .map(|path| format!("`{path}` has changed since the run that is being repeated")),
        );

        let plan =
            Self { scenario: scenario.into(), links: links.into(), roster, site, planning_time };
        let metrics = plan.metrics();
        if let Some(unknown) = plan
            .scenario
            .expectations
            .iter()
            .find(|expectation| !plan.may_yield(&metrics, &expectation.metric))
        {
            let fault = unknown.fault(format!("this run has no metric `{}`", unknown.metric));
            return Err(fault.suggest(&unknown.metric, metrics.iter().map(String::as_str)));
        }
        Ok(plan)
    }

    /// The names of those that the run can yield.
    pub(crate) fn metrics(&self) -> Vec<String> {
        let protocols = self.roster.protocols.iter().map(|(experiment, _)| *experiment);
        let mut names = emud_report::metric_names(&Vec::from_iter(protocols));
        if !self.scenario.traffic.is_empty() {
            names.extend(emud_report::traffic_metric_names());
        }
        names
    }

    /// Whether the run has users' programs, which may write metrics of their own.
    pub(crate) fn has_programs(&self) -> bool {
        self.scenario.groups.iter().any(|group| group.command.is_some())
            || self.scenario.events.iter().any(|event| matches!(event.action, Action::Run(..)))
    }

    /// Whether a metric is among the `known` ones, or could be a program's.
    pub(crate) fn may_yield(&self, known: &[String], name: &str) -> bool {
        known.iter().any(|known| known == name)
            || self.has_programs() && !emud_report::is_reserved(name, crate::protocols::known())
    }

    /// Whether what the node does, it does on this machine.
    pub(crate) fn runs(&self, node: NodeId) -> bool {
        self.site.runs(self.scenario.node(node))
    }

    /// The nodes that this machine runs.
    pub(crate) fn own(&self) -> impl Iterator<Item = &Node> {
        self.scenario.nodes.iter().filter(|node| self.site.runs(node))
    }

    /// Whether it is one of them, and runs protocols.
    pub(crate) fn runs_protocols(&self, node: NodeId) -> bool {
        self.roster.nodes.contains_key(&node) && self.runs(node)
    }

    /// The nodes that may have a namespace on this machine.
    pub(crate) fn housed(&self) -> impl Iterator<Item = &Node> {
        self.scenario.nodes.iter().filter(|node| self.site.houses(node))
    }

    /// Whether the node's namespace only passes on the frames of a device beyond it.
    pub(crate) fn is_device(&self, node: &Node) -> bool {
        self.site.emulates(node) && matches!(node.attachment, Attachment::Device { .. })
    }

    /// Whether other machines have a part in the run.
    pub(crate) fn is_part(&self) -> bool {
        self.own().count() < self.scenario.nodes.len()
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = &String> {
        self.scenario.warnings.iter().chain(&self.roster.warnings)
    }

    /// The run in one line: `893 nodes (793 beacon, …) for 180s`.
    pub(crate) fn outline(&self) -> String {
        const LISTED: usize = 6;
        let Scenario { name, nodes, groups, duration, seed, .. } = &*self.scenario;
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
        let (name, duration) = (emud_world::printable(name), emud_world::Period(*duration));
        let nodes = crate::terminal::counted(nodes.len(), "node");
        format!("{name}: {nodes} ({}) for {duration}, seed {}", parts.join(", "), seed.0)
    }
}
