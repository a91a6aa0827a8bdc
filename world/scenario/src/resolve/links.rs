//! A written list of links.

use std::collections::BTreeMap;

use emud_mobility::{Link, LinkEdit, Stay};
use emud_world::{Fault, NetworkId, NodeId, Time, composed};

use crate::document::movement::ListedLink;
use crate::{Located, Setting};

pub(super) fn find(name: &Located<String>, ids: &BTreeMap<&str, NodeId>) -> Result<NodeId, Fault> {
    let unknown =
        || name.fault(format!("there is no node `{}`", **name)).suggest(name, ids.keys().copied());
    ids.get(&*composed(name)).copied().ok_or_else(unknown)
}

/// `network` finds that of a link, from its ends and from any name that it gives.
pub(super) fn read(
    list: &Setting,
    network: impl Fn([NodeId; 2], Option<&Located<String>>) -> Result<NetworkId, Fault>,
    mut node: impl FnMut(&Located<String>) -> Result<NodeId, Fault>,
) -> Result<Vec<Link>, Fault> {
    let items = list.items().ok_or_else(|| {
        list.fault("this takes a list of links, such as `[[a, b], [b, c]]`")
            .help("for a file, write `links: {trace: FILE}`")
    })?;
    let link = |item: &Setting| {
        let written = match item.entries() {
            Some(_) => item.decode()?,
            None => ListedLink { between: Some(item.decode()?), ..ListedLink::default() },
        };
        let ListedLink { between, from, to, start, end, delay, jitter, loss, rate, .. } = written;
        let ([a, b], is_mutual) = match (between, from, to) {
            (Some(both), None, None) => (both, true),
            (None, Some(from), Some(to)) => ([from, to], false),
            _ => {
                return Err(item.fault("a link takes either `between: [A, B]`, or `from` and `to`"));
            }
        };
        let from = node(&a)?;
        let to = node(&b)?;
        let until = end.as_ref().map_or(Time::NEVER, |end| Time::ZERO + end.0);
        let stay = Stay { from: Time::ZERO + start.unwrap_or_default().0, until };
        match end.filter(|_| stay.until <= stay.from) {
            Some(end) => Err(end.fault("a link ends after it starts")),
            None if from == to => Err(b.fault("a link joins two different nodes")),
            None => Ok(Link {
                from,
                to,
                is_mutual,
                network: network([from, to], written.network.as_ref())
                    .map_err(|fault| item.place().locate(fault))?,
                stay,
                quality: LinkEdit { delay, jitter, loss, rate, signal: None }.shared(),
            }),
        }
    };
    items.iter().map(link).collect()
}
