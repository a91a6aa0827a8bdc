//! The names in a results folder.

/// What was run.
pub const RUN: &str = "run.json";
/// What the controller saw.
pub const EVIDENCE: &str = "evidence.json";
/// The same as the run goes. It is removed once the evidence is written.
pub const RECORDS: &str = "records.jsonl";
/// The verdict and the metrics.
pub const SUMMARY: &str = "summary.json";
/// The page.
pub const REPORT: &str = "report.html";
/// The frames.
pub const CAPTURE: &str = "capture.pcapng";
/// The histograms.
pub const LATENCY: &str = "latency.hlog";
/// The answers.
pub const ANSWERS: &str = "answers.jsonl";
/// In a field test, the datagrams of `traffic` that came from other machines.
pub const ARRIVALS: &str = "arrivals.csv";
/// In a run on radios, each link's measured delivery and signal.
pub const LINKS: &str = "links.csv";
/// The figures of each flow of `traffic`.
pub const FLOWS: &str = "flows.csv";
/// The figures of each node.
pub const NODE_FIGURES: &str = "nodes.csv";
/// Figures over time.
pub const SERIES: &str = "series.csv";
/// The events.
pub const EVENTS: &str = "events.csv";
/// The tables that are made with the summary.
pub const TABLES: [&str; 4] = [FLOWS, NODE_FIGURES, SERIES, EVENTS];
/// The folder of the nodes' logs.
pub const LOGS: &str = "logs";
/// The folder of the nodes' own folders, if they run programs.
pub const NODES: &str = "nodes";
/// In each of those, the metrics that its programs write.
pub const READINGS: &str = "metrics.jsonl";
/// Those that every run writes.
pub const ALL: [&str; 9] =
    [LOGS, RUN, RECORDS, EVIDENCE, SUMMARY, REPORT, CAPTURE, LATENCY, ANSWERS];

/// A node's log, from the results folder.
pub fn log(node: &str) -> std::path::PathBuf {
    std::path::Path::new(LOGS).join(format!("{node}.log"))
}
