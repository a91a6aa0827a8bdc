//! Which queueing disciplines an interface has.

use std::io;

use libc::{RTM_GETQDISC, TCA_KIND, TCA_OPTIONS};

use super::{Attributes, Body, Netlink, Request};

/// The size of `struct tcmsg`.
const HEADER_BYTES: usize = 20;
const ROOT: u32 = u32::MAX;
/// These hold no frames on their way out.
const NO_QUEUES: [&str; 4] = ["noqueue", "noop", "clsact", "ingress"];
/// These hold frames back by a clock.
const SHAPERS: [&str; 9] = ["tbf", "htb", "hfsc", "cbq", "cbs", "netem", "taprio", "etf", "plug"];

pub(crate) struct Qdisc {
    pub(crate) kind: String,
    pub(crate) is_root: bool,
    pub(crate) limits_rate: bool,
}

impl Qdisc {
    fn read(body: &[u8]) -> Option<Self> {
        const CAKE_BANDWIDTH: u16 = 2;
        const FQ_MAXRATE: u16 = 7;
        let attributes = Attributes::after(HEADER_BYTES, body);
        let kind = attributes.text(TCA_KIND).filter(|kind| !NO_QUEUES.contains(&&**kind))?;
        let options = attributes.inside(TCA_OPTIONS);
        let limits_rate = match &*kind {
            "cake" => options.array(CAKE_BANDWIDTH).is_some_and(|rate| rate != [0; 8]),
            "fq" => options.u32(FQ_MAXRATE).is_some_and(|rate| rate != u32::MAX),
            kind => SHAPERS.contains(&kind),
        };
        Some(Self { kind, is_root: Attributes(body).word(3)? == ROOT, limits_rate })
    }
}

impl Netlink {
    /// Those that frames pass on their way out of an interface, from the root down.
    pub(crate) fn qdiscs(&self, index: u32) -> io::Result<Vec<Qdisc>> {
        let all = self.ask(&Request::dump(RTM_GETQDISC, Body::words(&[0; 5])))?;
        let own = all.iter().filter(|body| Attributes(body).word(1) == Some(index));
        Ok(own.filter_map(|body| Qdisc::read(body)).collect())
    }
}
