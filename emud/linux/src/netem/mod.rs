//! The `netem` backend: the kernel carries the frames. One thread changes its links, and another
//! watches what it does.

mod backlogs;
mod limits;
mod observer;
mod queues;
mod rules;

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex};

use emud_medium::Change;
use emud_node::Clock;
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

pub(crate) use self::limits::{check, check_addition, check_event, objection};
use self::observer::Observer;
use self::queues::Queues;
use self::rules::{KernelLinks, Rules, lock};
use crate::data_plane::{DataPlane, PlaneStatus, Worker};
use crate::interfaces::largest_mtu;
use crate::namespaces::Namespaces;
use crate::nodes::Nodes;
use crate::writer_thread::ResultsSender;

pub(crate) struct NetemPlane {
    waiting: Option<(Rules, Observer)>,
    running: Option<(Worker<()>, Worker<()>)>,
    links: Arc<Mutex<KernelLinks>>,
    scenario: Arc<Scenario>,
    /// A sender's queues are in its own namespace, so the hub changes them.
    queues: Queues,
    /// Those that the queues have yet to follow.
    changes: VecDeque<Change>,
    status: Arc<PlaneStatus>,
}

impl NetemPlane {
    pub(crate) fn open(
        Context { plan, handle, .. }: Context<'_>,
        nodes: &mut Nodes<'_>,
        namespaces: &Namespaces,
    ) -> Result<Box<dyn DataPlane>, Error> {
        let scenario = &plan.scenario;
        let queues = Queues::new(scenario.clone());
        for interface in &scenario.interfaces {
            nodes.interfaces.set_queues(interface.id, queues.of(interface.id), &mut nodes.hub)?;
        }
        let hub = &mut nodes.hub;
        let netem = hub.open_netem_links(scenario.seed.named("links"))?;
        let links = Arc::new(Mutex::new(KernelLinks { netem, missing: BTreeSet::new() }));
        let rules = Rules::new(links.clone(), namespaces, handle);
        let status = PlaneStatus::new()?;
        let transmissions = hub.open_tap(largest_mtu(scenario))?;
        let observer = Observer::new(transmissions, hub.open_reception_tap()?, handle, &status);
        Ok(Box::new(Self {
            waiting: Some((rules, observer)),
            running: None,
            links,
            scenario: scenario.clone(),
            queues,
            changes: VecDeque::new(),
            status,
        }))
    }
}

impl DataPlane for NetemPlane {
    fn admit(&mut self, node: NodeId, nodes: &mut Nodes<'_>) -> Result<(), Error> {
        self.queues.admit();
        for &id in &self.scenario.node(node).interfaces {
            lock(&self.links).missing.insert(id);
            nodes.interfaces.set_queues(id, self.queues.of(id), &mut nodes.hub)?;
        }
        Ok(())
    }

    fn follow_namespace(&mut self, node: NodeId, exists: bool) -> Result<(), Error> {
        let mut links = lock(&self.links);
        for &id in &self.scenario.node(node).interfaces {
            if exists {
                links.missing.remove(&id);
            } else {
                links.missing.insert(id);
                links.netem.retire(id)?;
            }
        }
        Ok(())
    }

    fn prepare(&mut self, interrupt: &Interrupt) -> Result<bool, Error> {
        while let Some((rules, _)) = &mut self.waiting
            && !rules.apply(Time::ZERO)?.is_empty()
        {
            if interrupt.take() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn start(&mut self, clock: Clock, end: Time, results: ResultsSender) -> Result<(), Error> {
        let Some((rules, observer)) = self.waiting.take() else { return Ok(()) };
        let observed = results.clone();
        let change = move |status: &PlaneStatus| rules.run(clock, end, &results, status);
        let observe = move |status: &PlaneStatus| observer.run(clock, end, &observed, status);
        self.running = Some((
            Worker::start("emud-links", &self.status, change)?,
            Worker::start("emud-observer", &self.status, observe)?,
        ));
        Ok(())
    }

    fn status(&self) -> &PlaneStatus {
        &self.status
    }

    fn update_nodes(
        &mut self,
        nodes: &mut Nodes<'_>,
        changes: &[Change],
        now: Time,
    ) -> Result<Time, Error> {
        self.queues.admit();
        self.changes.extend(changes);
        let mut changed = BTreeSet::new();
        while let Some(change) = self.changes.pop_front_if(|change| change.at() <= now) {
            changed.extend(self.queues.follow(&change));
        }
        for id in changed {
            nodes.interfaces.set_queues(id, self.queues.of(id), &mut nodes.hub)?;
        }
        let next = self.changes.iter().find(|change| self.queues.is_urgent(change));
        Ok(next.map_or(Time::NEVER, Change::at))
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        let Some((rules, observer)) = self.running.take() else { return Ok(()) };
        rules.finish().and(observer.finish())
    }
}
