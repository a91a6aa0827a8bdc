//! The counters. Each in [`PLAIN`] becomes a metric of the same name.

emud_core::counters! {
    PLAIN:
    PRODUCED = "tuples.produced",
    RECEIVED = "tuples.received",
    MISSED = "tuples.missed",
    FILTERED = "tuples.filtered",
    EVICTED = "tuples.evicted",
    SUMMARISED = "tuples.summarised",
    DROPPED = "tuples.dropped",
    RELAYED = "tuples.relayed",
    UNSENT = "tuples.unsent",
    COPIES_USED = "tuples.copies_used",
    COMPUTED = "relevance.computed",
    RECHECKED = "relevance.rechecked",
    RETURNED = "relevance.returned",
    SAVED_BY_CAUSE = "relevance.saved_by_cause",
    SAVED_BY_INDEX = "relevance.saved_by_index",
    EXCHANGES = "exchanges",
    DELEGATED = "delegated",
    SKIPPED = "answers.skipped",
    EXHAUSTED = "energy.exhausted",
    MALFORMED = "malformed",
}

emud_core::counters! {
    ENERGY:
    COMPUTING = "energy.computing",
    SENDING = "energy.sending",
    RECEIVING = "energy.receiving",
}

/// Energy is counted in nanojoules.
pub(crate) const PER_JOULE: f64 = 1e9;
/// Counters only add, so this one gets each rise of the peak.
pub(crate) const PEAK_MEMORY: &str = "memory.peak";
pub(crate) const STARTS: &str = "starts";
pub(crate) const LATENCY: &str = "broker.latency";

/// The field of an answer that says why its query never ran. Such an answer is not counted.
pub(crate) const NEVER_RUN: &str = "never_run";
