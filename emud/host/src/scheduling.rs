//! Who goes first when the relay and the nodes want the same processor.
//!
//! All of it is advice: if the kernel refuses, the run's own measurements show what that cost.

use nix::unistd::Pid;

/// The shortest slice that Linux grants. From 6.12, a waking thread with a shorter slice than the
/// running one takes the processor at once.
const SHORT_SLICE_NANOS: u64 = 100_000;
/// How far ahead of the controller the relay goes, where the user has the right to ask.
const RELAY_NICENESS: i32 = -20;
/// How far behind it the nodes go.
const NODES_NICENESS: i32 = 10;
/// More nodes than this can outweigh the relay between them, however nice each is.
const MANY_NODES: usize = 64;
const THIS_THREAD: Pid = Pid::from_raw(0);

/// Returns whether the kernel agreed.
fn schedule(thread: Pid, policy: libc::c_int, nicer_by: i32, slice_nanos: u64) -> bool {
    // SAFETY: it takes and returns plain numbers.
    let nice = unsafe { libc::getpriority(libc::PRIO_PROCESS, thread.as_raw() as _) };
    let attributes = libc::sched_attr {
        size: size_of::<libc::sched_attr>() as u32,
        sched_policy: policy as u32,
        sched_flags: 0,
        sched_nice: (nice + nicer_by).clamp(-20, 19),
        sched_priority: (policy == libc::SCHED_FIFO).into(),
        sched_runtime: slice_nanos,
        sched_deadline: 0,
        sched_period: 0,
    };
    // SAFETY: the kernel only reads `attributes`, which says how large it is.
    unsafe {
        libc::syscall(libc::SYS_sched_setattr, thread.as_raw(), &raw const attributes, 0) == 0
    }
}

/// Has the calling thread woken as close as possible to the times it asks for.
///
/// It takes no real-time policy, since the kernel throttles a busy thread that has one.
pub fn raise_priority() {
    _ = nix::sys::prctl::set_timerslack(1);
    if !schedule(THIS_THREAD, libc::SCHED_OTHER, RELAY_NICENESS, SHORT_SLICE_NANOS) {
        schedule(THIS_THREAD, libc::SCHED_OTHER, 0, SHORT_SLICE_NANOS);
    }
}

/// Has the calling thread run before any program, for as long as it likes. That is safe only where
/// computing takes no time.
pub fn go_first() {
    schedule(THIS_THREAD, libc::SCHED_FIFO, 0, 0);
}

/// Keeps the calling thread from pushing the relay aside.
pub fn lower_own_priority() {
    schedule(THIS_THREAD, libc::SCHED_BATCH, NODES_NICENESS, 0);
}

/// Puts a process, and what it starts, behind the relay in a run of that many `nodes`.
///
/// Otherwise the node that the relay has just woken would take its processor, in the middle of
/// handing out a frame's receptions. In a crowd, a processor that runs nodes is made to count as idle,
/// so that the relay goes straight there when another program takes its own. The price is that
/// those nodes get little time on a busy host.
pub(crate) fn lower_priority(process: Pid, nodes: usize) {
    let policy = if nodes > MANY_NODES { libc::SCHED_IDLE } else { libc::SCHED_BATCH };
    schedule(process, policy, NODES_NICENESS, 0);
}
