//! The counters, each of which becomes a metric of the same name, and the latencies' tags.

emud_core::counters! {
    PLAIN:
    FOUNDED = "founded",
    JOINS = "joins",
    MIGRATIONS = "migrations",
    ARRIVALS = "arrivals",
    REPEATS = "repeats",
    EXPIRED = "expired",
    TURNED_AWAY = "turned_away",
    TOURS = "tours",
    CLONES = "clones",
    LOADERS = "loaders",
    LENT = "lent",
    STORES = "temporary_stores",
    REREADS = "rereads",
    LOCK_TIMEOUTS = "lock_timeouts",
    TAKEOVERS = "takeovers",
    TERMINATIONS = "terminations",
    REFUSED = "refused",
    REPLAYED = "replayed",
    MALFORMED = "malformed",
}

emud_core::counters! {
    TIMES:
    PUSHED_LATENCY = "agents.latency.query",
    WHOLE_LATENCY = "agents.latency.whole_tables",
    COMMIT_LATENCY = "agents.latency.commit",
    BLOCKED = "agents.blocked.mobile",
    BLOCKED_PLAIN = "agents.blocked.plain",
}

pub(crate) const LATENCY: &str = "agents.latency";

/// Members also mark what is in their ledgers, as `transaction/SERIAL/WORD`.
pub(crate) const TRANSACTION: &str = "transaction/";
pub(crate) const PREPARED: &str = "prepared";
/// By a participant, which has done it.
pub(crate) const APPLIED: [&str; 2] = ["rolled back", "applied"];
/// By a coordinator or a backup.
pub(crate) const DECIDED: [&str; 2] = ["abort", "commit"];
