//! What work costs, and whose account it goes to.

use std::time::Duration;

use emud_query::Meter;

/// Reading a message, in the unit of computing cost: one row scanned or one conjunct tested.
pub(crate) const READ: u64 = 10;
/// Writing and sending one.
pub(crate) const SEND: u64 = 20;
/// A timer that comes due.
pub(crate) const TIMER: u64 = 2;
/// One combination of rows tried in a join.
const COMBINE: u64 = 2;

pub(crate) fn of_evaluation(meter: &Meter<'_>) -> u64 {
    meter.scanned + meter.tested + COMBINE * meter.joined
}

/// How long a job of this cost takes in virtual time: about what it does on one core of a server.
pub(crate) fn duration(cost: u64) -> Duration {
    Duration::from_nanos(cost.saturating_mul(20))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Account {
    /// Pursuing the node's implicit queries and asks.
    Own,
    /// Reading calls, bidding and serving.
    Others,
    /// What a node does whatever its profile and willingness: solicits, gossip, explicit queries.
    Background,
}

/// The names of one account's counters, which are also its metrics' names less `cqp.`.
pub(crate) struct Ledger {
    pub(crate) computing: &'static str,
    pub(crate) packets_sent: &'static str,
    pub(crate) bytes_sent: &'static str,
    pub(crate) packets_received: &'static str,
    pub(crate) bytes_received: &'static str,
}

impl Account {
    pub(crate) const ALL: [Self; 3] = [Self::Own, Self::Others, Self::Background];

    pub(crate) fn ledger(self) -> &'static Ledger {
        macro_rules! ledger {
            ($account:literal) => {
                &Ledger {
                    computing: concat!("cost.", $account, ".computing"),
                    packets_sent: concat!("cost.", $account, ".packets_sent"),
                    bytes_sent: concat!("cost.", $account, ".bytes_sent"),
                    packets_received: concat!("cost.", $account, ".packets_received"),
                    bytes_received: concat!("cost.", $account, ".bytes_received"),
                }
            };
        }
        match self {
            Self::Own => ledger!("own"),
            Self::Others => ledger!("others"),
            Self::Background => ledger!("background"),
        }
    }
}
