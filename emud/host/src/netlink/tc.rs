//! Traffic control: queues, classes, filters and actions.
//!
//! The numbers and layouts are those of `linux/pkt_sched.h`, `linux/pkt_cls.h` and `linux/tc_act/`.

use std::io;
use std::time::Duration;

use libc::{RTM_DELTFILTER, RTM_GETQDISC, RTM_NEWQDISC, RTM_NEWTCLASS, RTM_NEWTFILTER};
use libc::{TCA_KIND, TCA_OPTIONS, TCA_STATS2};
use netlink_packet_core::{NLM_F_CREATE, NLM_F_REPLACE};

use super::{Attributes, Body, Netlink, Request};

/// The size of `struct tcmsg`.
const HEADER_BYTES: usize = 20;
const ROOT: u32 = u32::MAX;
/// The handle of a root queue.
const TOP: u32 = 1 << 16;
/// `u32` calls the first table of an interface this.
const FIRST_TABLE: u32 = 0x800 << 20;
/// A `u32` table numbers its rules from 1 to this, and tries them in that order.
pub(crate) const LAST_RULE: u16 = 0xfff;

/// Where filters are attached.
#[derive(Clone, Copy)]
pub(crate) enum Hook {
    Ingress = 0xfff2,
    Egress = 0xfff3,
}

/// What becomes of a frame after an action: `TC_ACT_*`.
#[derive(Clone, Copy)]
pub(crate) enum Verdict {
    NextRule = -1,
    Pass = 0,
    NextAction = 3,
    /// It ends here, and is not counted as dropped.
    Consume = 4,
}

#[derive(Clone, Copy)]
pub(crate) enum Action {
    Decide(Verdict),
    /// Marks the frame for a class of whichever interface it is copied to.
    Classify(u16),
    /// Sends a copy out of this interface, and goes on to the next rule.
    Mirror(u32),
    /// Sends the frame itself out of this interface.
    Redirect(u32),
}

/// The settings of a netem queue.
#[derive(Default)]
pub(crate) struct Netem {
    pub(crate) limit: u32,
    /// Zero is no limit.
    pub(crate) bytes_per_second: u64,
    pub(crate) delay: Duration,
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    /// In place of that, losses that come in runs.
    pub(crate) bursts: Option<Gilbert>,
    pub(crate) seed: u64,
}

/// A chain of two states, which loses every frame in one and none in the other.
#[derive(Clone, Copy)]
pub(crate) struct Gilbert {
    /// The chances that a run of losses begins at a frame, and that it ends.
    pub(crate) chances: [f64; 2],
    /// Whether the first frame is lost.
    pub(crate) starts_losing: bool,
}

impl Gilbert {
    /// As `struct tc_netem_gemodel`. The kernel always starts in the state that it calls good, but
    /// takes each state's loss as a parameter, so the states can swap roles.
    fn encode(self) -> Body {
        let [begin, end] = self.chances.map(chance);
        if self.starts_losing {
            Body::words(&[end, begin, u32::MAX, u32::MAX])
        } else {
            Body::words(&[begin, end, 0, 0])
        }
    }
}

fn chance(share: f64) -> u32 {
    (share * f64::from(u32::MAX)).round() as u32
}

/// Without a table, netem takes 32 random bits modulo twice the jitter in nanoseconds, which
/// favours the short delays. Up to this jitter, that moves no quantile by more than 0.06%.
const MOST_JITTER_WITHOUT_TABLE: Duration = Duration::from_millis(5);

/// A table of delays that are spread evenly from minus to plus the jitter.
fn uniform_distribution() -> Vec<u8> {
    /// `NETEM_DIST_SCALE`: the entry that stands for the whole jitter.
    const SCALE: i16 = 8192;
    /// It gives 1,024 entries, few enough for a batch of requests to fit a socket's buffer.
    const STEP: i16 = 16;
    (STEP / 2 - SCALE..SCALE).step_by(STEP as usize).flat_map(i16::to_ne_bytes).collect()
}

fn message(kind: u16, [index, handle, parent, info]: [u32; 4], name: &str) -> Request {
    let body = Body::words(&[0, index, handle, parent, info]).text(TCA_KIND, name);
    Request { kind, flags: NLM_F_CREATE | NLM_F_REPLACE, body }
}

fn with_options(request: Request, options: Body) -> Request {
    Request { body: request.body.bytes(TCA_OPTIONS, &options.0), ..request }
}

/// Gives an interface its hooks for filters.
pub(crate) fn hooks(index: u32) -> Request {
    message(RTM_NEWQDISC, [index, 0xffff_0000, 0xffff_fff1, 0], "clsact")
}

/// Gives an interface a root queue that holds classes, and drops a frame that names none.
pub(crate) fn classful_root(index: u32) -> Request {
    const INIT: u16 = 2;
    const DIRECT_QUEUE_LENGTH: u16 = 5;
    const VERSION: u32 = 3;
    let options = Body::default().bytes(INIT, &Body::words(&[VERSION, 10, 0, 0, 0]).0);
    let request = message(RTM_NEWQDISC, [index, TOP, ROOT, 0], "htb");
    with_options(request, options.u32(DIRECT_QUEUE_LENGTH, 0))
}

pub(crate) fn no_root(index: u32) -> Request {
    Request { kind: libc::RTM_DELQDISC, flags: 0, body: Body::words(&[0, index, 0, ROOT, 0]) }
}

/// Adds a class that holds nothing up: it allows 34 Gbit/s, with a second's burst.
pub(crate) fn class(index: u32, class: u16) -> Request {
    const PARAMETERS: u16 = 1;
    const SECOND_IN_TICKS: u32 = 1_000_000_000 >> 6;
    const QUANTUM: u32 = 1514;
    let ethernet = u32::from_ne_bytes([0, 1, 0, 0]);
    let rate = [ethernet, 0, u32::MAX];
    let fields = [&rate[..], &rate, &[SECOND_IN_TICKS, SECOND_IN_TICKS, QUANTUM, 0, 0]].concat();
    let request = message(RTM_NEWTCLASS, [index, TOP | u32::from(class), TOP, 0], "htb");
    with_options(request, Body::default().bytes(PARAMETERS, &Body::words(&fields).0))
}

/// Makes or changes the netem queue of a class, or else of the interface itself.
pub(crate) fn netem(index: u32, class: Option<u16>, netem: &Netem) -> Request {
    const DELAY_DISTRIBUTION: u16 = 2;
    const LOSS_MODEL: u16 = 5;
    const GILBERT_ELLIOTT: u16 = 2;
    const RATE: u16 = 6;
    const RATE_64: u16 = 8;
    const LATENCY_64: u16 = 10;
    const JITTER_64: u16 = 11;
    /// Kernels before 6.6 ignore it.
    const SEED: u16 = 14;
    let rate = u32::try_from(netem.bytes_per_second).unwrap_or(u32::MAX);
    let mut options = Body::words(&[0, netem.limit, chance(netem.loss), 0, 0, 0])
        .bytes(RATE, &Body::words(&[rate, 0, 0, 0]).0)
        .u64(RATE_64, netem.bytes_per_second)
        .u64(LATENCY_64, netem.delay.as_nanos() as u64)
        .u64(JITTER_64, netem.jitter.as_nanos() as u64)
        .u64(SEED, netem.seed);
    // A queue keeps its table through later changes, and the table suits any jitter.
    if netem.jitter > MOST_JITTER_WITHOUT_TABLE {
        options = options.bytes(DELAY_DISTRIBUTION, &uniform_distribution());
    }
    if let Some(model) = netem.bursts.map(Gilbert::encode) {
        options = options.bytes(LOSS_MODEL, &Body::default().bytes(GILBERT_ELLIOTT, &model.0).0);
    }
    let (handle, parent) =
        class.map(u32::from).map_or((TOP, ROOT), |class| ((class + 1) << 16, TOP | class));
    with_options(message(RTM_NEWQDISC, [index, handle, parent, 0], "netem"), options)
}

fn filter(kind: u16, index: u32, hook: Hook, handle: u32, name: &str) -> Request {
    let every_protocol = u32::from((libc::ETH_P_ALL as u16).to_be());
    message(kind, [index, handle, 0xffff_0000 | hook as u32, 1 << 16 | every_protocol], name)
}

impl Action {
    fn encode(self) -> Body {
        const KIND: u16 = 1;
        const OPTIONS: u16 = 2;
        const PARAMETERS: u16 = 2;
        const PRIORITY: u16 = 3;
        let parameters = |verdict: Verdict, own: &[u32]| {
            let fields = [&[0, 0, verdict as u32, 0, 0], own].concat();
            Body::default().bytes(PARAMETERS, &Body::words(&fields).0)
        };
        let (name, options) = match self {
            Self::Decide(verdict) => ("gact", parameters(verdict, &[])),
            Self::Classify(class) => {
                let class = TOP | u32::from(class);
                ("skbedit", parameters(Verdict::NextAction, &[]).u32(PRIORITY, class))
            }
            Self::Redirect(index) => ("mirred", parameters(Verdict::Consume, &[1, index])),
            Self::Mirror(index) => ("mirred", parameters(Verdict::NextRule, &[2, index])),
        };
        Body::default().text(KIND, name).nest(OPTIONS, options)
    }
}

/// Which frames a rule is for.
#[derive(Clone, Copy)]
pub(crate) enum Frames<'a> {
    All,
    /// Those whose destination address starts so.
    To(&'a [u8]),
    OfType(u16),
}

/// Sets a rule, in one step even if it replaces another. Without actions, its frames pass.
///
/// An interface's first rule must be on its ingress.
pub(crate) fn rule(
    index: u32,
    hook: Hook,
    number: u16,
    frames: Frames<'_>,
    actions: &[Action],
) -> Request {
    const SELECTOR: u16 = 5;
    const ACTIONS: u16 = 7;
    const TERMINAL: u8 = 1;
    // Keys are aligned words counted back from the end of the Ethernet header, which has 14 bytes.
    let (start, pattern) = match frames {
        Frames::All => (0, Vec::new()),
        Frames::To(prefix) => (2, prefix.into()),
        Frames::OfType(kind) => (14, kind.to_be_bytes().into()),
    };
    let (mut mask, mut value) = ([0; 16], [0; 16]);
    mask[start..start + pattern.len()].fill(0xff);
    value[start..start + pattern.len()].copy_from_slice(&pattern);
    let mut selector = [&[TERMINAL][..], &[0; 15]].concat();
    for at in [0, 4, 8, 12].into_iter().filter(|at| mask[*at..at + 4] != [0; 4]) {
        let offset = (at as i32 - 16).to_ne_bytes();
        selector.extend([&mask[at..at + 4], &value[at..at + 4], &offset, &[0; 4]].concat());
        selector[2] += 1;
    }
    let mut options = Body::default().bytes(SELECTOR, &selector);
    if !actions.is_empty() {
        let numbered = (1..).zip(actions);
        let list =
            numbered.fold(Body::default(), |list, (at, action)| list.nest(at, action.encode()));
        options = options.nest(ACTIONS, list);
    }
    // Only ingress rules are ever looked up again. The kernel numbers the egress table itself.
    let table = if matches!(hook, Hook::Ingress) { FIRST_TABLE } else { 0 };
    with_options(filter(RTM_NEWTFILTER, index, hook, table | u32::from(number), "u32"), options)
}

/// Removes an ingress rule.
pub(crate) fn no_rule(index: u32, number: u16) -> Request {
    let handle = FIRST_TABLE | u32::from(number);
    Request { flags: 0, ..filter(RTM_DELTFILTER, index, Hook::Ingress, handle, "u32") }
}

/// Sets, in one step, the classic BPF program whose result is the [`Verdict`] on arriving frames.
pub(crate) fn ingress_program(index: u32, program: &[libc::sock_filter]) -> Request {
    const LENGTH: u16 = 4;
    const INSTRUCTIONS: u16 = 5;
    const FLAGS: u16 = 8;
    const GIVES_VERDICT: u32 = 1;
    let encode = |step: &libc::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    let options = Body::default()
        .bytes(LENGTH, &(program.len() as u16).to_ne_bytes())
        .bytes(INSTRUCTIONS, &program.iter().flat_map(encode).collect::<Vec<_>>())
        .u32(FLAGS, GIVES_VERDICT);
    with_options(filter(RTM_NEWTFILTER, index, Hook::Ingress, 1, "bpf"), options)
}

impl Netlink {
    /// For each netem queue of the namespace, its interface and how many frames it has dropped.
    pub(crate) fn netem_drops(&self) -> io::Result<Vec<(u32, u64)>> {
        const QUEUE_STATISTICS: u16 = 3;
        let queues = self.ask(&Request::dump(RTM_GETQDISC, Body::words(&[0; 5])))?;
        let drops = |queue: &Vec<u8>| {
            let attributes = Attributes::after(HEADER_BYTES, queue);
            attributes.text(TCA_KIND).filter(|kind| kind == "netem")?;
            let drops = attributes.inside(TCA_STATS2).inside(QUEUE_STATISTICS).word(2)?;
            Some((Attributes(queue).word(1)?, drops.into()))
        };
        Ok(queues.iter().filter_map(drops).collect())
    }
}
