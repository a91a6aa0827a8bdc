//! The `netem` backend: the kernel carries the frames. One thread changes its links, and another
//! watches what it does.

mod limits;
mod observer;
mod rules;

use std::collections::VecDeque;
use std::sync::Arc;

use emud_host::Shaping;
use emud_medium::{Change, RateChange};
use emud_node::Clock;
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt};
use emud_scenario::Scenario;
use emud_world::{BitRate, NodeId, Time};

pub(crate) use self::limits::{check, check_event, objection};
use self::observer::Observer;
use self::rules::Rules;
use crate::data_plane::{DataPlane, PlaneStatus, Worker};
use crate::namespaces::Namespaces;
use crate::nodes::Nodes;
use crate::writer_thread::ResultsSender;

pub(crate) struct NetemPlane {
    scenario: Arc<Scenario>,
    waiting: Option<(Rules, Observer)>,
    running: Option<(Worker<()>, Worker<()>)>,
    /// Those to come. A node's queue is in its own namespace, so the hub changes it.
    rates: VecDeque<RateChange>,
    status: Arc<PlaneStatus>,
}

fn queue(scenario: &Scenario, node: NodeId, rate: BitRate, queue: u32) -> Shaping {
    let bytes_per_second = limits::bytes_per_second(rate);
    Shaping { bytes_per_second, queue, overhears: scenario.overhears(node) }
}

impl NetemPlane {
    pub(crate) fn open(
        Context { plan, handle, .. }: Context<'_>,
        nodes: &mut Nodes<'_>,
        namespaces: &Namespaces,
    ) -> Result<Box<dyn DataPlane>, Error> {
        let scenario = &plan.scenario;
        for interface in &scenario.interfaces {
            let rate = interface.sending.rate;
            let frames = interface.sending.queue_at(rate);
            nodes.interfaces.set_queue(
                interface.node,
                queue(scenario, interface.node, rate, frames),
                &mut nodes.hub,
            )?;
        }
        let hub = &mut nodes.hub;
        let rules =
            Rules::new(hub.open_netem_links(scenario.seed.named("links"))?, namespaces, handle);
        let observer = Observer::new(hub.open_tap()?, hub.open_reception_tap()?, handle);
        Ok(Box::new(Self {
            scenario: scenario.clone(),
            waiting: Some((rules, observer)),
            running: None,
            rates: VecDeque::new(),
            status: Arc::default(),
        }))
    }
}

impl DataPlane for NetemPlane {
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
        for change in changes {
            if let Change::Rate(change) = change {
                self.rates.push_back(*change);
            }
        }
        while let Some(change) = self.rates.pop_front_if(|change| change.at <= now) {
            let node = self.scenario.interface(change.interface).node;
            nodes.interfaces.set_queue(
                node,
                queue(&self.scenario, node, change.rate, change.queue),
                &mut nodes.hub,
            )?;
        }
        Ok(self.rates.front().map_or(Time::NEVER, |change| change.at))
    }

    fn stop(&mut self, _: &ResultsSender) -> Result<(), Error> {
        let Some((rules, observer)) = self.running.take() else { return Ok(()) };
        rules.finish().and(observer.finish())
    }
}
