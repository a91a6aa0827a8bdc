//! The counters, each of which becomes a metric of the same name, and the latencies' tags.

emud_core::counters! {
    PLAIN:
    PUBLISHED = "published",
    HANDLED = "handled",
    CROSSINGS = "crossings",
    DELIVERED = "delivered",
    DROPPED = "dropped",
    STAR_EVENTS = "star_events",
    SUBSCRIPTIONS = "subscriptions",
    REFUSED = "refused",
    GAPS = "gaps",
    STARTED = "operators_started",
    REMOVED = "operators_removed",
    FAULTS = "operator_faults",
    LOST = "nodes_lost",
    MALFORMED = "malformed",
    UNAUTHENTIC = "unauthentic",
}

emud_core::counters! {
    TIMES:
    SUBSCRIBE = "solar.time_to.subscribe",
    REBIND = "solar.time_to.rebind",
}

pub(crate) const LATENCY: &str = "solar.latency";

/// The Star also marks its graph's size, as `graph/SUBSCRIPTIONS/OPERATORS/OPERATORS_UNSHARED`.
pub(crate) const GRAPH: &str = "graph/";
