//! The counters, each of which becomes a metric of the same name, and the latencies' tags.

emud_core::counters! {
    PLAIN:
    QUERIES = "queries",
    UPDATES = "updates",
    NOTIFICATIONS = "notifications",
    BROADCAST = "rounds.broadcast",
    BY_MASTER = "rounds.masters",
    AWARE = "rounds.query_aware",
    MESSAGES = "messages",
    SERVED = "served",
    SHIPPED = "quads_shipped",
    ELECTIONS = "elections",
    HANDOVERS = "handovers",
    MERGES = "merges",
    JOINS = "joins",
    REFUSED = "refused",
    FORGED = "forged",
    REPLAYED = "replayed",
    MALFORMED = "malformed",
}

emud_core::counters! {
    TIMES:
    UPDATE_LATENCY = "sib.latency.update",
    QUERY_LATENCY = "sib.latency.query",
    NOTIFICATION_LATENCY = "sib.latency.notification",
    TO_ELECT = "sib.time_to.elect",
    TO_FAIL_OVER = "sib.time_to.fail_over",
    TO_HEAL = "sib.time_to.heal",
}

pub(crate) const LATENCY: &str = "sib.latency";
pub(crate) const STARTS: &str = "starts";
