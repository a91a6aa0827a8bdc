//! What a node gets beside its networks: its kernel's settings, ports of the host, an uplink and a
//! satellite receiver. None of it touches the medium.

mod gps;
mod ports;
mod thread;
mod uplink;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_host::services::{NodeSockets, Protocol};
use emud_host::{HostError, Hub};
use emud_runner::status::Error;
use emud_runner::{Plan, RunHandle};
use emud_scenario::services::{Check, Sysctl, TCP_DEFAULTS, Transport};
use emud_world::{Fault, NodeId};

use self::gps::GpsServer;
use self::ports::{Forwarder, HostPorts};
use self::uplink::Uplinks;

/// What the kernel refuses of `sysctls` is the scenario's fault, and not the host's.
pub(crate) fn refused_sysctl(HostError { cause, remedy }: HostError) -> Fault {
    match remedy {
        Some(remedy) => Fault::new(cause).help(remedy),
        None => Fault::new(cause),
    }
}

pub(crate) fn protocol(transport: Transport) -> Protocol {
    match transport {
        Transport::Tcp => Protocol::Tcp,
        Transport::Udp => Protocol::Udp,
    }
}

/// Whether a node needs [`NodeSockets`], and so a process beside its own.
pub(crate) fn needs_sockets(plan: &Plan, node: NodeId) -> bool {
    let services = &plan.scenario.group_of(node).services;
    let checks_port = services.ready.as_ref().is_some_and(|it| matches!(it.check, Check::Port(_)));
    checks_port || !services.ports.is_empty()
}

/// What the services need of the host, secured before anything starts.
pub(crate) struct ReservedServices {
    ports: HostPorts,
    uplinks: Option<Uplinks>,
}

impl ReservedServices {
    pub(crate) fn reserve(plan: &Plan) -> Result<Self, Error> {
        Ok(Self { ports: HostPorts::bind(plan)?, uplinks: Uplinks::reserve(plan)? })
    }

    /// What the user should know at the start.
    pub(crate) fn outline(&self, plan: &Plan) -> Vec<String> {
        let mut lines = self.ports.outline(&plan.scenario);
        lines.extend(gps::outline(plan));
        lines
    }
}

pub(crate) struct Services<'a> {
    plan: &'a Plan,
    /// Whether every node gets its TCP settings when it is made. In a run of protocols alone, that
    /// time is saved until a program comes.
    sets_tcp_at_once: bool,
    /// The nodes that have them.
    with_tcp: BTreeSet<NodeId>,
    sockets: BTreeMap<NodeId, Arc<NodeSockets>>,
    forwarder: Option<Forwarder>,
    /// It starts with the first node that has a receiver.
    gps: Option<GpsServer>,
    handle: Arc<RunHandle>,
    uplinks: Option<Uplinks>,
}

impl<'a> Services<'a> {
    pub(crate) fn start(
        ReservedServices { ports, uplinks }: ReservedServices,
        plan: &'a Plan,
        handle: &Arc<RunHandle>,
    ) -> Result<Self, Error> {
        handle.ports.get_or_init(|| ports.published());
        Ok(Self {
            plan,
            sets_tcp_at_once: plan.has_programs() || plan.scenario.first_transfer.is_some(),
            with_tcp: BTreeSet::new(),
            sockets: BTreeMap::new(),
            forwarder: Forwarder::start(ports)?,
            gps: None,
            handle: handle.clone(),
            uplinks,
        })
    }

    /// Gives a node its services, once it has all its other interfaces.
    pub(crate) fn attach(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if let Some(uplinks) = &mut self.uplinks {
            uplinks.attach(self.plan, node, hub)?;
        }
        if !self.plan.runs(node) {
            return Ok(());
        }
        let services = &self.plan.scenario.group_of(node).services;
        let has_command = self.plan.scenario.group_of(node).command.is_some();
        if self.sets_tcp_at_once || has_command || services.first_key().is_some() {
            self.set_tcp(node, hub)?;
        }
        for Sysctl { name, value } in &services.sysctls {
            let set = hub.set_sysctls(node, [(name.as_str(), value.as_str())]);
            set.map_err(|refusal| name.place.locate(refused_sysctl(refusal)))?;
        }
        if needs_sockets(self.plan, node) {
            let sockets = self.open_sockets(node, hub)?;
            if let Some(forwarder) = &self.forwarder {
                forwarder.set_node(node, Some(sockets));
            }
        }
        let Some(gps) = &services.gps else { return Ok(()) };
        if self.gps.is_none() {
            self.gps = GpsServer::start(&self.handle)?;
        }
        self.gps.as_ref().map_or(Ok(()), |server| server.attach(node, gps.interval, hub))
    }

    /// Gives a node the TCP settings that are the same on every host, unless it has had them.
    pub(crate) fn set_tcp(&mut self, node: NodeId, hub: &mut Hub) -> Result<(), Error> {
        if !self.with_tcp.contains(&node) {
            hub.set_sysctls(node, TCP_DEFAULTS)?;
            self.with_tcp.insert(node);
        }
        Ok(())
    }

    /// Lets go of all that would keep a node's namespace alive.
    pub(crate) fn detach(&mut self, node: NodeId) {
        self.with_tcp.remove(&node);
        if let Some((forwarder, _)) = self.forwarder.as_ref().zip(self.sockets.remove(&node)) {
            forwarder.set_node(node, None);
        }
        if let Some(server) = &self.gps {
            server.detach(node);
        }
        if let Some(uplinks) = &mut self.uplinks {
            uplinks.detach(node);
        }
    }

    /// The way to a node's sockets, which is opened if it has not been.
    pub(crate) fn open_sockets(
        &mut self,
        node: NodeId,
        hub: &mut Hub,
    ) -> Result<Arc<NodeSockets>, Error> {
        if let Some(sockets) = self.sockets(node) {
            return Ok(sockets);
        }
        let sockets = Arc::new(hub.open_sockets(node)?);
        self.sockets.insert(node, sockets.clone());
        Ok(sockets)
    }

    pub(crate) fn sockets(&self, node: NodeId) -> Option<Arc<NodeSockets>> {
        self.sockets.get(&node).cloned()
    }

    /// Says which uplinks have failed since the last call.
    pub(crate) fn take_warnings(&mut self) -> Vec<String> {
        self.uplinks.as_mut().map(|uplinks| uplinks.take_failed(self.plan)).unwrap_or_default()
    }
}
