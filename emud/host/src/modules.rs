//! The parts of the kernel that some hosts lack.

use serde::{Deserialize, Serialize};

use crate::HostError;
use crate::netlink::{Netlink, Request};

/// A part of the kernel's traffic control.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum KernelModule {
    /// Delay, loss and rate.
    Netem,
    /// Several queues on one interface.
    Classes,
    /// Somewhere to attach filters.
    Hooks,
    /// Filters that match addresses.
    Rules,
    /// Copying a frame to another interface.
    Mirrors,
    /// Choosing a copy's queue.
    Marks,
    /// Ending a frame's journey.
    Verdicts,
    /// Filters that are programs, with which cards drop frames.
    Gates,
}

impl KernelModule {
    /// All that the `netem` backend needs.
    pub const NETEM: [Self; 7] = [
        Self::Netem,
        Self::Classes,
        Self::Hooks,
        Self::Rules,
        Self::Mirrors,
        Self::Marks,
        Self::Verdicts,
    ];

    /// The module's name, and what a run does with it.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Netem => {
                ("sch_netem", "gives links their delay and loss, and senders their rate")
            }
            Self::Classes => ("sch_htb", "holds a receiver's links"),
            Self::Hooks => ("sch_ingress", "lets filters see arriving frames"),
            Self::Rules => ("cls_u32", "holds a sender's links"),
            Self::Mirrors => ("act_mirred", "copies a frame to its receivers"),
            Self::Marks => ("act_skbedit", "steers a copy to its link"),
            Self::Verdicts => ("act_gact", "discards frames that are for others"),
            Self::Gates => ("cls_bpf", "keeps a card from hearing nodes out of range"),
        }
    }
}

/// Makes each need's requests, and says what is lacking.
pub(crate) fn probe_each(
    netlink: &Netlink,
    steps: impl IntoIterator<Item = (KernelModule, Vec<Request>)>,
) -> Vec<(KernelModule, Option<HostError>)> {
    let explain = |need: KernelModule, error: std::io::Error| {
        let (module, _) = need.describe();
        let cause = match error.raw_os_error() {
            Some(libc::ENOENT | libc::EOPNOTSUPP) => format!("the kernel lacks {module}"),
            _ => format!("the kernel refuses {module}: {error}"),
        };
        HostError::new(cause, load(module))
    };
    let attempt = |(need, requests): (KernelModule, Vec<Request>)| {
        let outcome = requests.iter().try_for_each(|request| netlink.execute(request));
        (need, outcome.err().map(|error| explain(need, error)))
    };
    steps.into_iter().map(attempt).collect()
}

/// The remedy for a missing module.
pub(crate) fn load(module: &str) -> String {
    format!(
        "run `sudo modprobe {module}`; if that finds nothing, install the kernel's extra modules \
         (`linux-modules-extra-$(uname -r)` or `kernel-modules-extra`)"
    )
}
