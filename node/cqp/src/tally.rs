//! The names of what nodes count. Each is also a metric, with `cqp.` in front.

pub(crate) const CALLS: &str = "calls";
pub(crate) const REQUESTS: &str = "requests";
pub(crate) const AWARDS: &str = "contracts.awarded";
pub(crate) const STREAMS: &str = "contracts.started";
pub(crate) const DRAINED: &str = "contracts.finished";
pub(crate) const ROWS: &str = "rows.pulled";
pub(crate) const FILTERED: &str = "rows.filtered";
pub(crate) const GOSSIPED: &str = "rows.gossiped";
pub(crate) const EVICTED: &str = "rows.evicted";
pub(crate) const VIEW_ANSWERS: &str = "views.used";
pub(crate) const MALFORMED: &str = "malformed";

pub(crate) const ALL: [&str; 11] = [
    CALLS,
    REQUESTS,
    AWARDS,
    STREAMS,
    DRAINED,
    ROWS,
    FILTERED,
    GOSSIPED,
    EVICTED,
    VIEW_ANSWERS,
    MALFORMED,
];

/// How long the network took to satisfy a query.
pub(crate) const LATENCY: &str = "cqp.latency";

/// Who did what in a join.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Plan {
    /// One peer ran the entire join.
    Whole,
    /// A peer scanned one class, and the contractor joined it with what it had cached.
    Half,
    /// Two peers scanned, and a third joined their streams.
    ThirdParty,
    /// One input was bought before the holder of the other came into range.
    Delayed,
    /// The winner sub-contracted part of its work.
    Chained,
}

impl Plan {
    pub(crate) const ALL: [Self; 5] =
        [Self::Whole, Self::Half, Self::ThirdParty, Self::Delayed, Self::Chained];

    pub(crate) fn counter(self) -> &'static str {
        match self {
            Self::Whole => "plans.whole",
            Self::Half => "plans.half",
            Self::ThirdParty => "plans.third_party",
            Self::Delayed => "plans.delayed",
            Self::Chained => "plans.chained",
        }
    }
}
