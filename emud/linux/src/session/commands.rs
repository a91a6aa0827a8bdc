//! Starts the nodes' own commands in the order of `depends_on`, and sees whether they get ready.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use emud_host::Exit;
use emud_runner::Context;
use emud_runner::status::Error;
use emud_scenario::services::{Check, Ready};
use emud_world::{NodeId, Period, Time, node_log};

use super::probe::{self, Inodes, Probe};
use super::startup::Startup;
use crate::nodes::Nodes;

/// A node that will not get ready, which ends the run.
pub(crate) struct Unready {
    pub(crate) node: NodeId,
    /// What has become of it, to which the time has yet to be added.
    pub(crate) cause: String,
}

pub(crate) struct Commands<'a> {
    context: Context<'a>,
    startup: Startup<'a>,
    probes: BTreeMap<NodeId, Probe<'a>>,
    /// The nodes that have ever passed their `ready`, each with what it listened on last.
    passed: BTreeMap<NodeId, Inodes>,
    origin: Instant,
}

impl<'a> Commands<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self {
            context,
            startup: Startup::new(&context.plan.scenario, |node| context.plan.runs(node)),
            probes: BTreeMap::new(),
            passed: BTreeMap::new(),
            origin: Instant::now(),
        }
    }

    fn now(&self) -> Time {
        Time::ZERO + self.origin.elapsed()
    }

    fn ready(&self, node: NodeId) -> Option<&'a Ready> {
        self.context.plan.scenario.group_of(node).services.ready.as_deref()
    }

    /// Takes in the next node, which a live event has made known.
    pub(crate) fn admit(&mut self, node: NodeId) {
        self.startup.admit(self.context.plan.runs(node));
    }

    pub(crate) fn switch_on(&mut self, node: NodeId) {
        self.startup.switch_on(node);
    }

    pub(crate) fn switch_off(&mut self, node: NodeId) {
        self.startup.switch_off(node);
        self.probes.remove(&node);
    }

    pub(crate) fn pause(&mut self, node: NodeId) {
        self.startup.pause(node, self.now());
    }

    pub(crate) fn resume(&mut self, node: NodeId) {
        self.startup.resume(node, self.now());
    }

    /// Starts a node's command, now or once it may. Returns whether that was now.
    pub(crate) fn request(&mut self, node: NodeId, nodes: &mut Nodes<'_>) -> Result<bool, Error> {
        self.startup.request(node);
        self.try_start(node, nodes)
    }

    fn try_start(&mut self, node: NodeId, nodes: &mut Nodes<'_>) -> Result<bool, Error> {
        let Context { plan, folder, .. } = self.context;
        let Some(command) = &plan.scenario.group_of(node).command else { return Ok(false) };
        if !self.startup.try_start(node, self.now()) {
            return Ok(false);
        }
        if let Some(ready) = self.ready(node) {
            let probe = match &ready.check {
                Check::Port(port) => {
                    let stale = self.passed.get(&node).cloned().unwrap_or_default();
                    Probe::of_port(node, *port, stale, nodes)?
                }
                Check::Log(text) => {
                    let path = folder.log(&plan.scenario.node(node).name);
                    Probe::of_log(node_log::open(&path).map_err(Error::writing(&path))?, text)?
                }
                Check::Command(check) => Probe::of_command(check),
            };
            self.probes.insert(node, probe);
        }
        nodes.start_program(node, command, true).map(|()| true)
    }

    /// Notes the end of a node's command. It may be one that was still to get ready.
    pub(crate) fn exited(&mut self, node: NodeId, exit: Exit) -> Option<Unready> {
        if exit == Exit::Status(0) {
            self.startup.complete(node, self.now());
            return None;
        }
        let cause = format!("its command {exit} before it was ready");
        self.probes.remove(&node).map(|_| Unready { node, cause })
    }

    /// How soon [`Self::advance`] has to be called, even if nothing happens.
    pub(crate) fn patience(&self) -> Duration {
        if self.probes.is_empty() { Duration::MAX } else { probe::INTERVAL / 2 }
    }

    /// Hears the probes, and starts what may start by now.
    pub(crate) fn advance(&mut self, nodes: &mut Nodes<'_>) -> Result<Option<Unready>, Error> {
        for node in Vec::from_iter(self.probes.keys().copied()) {
            let probe = self.probes.get_mut(&node).filter(|_| !self.startup.is_paused(node));
            match probe.map_or(Ok(None), |probe| probe.poll(node, nodes)) {
                Ok(Some(inodes)) => {
                    self.probes.remove(&node);
                    self.passed.insert(node, inodes);
                    self.startup.mark_ready(node);
                }
                Ok(None) => {}
                // The host has run out of something, which is no fault of the node's.
                Err(Error::Host(lack)) if lack.remedy.is_some() => return Err(lack.into()),
                Err(error) => {
                    let cause = format!("the command of its `ready` failed to start ({error})");
                    return Ok(Some(Unready { node, cause }));
                }
            }
        }
        // One that starts may be what another has waited for.
        let mut has_started = true;
        while std::mem::take(&mut has_started) {
            for node in Vec::from_iter(self.startup.waiting()) {
                has_started |= self.try_start(node, nodes)?;
            }
        }
        Ok(self.startup.overdue(self.now()).and_then(|node| self.overdue(node)))
    }

    fn overdue(&self, node: NodeId) -> Option<Unready> {
        let Ready { check, timeout, .. } = self.ready(node)?;
        let cause = match self.startup.has_completed(node) {
            true => format!("its command exited with status 0 before it was ready ({check})"),
            false => format!("was not ready within {} ({check})", Period(*timeout)),
        };
        Some(Unready { node, cause })
    }

    /// The nodes whose commands have started and are not ready.
    pub(crate) fn starting(&self) -> impl Iterator<Item = NodeId> {
        self.startup.starting()
    }

    /// Those whose commands wait, each with a node that it waits for.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.startup.waiting().filter_map(|node| Some((node, self.startup.blocker(node)?)))
    }

    /// At a run's normal end, the first node that has had all of it to get ready, in vain.
    pub(crate) fn never_ready(&self) -> Option<Unready> {
        let scenario = &self.context.plan.scenario;
        let has_failed =
            |node: &NodeId| !self.passed.contains_key(node) && scenario.is_on_at_first(*node);
        let node = self.starting().find(has_failed)?;
        let cause = format!("was not ready ({}) when the run ended", self.ready(node)?.check);
        Some(Unready { node, cause })
    }
}
