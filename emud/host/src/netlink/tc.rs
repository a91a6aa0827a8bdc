//! Traffic control's queues and classes.
//!
//! `netlink-packet-route` has no types for netem or HTB. The numbers and layouts are those of
//! `linux/pkt_sched.h`.

use std::io;
use std::time::Duration;

use libc::{RTM_GETQDISC, RTM_NEWQDISC, RTM_NEWTCLASS, TCA_KIND, TCA_OPTIONS, TCA_STATS2};

use super::{Attributes, Body, CREATE_OR_REPLACE, Netlink, Request};

/// The size of `struct tcmsg`.
const HEADER_BYTES: usize = 20;
const ROOT: u32 = u32::MAX;
/// The handle of a root queue.
const TOP: u32 = 1 << 16;
/// The handle of a switch's port, which is the root above that.
const PORT: u32 = 0xfffe << 16;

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
    pub(crate) bursts: Option<GilbertElliott>,
    pub(crate) seed: u64,
}

/// A chain of two states, which loses every frame in one and none in the other.
#[derive(Clone, Copy)]
pub(crate) struct GilbertElliott {
    /// The chances that a run of losses begins at a frame, and that it ends.
    pub(crate) chances: [f64; 2],
    /// Whether the first frame is lost.
    pub(crate) starts_losing: bool,
}

impl GilbertElliott {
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

/// The handle of the queue that holds an interface's classes.
#[derive(Clone, Copy)]
pub(crate) struct Classes(pub(super) u32);

impl Classes {
    pub(crate) const USUAL: Self = Self(TOP);
    /// Beneath a root [`netem`], which keeps the handle that programs know it by.
    pub(crate) const BENEATH: Self = Self(0xfffd << 16);

    pub(super) fn handle_of(self, class: u16) -> u32 {
        self.0 | u32::from(class)
    }
}

fn message(kind: u16, index: u32, handle: u32, parent: u32, name: &str) -> Request {
    let body = Body::words(&[0, index, handle, parent, 0]).text(TCA_KIND, name);
    Request { kind, flags: CREATE_OR_REPLACE, body }
}

fn with_options(request: Request, options: Body) -> Request {
    Request { body: request.body.bytes(TCA_OPTIONS, &options.0), ..request }
}

/// Gives an interface its hooks for filters.
pub(crate) fn hooks(index: u32) -> Request {
    message(RTM_NEWQDISC, index, 0xffff_0000, 0xffff_fff1, "clsact")
}

/// Gives an interface a root queue that holds classes, and drops a frame that names none.
pub(crate) fn classful_root(index: u32) -> Request {
    classful(index, Classes::USUAL, ROOT, 0)
}

/// The same beneath the interface's [`port`].
pub(crate) fn classes_behind_port(index: u32) -> Request {
    classful(index, Classes::USUAL, PORT | 1, 0)
}

/// The same beneath its root [`netem`]. Frames that name no class pass, as all do until it has rules.
pub(crate) fn classes_beneath_netem(index: u32) -> Request {
    classful(index, Classes::BENEATH, TOP | 1, u32::from(u16::MAX))
}

fn classful(
    index: u32,
    Classes(handle): Classes,
    parent: u32,
    unclassified_frames: u32,
) -> Request {
    const INIT: u16 = 2;
    const DIRECT_QUEUE_LENGTH: u16 = 5;
    const VERSION: u32 = 3;
    let options = Body::default().bytes(INIT, &Body::words(&[VERSION, 10, 0, 0, 0]).0);
    let request = message(RTM_NEWQDISC, index, handle, parent, "htb");
    with_options(request, options.u32(DIRECT_QUEUE_LENGTH, unclassified_frames))
}

pub(crate) fn no_root(index: u32) -> Request {
    Request { kind: libc::RTM_DELQDISC, flags: 0, body: Body::words(&[0, index, 0, ROOT, 0]) }
}

/// What an HTB class may send.
#[derive(Clone, Copy)]
struct Allowance {
    bytes_per_second: u32,
    burst: Duration,
}

impl Allowance {
    /// 34 Gbit/s, with a second's burst.
    const ANY: Self = Self { bytes_per_second: u32::MAX, burst: Duration::from_secs(1) };
    const LEAST: Self = Self { bytes_per_second: 1, burst: Duration::ZERO };
}

/// Adds a class that holds nothing up.
pub(crate) fn class(index: u32, classes: Classes, class: u16) -> Request {
    htb_class(index, classes.handle_of(class), classes.0, [Allowance::ANY; 2], 0)
}

/// Makes or changes a class whose rate the classes within it share.
pub(crate) fn shared_class(index: u32, class: u16, bytes_per_second: u64) -> Request {
    /// One class that keeps to the rate by itself is then never held up.
    const TWO_FRAMES: f64 = 2.0 * 1514.0;
    let burst = Duration::from_secs_f64((TWO_FRAMES / bytes_per_second as f64).clamp(0.001, 60.0));
    let bytes_per_second = u32::try_from(bytes_per_second).unwrap_or(u32::MAX);
    htb_class(
        index,
        Classes::USUAL.handle_of(class),
        TOP,
        [Allowance { bytes_per_second, burst }; 2],
        0,
    )
}

/// Adds a class within a [`shared_class`]. That with the lowest `rank` sends first.
pub(crate) fn sharing_class(index: u32, class: u16, within: u16, rank: u32) -> Request {
    let [handle, parent] = [class, within].map(|class| Classes::USUAL.handle_of(class));
    htb_class(index, handle, parent, [Allowance::LEAST, Allowance::ANY], rank)
}

/// With what it may send by itself, and what with its parent's leave.
fn htb_class(index: u32, handle: u32, parent: u32, limits: [Allowance; 2], rank: u32) -> Request {
    const PARAMETERS: u16 = 1;
    const QUANTUM: u32 = 1514;
    let ethernet = u32::from_ne_bytes([0, 1, 0, 0]);
    let rates = limits.map(|limit| [ethernet, 0, limit.bytes_per_second]);
    let ticks = limits.map(|limit| (limit.burst.as_nanos() >> 6) as u32);
    let fields = [rates.as_flattened(), &ticks, &[QUANTUM, 0, rank]].concat();
    let request = message(RTM_NEWTCLASS, index, handle, parent, "htb");
    with_options(request, Body::default().bytes(PARAMETERS, &Body::words(&fields).0))
}

/// Makes or changes the netem queue of the interface itself.
pub(crate) fn netem(index: u32, netem: &Netem) -> Request {
    netem_at(index, TOP, ROOT, netem)
}

/// The same of one of its classes.
pub(crate) fn class_netem(index: u32, classes: Classes, class: u16, netem: &Netem) -> Request {
    netem_at(index, (u32::from(class) + 1) << 16, classes.handle_of(class), netem)
}

/// Makes or changes a root netem queue that frames pass before they come to their classes.
pub(crate) fn port(index: u32, netem: &Netem) -> Request {
    netem_at(index, PORT, ROOT, netem)
}

fn netem_at(index: u32, handle: u32, parent: u32, netem: &Netem) -> Request {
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
    if let Some(model) = netem.bursts.map(GilbertElliott::encode) {
        options = options.bytes(LOSS_MODEL, &Body::default().bytes(GILBERT_ELLIOTT, &model.0).0);
    }
    with_options(message(RTM_NEWQDISC, index, handle, parent, "netem"), options)
}

/// What one netem queue has dropped.
pub(crate) struct NetemDrops {
    /// Its interface.
    pub(crate) index: u32,
    /// A root counts what the queues beneath it drop as well. In the hub, it is a port.
    pub(crate) is_root: bool,
    pub(crate) drops: u64,
}

impl Netlink {
    /// Those of each netem queue of the namespace.
    pub(crate) fn netem_drops(&self) -> io::Result<Vec<NetemDrops>> {
        const QUEUE_STATISTICS: u16 = 3;
        let queues = self.query(&Request::dump(RTM_GETQDISC, Body::words(&[0; 5])))?;
        let drops = |queue: &Vec<u8>| {
            let attributes = Attributes::after(HEADER_BYTES, queue);
            attributes.text(TCA_KIND).filter(|kind| kind == "netem")?;
            let drops = attributes.inside(TCA_STATS2).inside(QUEUE_STATISTICS).word(2)?;
            let is_root = Attributes(queue).word(3)? == ROOT;
            Some(NetemDrops { index: Attributes(queue).word(1)?, is_root, drops: drops.into() })
        };
        Ok(queues.iter().filter_map(drops).collect())
    }
}
