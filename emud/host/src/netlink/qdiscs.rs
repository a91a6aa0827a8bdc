//! Which queueing disciplines an interface has.

use std::io;

use libc::{RTM_GETQDISC, RTM_GETTCLASS, TCA_KIND, TCA_OPTIONS};

use super::{Attributes, Body, Netlink, Request};

/// The size of `struct tcmsg`.
const HEADER_BYTES: usize = 20;
const ROOT: u32 = u32::MAX;
/// These hold no frames on their way out.
const NO_QUEUES: [&str; 4] = ["noqueue", "noop", "clsact", "ingress"];
/// These hold frames back by a clock, in ways that no one rate sums up.
const TIMED: [&str; 7] = ["hfsc", "cbq", "cbs", "netem", "taprio", "etf", "plug"];

pub(crate) struct Qdisc {
    pub(crate) kind: String,
    pub(crate) is_root: bool,
    /// The bytes a second past which it holds some frames back, if it ever does.
    pub(crate) limit: Option<u64>,
}

/// The limit in a qdisc's or a class's options. The numbers are those of `linux/pkt_sched.h`.
fn limit(kind: &str, options: Attributes<'_>) -> Option<u64> {
    const PARAMETERS: u16 = 1;
    const TBF_RATE_WORD: usize = 2;
    const HTB_CEILING_WORD: usize = 5;
    const CAKE_BANDWIDTH: u16 = 2;
    const FQ_MAXRATE: u16 = 7;
    match kind {
        "tbf" => options.inside(PARAMETERS).word(TBF_RATE_WORD).map(u64::from),
        "htb" => options.inside(PARAMETERS).word(HTB_CEILING_WORD).map(u64::from),
        "cake" => options.array(CAKE_BANDWIDTH).map(u64::from_ne_bytes).filter(|rate| *rate > 0),
        "fq" => options.u32(FQ_MAXRATE).filter(|rate| *rate != u32::MAX).map(u64::from),
        kind => TIMED.contains(&kind).then_some(0),
    }
}

impl Qdisc {
    fn read(body: &[u8]) -> Option<Self> {
        let attributes = Attributes::after(HEADER_BYTES, body);
        let kind = attributes.text(TCA_KIND).filter(|kind| !NO_QUEUES.contains(&&**kind))?;
        let limit = limit(&kind, attributes.inside(TCA_OPTIONS));
        Some(Self { kind, is_root: Attributes(body).word(3)? == ROOT, limit })
    }
}

impl Netlink {
    /// Those that frames pass on their way out of an interface, from the root down.
    pub(crate) fn qdiscs(&self, index: u32) -> io::Result<Vec<Qdisc>> {
        let dump = |kind| {
            let all = self.query(&Request::dump(kind, Body::words(&[0, index, 0, 0, 0])))?;
            let own = all.iter().filter(|body| Attributes(body).word(1) == Some(index));
            io::Result::Ok(Vec::from_iter(own.filter_map(|body| Qdisc::read(body))))
        };
        let mut qdiscs = dump(RTM_GETQDISC)?;
        // Its rates are in its classes.
        for htb in qdiscs.iter_mut().filter(|qdisc| qdisc.kind == "htb") {
            let classes = dump(RTM_GETTCLASS)?.into_iter().filter(|class| class.kind == "htb");
            htb.limit = classes.filter_map(|class| class.limit).min();
        }
        Ok(qdiscs)
    }
}
