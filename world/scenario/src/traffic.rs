//! Streams of plain UDP, which measure whatever routes the nodes' kernels have.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::time::Duration;

use emud_world::{BitRate, ByteSize, Fault, InterfaceId, NetworkId, NodeId, Period, Seed, Time};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::directory::Directory;
use crate::interface::not_on;
use crate::{Located, Node, Scenario};

const MAX_FLOWS: usize = 100_000;
/// A datagram holds its flow, its number and its time, and fits the MTU.
const SIZES: std::ops::RangeInclusive<u64> = 16..=1472;
/// Those of IPv4 and UDP.
const HEADER_BYTES: usize = 28;
const USUAL_SIZE: u64 = 512;
const USUAL_PER_SECOND: f64 = 10.0;

/// Datagrams of one size, at even intervals.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Flow {
    /// The sender.
    pub from: NodeId,
    /// The receiver, unless they are broadcast to the sender's neighbours.
    pub to: Option<NodeId>,
    /// The sender's interface that they leave by, unless a route says otherwise.
    pub interface: InterfaceId,
    /// The address that they are sent to.
    pub address: Ipv4Addr,
    /// The bytes of each, without headers.
    pub size: usize,
    /// The time from one to the next.
    pub interval: Duration,
    /// When the first is sent.
    pub start: Time,
    /// None is sent from then on.
    pub stop: Time,
}

/// A stream of plain UDP, or several alike.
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
    rate: Option<Located<String>>,
    /// The payload of each datagram. 512B by default.
    size: Option<Located<ByteSize>>,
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
        let size = match &stream.size {
            Some(size) if !SIZES.contains(&size.0) => {
                return Err(size.fault("a datagram has from 16B to 1472B"));
            }
            size => size.as_ref().map_or(USUAL_SIZE, |size| size.0) as usize,
        };
        let interval = interval(stream.rate.as_ref(), size)?;
        let time = |period: &Located<Period>| Time::ZERO + period.0;
        let start = stream.start.as_ref().map_or(scenario.measured.from, time);
        let stop = stream.stop.as_ref().map_or(Time::NEVER, time).min(scenario.measured.until);
        check_times(stream, [start, stop], scenario)?;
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
            // Senders that all began at once would keep on colliding.
            let phase = seed.named("phase").numbered(number).0 as f64 / u64::MAX as f64;
            let start = start + interval.mul_f64(phase);
            let way = way(scenario, from, to, network, size);
            let (interface, address) = way.map_err(|fault| stream.place.locate(fault))?;
            flows.push(Flow { from, to, interface, address, size, interval, start, stop });
        }
        if flows.len() > MAX_FLOWS {
            return Err(too_many(stream));
        }
    }
    Ok(flows)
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

fn interval(rate: Option<&Located<String>>, size: usize) -> Result<Duration, Fault> {
    let Some(rate) = rate else { return Ok(Duration::from_secs_f64(1.0 / USUAL_PER_SECOND)) };
    let count = rate.strip_suffix("/s").or(rate.strip_suffix("pps"));
    let per_second = match count.and_then(|count| count.trim().parse().ok()) {
        Some(count) => count,
        None => {
            let bits = rate
                .parse::<BitRate>()
                .map_err(|cause| rate.fault(cause).help("or count datagrams: `10/s`"))?;
            bits.0 as f64 / (8 * size) as f64
        }
    };
    match per_second {
        1e-6..=1e6 => Ok(Duration::from_secs_f64(1.0 / per_second)),
        _ => Err(rate.fault("a flow sends more than no datagrams, and at most a million a second")),
    }
}

fn ends(
    stream: &Located<Written>,
    scenario: &Scenario,
    names: &Directory<'_>,
    seed: Seed,
) -> Result<Vec<(NodeId, Option<NodeId>)>, Fault> {
    match (&stream.from, &stream.to, &stream.pairs) {
        (Some(from), Some(to), None) => {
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
