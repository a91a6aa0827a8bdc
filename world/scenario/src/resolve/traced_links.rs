//! The scenario's own `links: {trace: FILE}`, whose ids are the names of its nodes.

use std::time::Duration;

use emud_mobility::Link;
use emud_mobility::trace::Trace;
use emud_world::{Fault, NetworkId, NodeId};

use super::geography::Geography;
use super::members::{length, round, with_links};
use super::rounds::Loops;
use crate::{Located, Place, Setting};

pub(super) struct TracedLinks {
    trace: Trace,
    network: Option<Located<String>>,
    pub(super) place: Place,
}

impl TracedLinks {
    pub(super) fn read(written: &Setting, geography: &mut Geography<'_>) -> Result<Self, Fault> {
        let mut rest = written.clone();
        let network = rest.take("network").map(|name| name.decode()).transpose()?;
        let trace = with_links(geography.trace(&rest)?, written)?;
        Ok(Self { trace, network, place: written.place().clone() })
    }

    /// How long a run has to be for it.
    pub(super) fn length(&self) -> Duration {
        length(&self.trace)
    }

    pub(super) fn loops(&self) -> Loops {
        Loops { presence: None, links: round(&self.trace) }
    }

    /// `network` finds that of a link, from its ends and from any name that is given.
    pub(super) fn links(
        &self,
        network: impl Fn([NodeId; 2], Option<&Located<String>>) -> Result<NetworkId, Fault>,
        node: impl Fn(&Located<String>) -> Result<NodeId, Fault>,
    ) -> Result<Vec<Link>, Fault> {
        let names = self.trace.nodes.iter().map(|traced| traced.id.clone());
        let nodes = names.map(|value| node(&Located { value, place: self.place.clone() }));
        let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
        let link = |link: &Link| {
            let [from, to] = [link.from, link.to].map(|end| nodes[end.index()]);
            let network = network([from, to], self.network.as_ref());
            let network = network.map_err(|fault| self.place.locate(fault))?;
            Ok(Link { from, to, network, ..link.clone() })
        };
        self.trace.links.iter().map(link).collect()
    }
}
