//! Ports of the host's loopback that lead into nodes.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use emud_world::{Fault, NodeId, cite};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{Located, Scenario, Setting};

/// Each takes a socket of the host's.
const MAX_PORTS: usize = 10_000;

/// What a port is for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// TCP.
    #[default]
    Tcp,
    /// UDP.
    Udp,
}

/// A port of TCP or UDP.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    /// Its number.
    pub number: u16,
    /// Its protocol.
    pub transport: Transport,
}

/// One port of the host, and where it leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PublishedPort {
    /// Its number on the host, unless any that is free will do.
    pub host: Option<u16>,
    /// The node.
    pub node: NodeId,
    /// The port there.
    pub target: Port,
}

/// One item of `ports`.
#[derive(Debug, Clone)]
pub(super) struct Mapping {
    host: Option<RangeInclusive<u16>>,
    target: RangeInclusive<u16>,
    transport: Transport,
}

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub(crate) struct WrittenPorts(Setting);

/// A port of the host's loopback that leads to one of the node's.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Port")]
struct LongForm {
    /// The node's port, or a range.
    target: Setting,
    /// The host's port, or a range. By default, any that is free.
    published: Option<Setting>,
    /// `tcp` by default.
    protocol: Option<Transport>,
    /// It can only be 127.0.0.1.
    host_ip: Option<Located<String>>,
}

impl JsonSchema for WrittenPorts {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Ports".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let long = generator.subschema_for::<LongForm>();
        json_schema!({"type": "array", "items": {"anyOf": [{"type": ["string", "integer"]}, long]}})
    }
}

impl Port {
    pub(super) fn read(written: &Setting) -> Result<Self, Fault> {
        written.text().unwrap_or_default().parse().map_err(|fault| written.place().locate(fault))
    }
}

impl FromStr for Port {
    type Err = Fault;

    fn from_str(text: &str) -> Result<Self, Fault> {
        let (digits, transport) = split_transport(text)?;
        Ok(Self { number: number(digits)?, transport })
    }
}

impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.transport {
            Transport::Tcp => write!(f, "{}", self.number),
            Transport::Udp => write!(f, "{}/udp", self.number),
        }
    }
}

pub(super) fn read(WrittenPorts(written): &WrittenPorts) -> Result<Vec<Located<Mapping>>, Fault> {
    let no_list = || written.fault("`ports` takes a list, such as `[\"18080:80\"]`");
    let located = |item: &Setting| {
        let mapping = item.text().map_or_else(|| long_form(item), short_form);
        let value = mapping.map_err(|fault| item.place().locate(fault))?;
        Ok(Located { value, place: item.place().clone() })
    };
    written.items().ok_or_else(no_list)?.iter().map(located).collect()
}

/// `[[ADDRESS:]HOST:]NODE[/PROTOCOL]`
fn short_form(text: &str) -> Result<Mapping, Fault> {
    let (text, transport) = split_transport(text)?;
    let mut parts = text.rsplitn(3, ':');
    let target = range(parts.next().unwrap_or_default())?;
    let host = parts.next().map_or(Ok(None), host_range)?;
    parts.next().map_or(Ok(()), check_address)?;
    Ok(Mapping { host, target, transport })
}

fn long_form(item: &Setting) -> Result<Mapping, Fault> {
    let LongForm { target, published, protocol, host_ip } = item.decode()?;
    host_ip.map_or(Ok(()), |address| check_address(&address))?;
    Ok(Mapping {
        host: published.map_or(Ok(None), |it| host_range(it.text().unwrap_or("[]")))?,
        target: range(target.text().unwrap_or_default())?,
        transport: protocol.unwrap_or_default(),
    })
}

fn check_address(address: &str) -> Result<(), Fault> {
    if address == "127.0.0.1" {
        return Ok(());
    }
    let fault = Fault::new(format!("ports open on 127.0.0.1 only, and not on {}", cite(address)));
    Err(fault.help("to reach one from another machine, forward it with `ssh -L`"))
}

fn split_transport(text: &str) -> Result<(&str, Transport), Fault> {
    match text.split_once('/') {
        None => Ok((text, Transport::Tcp)),
        Some((ports, "tcp")) => Ok((ports, Transport::Tcp)),
        Some((ports, "udp")) => Ok((ports, Transport::Udp)),
        Some((_, other)) => Err(Fault::new(format!("{} is neither `tcp` nor `udp`", cite(other)))),
    }
}

fn number(text: &str) -> Result<u16, Fault> {
    match text.trim().parse() {
        Ok(number @ 1..) => Ok(number),
        _ => Err(Fault::new(format!("{} is not a port from 1 to 65535", cite(text)))),
    }
}

fn range(text: &str) -> Result<RangeInclusive<u16>, Fault> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let range = number(first)?..=number(last)?;
    if range.is_empty() {
        return Err(Fault::new(format!("the range {} ends before it begins", cite(text))));
    }
    Ok(range)
}

fn host_range(text: &str) -> Result<Option<RangeInclusive<u16>>, Fault> {
    if matches!(text, "" | "0") { Ok(None) } else { range(text).map(Some) }
}

impl Mapping {
    /// The nodes take the host's ports in turn, from the first one up.
    fn spread(&self, members: &[NodeId]) -> Result<Vec<PublishedPort>, Fault> {
        let needed = members.len() * self.target.len();
        if needed > MAX_PORTS {
            return Err(too_many());
        }
        let mut host = self.host.clone();
        if let Some(host) = &mut host {
            if host.len() == 1 {
                *host = *host.start()..=u16::MAX;
            }
            if host.len() < needed {
                let (first, last) = (host.start(), host.end());
                let cause = format!("this needs {needed} ports, more than {first}-{last} has");
                return Err(Fault::new(cause).help("each node takes ports of its own, in turn"));
            }
        }
        let mut ports = Vec::new();
        for &node in members {
            for number in self.target.clone() {
                let target = Port { number, transport: self.transport };
                let host = host.as_mut().and_then(Iterator::next);
                ports.push(PublishedPort { host, node, target });
            }
        }
        Ok(ports)
    }
}

fn too_many() -> Fault {
    Fault::new(format!("a scenario opens at most {MAX_PORTS} ports of the host"))
}

/// Gives each node its ports, and refuses one that is named twice.
pub(super) fn assign(Scenario { groups, nodes, .. }: &mut Scenario) -> Result<(), Fault> {
    let mut taken = BTreeMap::new();
    let mut count = 0;
    for group in groups {
        for Located { value: mapping, place } in &group.services.written_ports {
            let ports = mapping.spread(&group.members).map_err(|fault| place.locate(fault))?;
            count += ports.len();
            if count > MAX_PORTS {
                return Err(place.locate(too_many()));
            }
            for port in ports {
                if let Some(host) = port.host.map(|number| Port { number, ..port.target })
                    && let Some(PublishedPort { node, target, .. }) = taken.insert(host, port)
                {
                    let name = &nodes[node.index()].name;
                    let cause = format!("the host's port {host} leads to {name}:{target} already");
                    return Err(place.fault(cause));
                }
                group.services.ports.push(Located { value: port, place: place.clone() });
            }
        }
    }
    Ok(())
}
