//! Serves gpsd's protocol on each node's own loopback, from one thread.

mod client;
mod fix;
mod gpsd;
mod nmea;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_host::Hub;
use emud_mobility::{Degrees, Projection};
use emud_runner::status::Error;
use emud_runner::{Plan, RunHandle};
use emud_scenario::services::DEFAULT_ORIGIN;
use emud_world::NodeId;
use nix::poll::PollFlags;

use self::client::Client;
use self::fix::Fix;
use super::thread::{Inbox, ServiceThread, accept};

const PORT: u16 = 2947;
/// Further clients of one node wait, so that it cannot use up the controller's descriptors.
const MAX_CLIENTS: usize = 64;

fn is_needed(plan: &Plan) -> bool {
    plan.own().any(|node| plan.scenario.group_of(node.id).services.gps.is_some())
}

/// Says where the receivers take the scenario to be, if that was not the user's choice.
pub(super) fn outline(plan: &Plan) -> Option<String> {
    let Degrees { latitude, longitude } = DEFAULT_ORIGIN;
    (is_needed(plan) && plan.scenario.projection().is_none()).then(|| {
        format!("`gps` puts [0, 0] at {latitude}, {longitude}, since there is no `origin`")
    })
}

struct Receiver {
    listeners: Vec<TcpListener>,
    interval: Duration,
    clients: Vec<Client>,
}

type Message = (NodeId, Option<Receiver>);

pub(super) struct GpsServer(ServiceThread<Message>);

impl GpsServer {
    pub(super) fn start(handle: &Arc<RunHandle>) -> Result<Option<Self>, Error> {
        let projection = handle.plan.scenario.projection().cloned();
        let projection = projection.or_else(|| Projection::around(&[DEFAULT_ORIGIN]));
        let Some(projection) = projection else { return Ok(None) };
        let handle = handle.clone();
        let work = move |inbox| serve(&inbox, |node| Fix::take(&handle, &projection, node));
        Ok(Some(Self(ServiceThread::start("emud-gps", work)?)))
    }

    pub(super) fn attach(
        &self,
        node: NodeId,
        interval: Duration,
        hub: &mut Hub,
    ) -> Result<(), Error> {
        let mut listeners = vec![hub.listen_in(node, (Ipv4Addr::LOCALHOST, PORT).into())?];
        // The node may have no IPv6.
        listeners.extend(hub.listen_in(node, (Ipv6Addr::LOCALHOST, PORT).into()).ok());
        self.0.send((node, Some(Receiver { listeners, interval, clients: Vec::new() })));
        Ok(())
    }

    pub(super) fn detach(&self, node: NodeId) {
        self.0.send((node, None));
    }
}

/// It keeps the controller's priority, since the links' planner may wait while it takes a fix.
fn serve(inbox: &Inbox<Message>, fix_of: impl Fn(NodeId) -> Fix) {
    let mut receivers: BTreeMap<NodeId, Receiver> = BTreeMap::new();
    while let Some(messages) = inbox.take() {
        for (node, receiver) in messages {
            match receiver {
                Some(receiver) => receivers.insert(node, receiver),
                None => receivers.remove(&node),
            };
        }
        let mut asked = Vec::new();
        for Receiver { listeners, clients, .. } in receivers.values() {
            let mut flags = PollFlags::empty();
            flags.set(PollFlags::POLLIN, clients.len() < MAX_CLIENTS);
            asked.extend(clients.iter().map(Client::interest));
            asked.extend(listeners.iter().map(|listener| (listener.as_fd(), flags)));
        }
        let due = receivers.values().flat_map(|it| &it.clients).filter_map(Client::due).min();
        let patience = due.map(|due| due.saturating_duration_since(Instant::now()));
        let mut news = inbox.wait(asked, patience);
        let mut has_news = || news.next().unwrap_or(false);
        for (node, Receiver { listeners, interval, clients }) in &mut receivers {
            clients.retain_mut(|client| client.advance(has_news(), &|| fix_of(*node)).is_ok());
            let new = listeners.iter().filter(|_| has_news()).filter_map(accept);
            clients.extend(new.map(|stream| Client::new(stream, *interval)));
        }
    }
}
