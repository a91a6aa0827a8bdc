//! All that a protocol of one's own needs.
//!
//! It has two faces. [`Protocol`] runs in a node, as a state machine without I/O.
//! [`TypedExperiment`] has the whole view: it checks settings, gives each node its inputs and scores
//! the run. A [`Harness`] runs both on the simulator, inside a test.
//!
//! ```
//! use emud::protocol::*;
//!
//! let text = "nodes: {a: {protocols: {solar: {}}}, b: {protocols: {solar: {}}}}";
//! let scenario = load_text("pair", text, &[])?;
//! let mut harness = Harness::new(&scenario, BUILT_IN)?;
//! harness.event("{at: 10s, partition: [a]}")?;
//! harness.run();
//! assert!(harness.traffic.values().any(|(frames, _)| *frames > 60));
//! # Ok::<(), Fault>(())
//! ```

pub use emud_core::{
    Answer, AnswerRecord, AnswerStatus, Ask, Better, Chart, Context, Counters, Disk, Experiment,
    Figure, Headline, HttpRequest, HttpResponse, JobId, JobResult, Journal, Metric, NET, Neighbour,
    NoWorkload, Outcome, Protocol, Received, Registry, RequestId, Score, Series, Setup, Ticket,
    TooLarge, TransferId, TypedExperiment, Unit, http_port, wire,
};
pub use emud_mobility::{Presence, Stay, Trajectory, Waypoint};
/// The protocols that emud comes with.
pub use emud_node::REGISTRY as BUILT_IN;
pub use emud_scenario::{
    Action, Event, FileName, Group, Located, Node, Override, Phrase, Scenario, Setting, load_text,
};
pub use emud_sim::Harness;
pub use emud_world::{
    BitRate, ByteSize, Contact, Fault, Metres, NodeId, Period, Point, Ratio, Seed, Speed, Stream,
    Time, Value,
};
/// For drawing from [`Context::random`].
pub use rand::RngExt;
