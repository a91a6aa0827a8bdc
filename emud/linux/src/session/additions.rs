//! The nodes that events add and remove: their namespaces, and their places in the run's tables.

use emud_engine::Cause;
use emud_host::{NodeStack, Veth};
use emud_runner::status::Error;
use emud_scenario::{Group, Interface};
use emud_world::{NodeId, Time};

use super::LinuxSession;
use crate::data_plane::DataPlane;
use crate::namespaces::{LEAD, NOTICE, Step, is_transient};
use crate::nodes::Nodes;
use crate::services;
use crate::writer_thread::Entry;

impl LinuxSession<'_> {
    /// Finds what only the host can tell is wrong with a new node, and changes nothing.
    pub(super) fn try_out(&mut self, group: &Group, interfaces: &[Interface]) -> Result<(), Error> {
        self.nodes.directories.check(group)?;
        let sysctls = &group.services.sysctls;
        if sysctls.is_empty() {
            return Ok(());
        }
        let ipv6 = self.context.plan.scenario.ipv6;
        let stack = NodeStack { ordinary: true, forwards: true, ipv6, group: None };
        let veth = |&Interface { id, ref name, mtu, .. }: &Interface| Veth {
            id,
            name: name.clone(),
            mtu,
            most_mtu: mtu,
            addressing: None,
            shaping: None,
        };
        let veths = interfaces.iter().map(veth).collect();
        let settings = sysctls.iter().map(|it| (it.name.to_string(), it.value.clone()));
        let tried = self.nodes.hub.try_sysctls(stack, veths, settings.collect());
        Ok(tried.map_err(services::refused_sysctl)?)
    }

    /// Gets ready for a live `add`, which is for now unless it has a time.
    pub(super) fn prepare_addition(&mut self, node: NodeId, at: Option<Time>) -> Result<(), Error> {
        let scenario = &self.context.plan.scenario;
        for new in (self.known_nodes..=node.index()).map(NodeId::from_index) {
            self.known_nodes += 1;
            self.writer.sender().write(Entry::Known(new));
            self.commands.admit(new);
            self.neighbours.admit(new);
            for plane in &mut self.planes {
                plane.admit(new, &mut self.nodes)?;
            }
        }
        if scenario.is_added(node) {
            self.nodes.directories.admit(node, &mut self.nodes.hub)?;
        }
        let now = self.clock.now();
        let at = at.unwrap_or(now);
        // A node that cannot be made now is the event's fault, and does not end the run.
        if at - now <= LEAD {
            make(node, &mut self.nodes, &mut self.planes)?;
        }
        self.namespaces.on_demand.expect(node, at);
        Ok(())
    }

    /// For the arrival of any node, whose namespace should have been made by now.
    pub(super) fn arrive(&mut self, node: NodeId) -> Result<(), Error> {
        self.namespaces.on_demand.arrive(node);
        make(node, &mut self.nodes, &mut self.planes)?;
        self.neighbours.arrive(node);
        let warning = self.neighbours.take_warning();
        self.warn(warning);
        Ok(())
    }

    /// For the departure of any node. Those of traces have their own schedule.
    pub(super) fn leave(&mut self, node: NodeId, at: Time) {
        let plan = self.context.plan;
        let own = plan.scenario.node(node);
        self.neighbours.leave(node);
        if is_transient(plan, own) && (plan.scenario.is_added(node) || own.presence.is_constant()) {
            self.namespaces.on_demand.leave(node, at);
            self.nodes.deadlines.insert(node, at + NOTICE);
        }
    }

    /// Makes or removes one namespace, if that is due. Returns whether it was.
    pub(super) fn follow_additions(&mut self, now: Time) -> Result<bool, Error> {
        let nodes = &self.nodes;
        let is_busy = |node| nodes.running().any(|running| running == node);
        match self.namespaces.on_demand.poll(now, is_busy) {
            None => return Ok(false),
            Some(Step::Make(node)) => make(node, &mut self.nodes, &mut self.planes)?,
            Some(Step::Remove(node)) => {
                for plane in &mut self.planes {
                    plane.follow_namespace(node, false)?;
                }
                self.nodes.remove(node)?;
                self.report_down(node, Cause::Left)?;
            }
        }
        Ok(true)
    }
}

/// Gives a node a namespace, unless it has one. A failure leaves it with none.
pub(crate) fn make(
    node: NodeId,
    nodes: &mut Nodes<'_>,
    planes: &mut [Box<dyn DataPlane + '_>],
) -> Result<(), Error> {
    if nodes.has_namespace(node) {
        return Ok(());
    }
    if let Err(error) = nodes.add(node).and_then(|()| nodes.finish(node)) {
        _ = nodes.remove(node);
        return Err(error);
    }
    planes.iter_mut().try_for_each(|plane| plane.follow_namespace(node, true))
}
