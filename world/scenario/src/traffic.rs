//! Flows of plain UDP and TCP, which measure whatever routes the nodes' kernels have.

mod pattern;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use emud_world::{ByteSize, Fault, InterfaceId, NetworkId, NodeId, Period, Seed, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::pattern::{FlowPattern, OnOff, Spacing};
use crate::directory::Directory;
use crate::interface::not_on;
use crate::{Located, Node, Place, Scenario};

const MAX_FLOWS: usize = 100_000;
/// A datagram holds its flow, its number and its time, and fits the MTU.
const SIZES: std::ops::RangeInclusive<u64> = 16..=1472;
/// A reply holds its request's time too.
const REPLY_SIZES: std::ops::RangeInclusive<u64> = 24..=1472;
/// Those of IPv4 and UDP.
const HEADER_BYTES: usize = 28;
const USUAL_SIZE: u64 = 512;
const UNLIMITED: &str = "unlimited";

/// What a flow consists of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FlowKind {
    /// Datagrams that go one way.
    #[default]
    Datagrams,
    /// Datagrams that the next flow of the scenario answers.
    Requests,
    /// One datagram for each of the flow before it that arrives.
    Replies,
    /// TCP connections, each of which carries this many bytes, or as many as it can.
    Transfers(Option<u64>),
}

impl FlowKind {
    /// Whether it is of connections, and not of datagrams.
    pub fn is_tcp(self) -> bool {
        matches!(self, Self::Transfers(_))
    }
}

/// Datagrams of one size, or transfers of one size, from one node.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Flow {
    /// What it sends.
    pub kind: FlowKind,
    /// When it sends.
    pub pattern: FlowPattern,
    /// The sender.
    pub from: NodeId,
    /// The receiver, unless they are broadcast to the sender's neighbours.
    pub to: Option<NodeId>,
    /// The sender's interface that they leave by, unless a route says otherwise.
    pub interface: InterfaceId,
    /// The address that they are sent to.
    pub address: Ipv4Addr,
    /// The bytes of each datagram, without headers.
    pub size: usize,
    /// The mean time from one to the next, while it is on.
    pub interval: Duration,
    /// When it starts as written. The first is sent within about an interval of that.
    pub begins: Time,
    /// When the first is sent.
    pub start: Time,
    /// None is sent from then on.
    pub stop: Time,
}

/// A flow of plain UDP or TCP, or several alike.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Traffic")]
pub(crate) struct Written {
    /// The sender, or a group of them.
    from: Option<Located<String>>,
    /// The receiver, a group of them, or `broadcast`.
    to: Option<Located<String>>,
    /// The network whose address of the receiver they go to. By default, the one that its name resolves to.
    network: Option<Located<String>>,
    /// In place of `from` and `to`, how many pairs of nodes the seed chooses.
    pairs: Option<Located<usize>>,
    /// The payload's bit rate, such as `64kbit`, or datagrams, such as `10/s`, which is the default.
    /// With `transfer`, how many begin, such as `2/s`; by default there is one.
    rate: Option<Located<String>>,
    /// The payload of each datagram. 512B by default.
    size: Option<Located<ByteSize>>,
    /// The times between datagrams or transfers. `even` by default.
    spacing: Option<Located<Spacing>>,
    /// Has it send and rest by turns.
    on_off: Option<Located<pattern::WrittenOnOff>>,
    /// Has the receiver answer each datagram with one of this size.
    reply: Option<Located<ByteSize>>,
    /// In place of datagrams, a TCP transfer of this size, such as `10MB`, or `unlimited`.
    transfer: Option<Located<String>>,
    /// When it starts. By default, when the warm-up ends.
    start: Option<Located<Period>>,
    /// When it stops. By default, when the drain begins.
    stop: Option<Located<Period>>,
}

pub(crate) fn read(written: &[Located<Written>], scenario: &Scenario) -> Result<Vec<Flow>, Fault> {
    let names = Directory::of(scenario);
    let mut flows = Vec::new();
    for (index, stream) in (0..).zip(written) {
        let seed = scenario.seed.named("traffic").numbered(index);
        let kind = kind(stream)?;
        let size = match &stream.size {
            Some(size) if !SIZES.contains(&size.0) => {
                return Err(size.fault("a datagram has from 16B to 1472B"));
            }
            _ if kind.is_tcp() => 0,
            size => size.as_ref().map_or(USUAL_SIZE, |size| size.0) as usize,
        };
        let time = |period: &Located<Period>| Time::ZERO + period.0;
        let start = stream.start.as_ref().map_or(scenario.measured.from, time);
        let stop = stream.stop.as_ref().map_or(Time::NEVER, time).min(scenario.measured.until);
        check_times(stream, [start, stop], scenario)?;
        let is_once = kind.is_tcp() && stream.rate.is_none();
        let interval =
            if is_once { stop - start } else { pattern::interval(stream.rate.as_ref(), size)? };
        let spacing = stream.spacing.as_ref().map_or(Spacing::Even, |spacing| spacing.value);
        let on_off = stream.on_off.as_ref().map(|it| OnOff::read(it, interval)).transpose()?;
        let network = stream.network.as_ref().map(|name| names.network(name)).transpose()?;
        for (number, (from, to)) in (0..).zip(ends(stream, scenario, &names, seed)?) {
            if let Some(device) = [Some(from), to]
                .into_iter()
                .flatten()
                .find(|end| !can_have_traffic(scenario.node(*end)))
            {
                let name = &scenario.node(device).name;
                return Err(stream.fault(format!(
                    "`{name}` is a device that does not run emud, so it can have no traffic"
                )));
            }
            let way = |from, to, size| {
                way(scenario, from, to, network, size).map_err(|fault| stream.place.locate(fault))
            };
            let (interface, address) = way(from, to, size)?;
            let pattern =
                FlowPattern { spacing, on_off, seed: seed.named("gaps").numbered(number) };
            // Senders that all began at once would keep on colliding.
            let phase = pattern.first_gap(interval, seed.named("phase").numbered(number));
            let begins = start;
            let start = if is_once { begins } else { begins + phase };
            let flow = Flow {
                kind,
                pattern,
                from,
                to,
                interface,
                address,
                size,
                interval,
                begins,
                start,
                stop,
            };
            flows.push(flow);
            if to.is_none() && kind != FlowKind::Datagrams {
                return Err(stream.fault("a broadcast can have no `reply` or `transfer`"));
            }
            if let Some((to, reply)) = to.zip(stream.reply.as_ref()) {
                let size = reply.0 as usize;
                let (interface, address) = way(to, Some(from), size)?;
                let back = Flow { from: to, to: Some(from), interface, address, ..flow };
                flows.push(Flow { kind: FlowKind::Replies, size, ..back });
            }
        }
        if flows.len() > MAX_FLOWS {
            return Err(too_many(stream));
        }
    }
    Ok(flows)
}

pub(crate) fn first_transfer(written: &[Located<Written>]) -> Option<Place> {
    written.iter().find_map(|stream| Some(stream.transfer.as_ref()?.place.clone()))
}

fn kind(stream: &Written) -> Result<FlowKind, Fault> {
    let Some(transfer) = &stream.transfer else {
        return match &stream.reply {
            Some(reply) if REPLY_SIZES.contains(&reply.0) => Ok(FlowKind::Requests),
            Some(reply) => Err(reply.fault("a reply has from 24B to 1472B")),
            None => Ok(FlowKind::Datagrams),
        };
    };
    if let Some(size) = stream.size.as_ref().or(stream.reply.as_ref()) {
        return Err(size.fault("this is for datagrams, and a flow with `transfer` is TCP"));
    }
    let pattern = stream.spacing.as_ref().map(|it| &it.place);
    let pattern = pattern.or(stream.on_off.as_ref().map(|it| &it.place));
    if let Some(place) = pattern.filter(|_| stream.rate.is_none()) {
        let fault = place.fault("this is for transfers that repeat, and there is only one");
        return Err(fault.help("say how many begin, as in `rate: 2/s`"));
    }
    if **transfer == UNLIMITED {
        return match &stream.rate {
            Some(rate) => Err(rate.fault("an unlimited transfer goes as fast as TCP allows")),
            None => Ok(FlowKind::Transfers(None)),
        };
    }
    let size = transfer.parse::<ByteSize>();
    match size.map_err(|cause| transfer.fault(cause).help(format!("or write `{UNLIMITED}`")))? {
        ByteSize(0) => Err(transfer.fault("a transfer has at least one byte")),
        ByteSize(bytes) => Ok(FlowKind::Transfers(Some(bytes))),
    }
}

/// The interface that a flow leaves by, and the address that it goes to.
fn way(
    scenario: &Scenario,
    from: NodeId,
    to: Option<NodeId>,
    network: Option<NetworkId>,
    size: usize,
) -> Result<(InterfaceId, Ipv4Addr), Fault> {
    let end = to.unwrap_or(from);
    let named = match network {
        Some(network) => scenario
            .interface_on(end, network)
            .ok_or_else(|| not_on(&scenario.node(end).name, &scenario.networks[network.index()]))?,
        None => scenario.named_interface(end, &scenario.group_of(from).networks),
    };
    let own = scenario.named_interface(from, &[named.network]);
    let mtu = own.mtu.min(named.mtu);
    if size + HEADER_BYTES > mtu as usize {
        let fault = Fault::new(format!("a datagram of {size}B does not fit an MTU of {mtu}"));
        return Err(fault.help(format!("its headers take {HEADER_BYTES}B; set a smaller `size`")));
    }
    let broadcast = scenario.network_of(named.id).subnet.broadcast();
    Ok((own.id, if to.is_some() { named.address } else { broadcast }))
}

fn check_times(
    stream: &Written,
    [start, stop]: [Time; 2],
    scenario: &Scenario,
) -> Result<(), Fault> {
    let is_to_blame = |time: &&Located<Period>| !scenario.was_shortened(&time.place);
    let written_stop = stream.stop.as_ref().filter(is_to_blame);
    if stop <= start
        && let Some(time) = stream.start.as_ref().filter(is_to_blame).or(written_stop)
    {
        let fault = time.fault(format!("this would start at {start} and stop at {stop}"));
        return Err(fault.help("by default a flow starts after `warmup`, and it stops by `drain`"));
    }
    if let Some(time) = written_stop.filter(|time| Time::ZERO + time.0 > scenario.stop) {
        let end = Period(scenario.stop - Time::ZERO);
        let fault = time.fault(format!("this comes after the end of the run at {end}"));
        return Err(fault.help("set a longer `duration`, or leave `stop` out"));
    }
    Ok(())
}

/// A run that was cut short may end before a flow's first datagram, and so may a very slow flow.
pub(crate) fn warn_of_idle_flows(scenario: &Scenario) -> Option<String> {
    let idle = scenario.traffic.iter().filter(|flow| flow.stop <= flow.start).count();
    // A run with nothing to measure has a warning of its own.
    let is_measured = scenario.measured.from < scenario.measured.until;
    (idle > 0 && is_measured).then(|| {
        let all = scenario.traffic.len();
        format!("{idle} of {all} flows of `traffic` would stop before their first datagram")
    })
}

fn too_many(stream: &Located<Written>) -> Fault {
    stream.fault(format!("a scenario has at most {MAX_FLOWS} flows"))
}

fn can_have_traffic(node: &Node) -> bool {
    !node.attachment.is_foreign_device()
}

fn ends(
    stream: &Located<Written>,
    scenario: &Scenario,
    names: &Directory<'_>,
    seed: Seed,
) -> Result<Vec<(NodeId, Option<NodeId>)>, Fault> {
    match (&stream.from, &stream.to, &stream.pairs) {
        (Some(from), Some(to), None) => {
            let is_empty =
                |name: &&Located<String>| names.nodes(name).is_ok_and(|it| it.is_empty());
            if let Some(group) = [from, to].into_iter().find(is_empty) {
                let fault =
                    group.fault(format!("the group `{}` is declared without nodes", **group));
                return Err(fault.help("name the nodes that events add, one to a flow"));
            }
            let senders = names.nodes(from)?;
            let receivers = match names.nodes(to) {
                Err(_) if **to == "broadcast" => vec![None],
                found => found?.into_iter().map(Some).collect(),
            };
            if senders.len() * receivers.len() > MAX_FLOWS + senders.len() {
                return Err(too_many(stream));
            }
            let all = senders.iter().flat_map(|from| receivers.iter().map(|to| (*from, *to)));
            let all: Vec<_> = all.filter(|(from, to)| Some(*from) != *to).collect();
            if all.is_empty() {
                Err(to.fault("traffic needs two different nodes"))
            } else {
                Ok(all)
            }
        }
        (None, None, Some(pairs)) => {
            let network = stream.network.as_ref().map(|name| names.network(name)).transpose()?;
            let is_on = |node: &Node| {
                network.is_none_or(|network| scenario.interface_on(node.id, network).is_some())
            };
            let nodes: Vec<_> = scenario
                .nodes
                .iter()
                .filter(|node| can_have_traffic(node) && is_on(node))
                .collect();
            let most = (nodes.len() * nodes.len().saturating_sub(1)).min(MAX_FLOWS);
            if !(1..=most).contains(&pairs.value) {
                return Err(pairs.fault(format!("these nodes allow from 1 to {most} pairs")));
            }
            let pick = |draw| nodes[(seed.numbered(draw).0 % nodes.len() as u64) as usize].id;
            let drawn = (0..).map(|n| (pick(2 * n), pick(2 * n + 1)));
            let mut taken = BTreeSet::new();
            let fresh = drawn.filter(|(from, to)| from != to && taken.insert((*from, *to)));
            Ok(fresh.take(pairs.value).map(|(from, to)| (from, Some(to))).collect())
        }
        _ => Err(stream.fault("traffic takes either `from` and `to`, or `pairs`")),
    }
}
