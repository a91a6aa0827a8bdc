//! The results folder: the evidence that a run leaves, and its reduction to a summary and a page.
//!
//! While a run goes on, a [`Recorder`], a [`LatencyLog`], an [`AnswerLog`] and a [`RecordLog`]
//! write what happens, and a [`RunRecord`] says what was run. [`reduce`] reads nothing but those
//! files, so a report can be redone anywhere. Of protocols, this crate knows only what a registry
//! tells it.

mod answers;
mod arrivals;
pub mod authorship;
pub mod bench;
mod chart;
mod coverage;
mod cpu_wait;
mod evidence;
pub mod external;
pub mod files;
mod flows;
mod hardware;
mod latency;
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
mod thinning;
mod traffic;

pub use answers::AnswerLog;
pub use arrivals::ArrivalLog;
pub use coverage::{Aim, AntennaRecord, Coverage};
pub use cpu_wait::{CpuWait, Wait};
pub use evidence::{
    Contention, Dropped, Ending, Evidence, Failure, MediumCounts, NodeRecord, ProtocolRecord,
    Reach, Switch,
};
pub use hardware::{CardRecord, MachineRecord, Part, PeerRecord, TimeSignal};
pub use latency::LatencyLog;
pub use link_trace::LinkSample;
pub use merge::FieldTest;
pub use metrics::{is_reserved, metric_names, traffic_metric_names};
pub use networks::{NetworkRecord, Networks, network_metric_names};
pub use page::{MOST_DRAWN_CONTACTS, recording};
pub use quantity::format_value;
pub use records::{Counter, Fold, MediumShare, Movement, Record, RecordLog};
pub use reduce::{is_complete, reduce, reduce_amended};
pub use run::{InputFile, Machine, RunRecord};
pub use run_file::RunFile;
pub use secrets::{hide_in_answer, secrets_of};
pub use store::{ReportError, create_private};
pub use summary::{Checked, Fidelity, Measurement, Status, Summary, Verdict};
pub use traffic::{Headers, Recorder, Stream, Tally, TallyChange, Volume};
