//! The results folder: the evidence that a run leaves, and its reduction to a summary and a page.
//!
//! While a run goes on, a [`Recorder`], a [`LatencyLog`], an [`AnswerLog`] and a [`RecordLog`]
//! write what happens, and a [`RunRecord`] says what was run. [`reduce`] reads nothing but those
//! files, so a report can be redone anywhere. Of protocols, this crate knows only what a registry
//! tells it.

mod activity;
mod answers;
mod arrivals;
pub mod authorship;
pub mod bench;
mod bounds;
mod chart;
mod coverage;
mod cpu_wait;
mod evidence;
pub mod external;
mod fates;
pub mod files;
mod flows;
mod grid;
mod hardware;
mod latency;
mod link_history;
mod link_trace;
pub mod live;
mod merge;
mod metrics;
mod networks;
mod page;
mod quantity;
mod readings;
mod records;
mod reduce;
mod run;
mod run_file;
mod secrets;
mod store;
mod summary;
pub mod sweep;
mod tables;
mod thinning;
mod traffic;

pub use activity::{Activity, ActivityChange, Sampler};
pub use answers::AnswerLog;
pub use arrivals::ArrivalLog;
pub use coverage::{Aim, AntennaRecord, Coverage};
pub use cpu_wait::{CpuWait, Wait};
pub use evidence::{
    Contention, Dropped, Ending, Evidence, Failure, KnownNode, MediumCounts, NodeRecord,
    ProtocolRecord, Reach, Switch,
};
pub use fates::{Durations, Fates, FatesChange, FlowSum, Judged, Loss, Outage, Timing};
pub use flows::TransferRecord;
pub use hardware::{CardRecord, MachineRecord, Part, PeerRecord, TimeSignal};
pub use latency::LatencyLog;
pub use link_history::{LinkHistory, LinkState, Transition};
pub use link_trace::LinkSample;
pub use merge::FieldTest;
pub use metrics::{is_reserved, metric_names, traffic_metric_names};
pub use networks::{NetworkRecord, Networks, network_metric_names};
pub use page::{MOST_DRAWN_CONTACTS, recording};
pub use quantity::format_value;
pub use readings::{Breakdown, Bucket, ReadingsGrowth};
pub use records::{Counter, Fold, MediumShare, Movement, Record, RecordLog};
pub use reduce::{is_complete, reduce, reduce_amended};
pub use run::{InputFile, Machine, RunRecord};
pub use run_file::RunFile;
pub use secrets::{hide_in_answer, secrets_of};
pub use store::{ReportError, create_private};
pub use summary::{Checked, Fidelity, Measurement, Status, Summary, Verdict};
pub use traffic::{Headers, Recorder, Stream, Tally, TallyChange, Volume, datagram_in};
