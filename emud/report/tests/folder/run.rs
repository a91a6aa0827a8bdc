//! A small run of a made-up protocol, written as the controller would write it.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use emud_core::{
    AnswerRecord, AnswerStatus, Experiment, Headline, Metric, Outcome, Preparation, Protocol,
    Score, Unit, Unreadable, wire,
};
use emud_mobility::Trajectory;
use emud_report::*;
use emud_scenario::Capture;
use emud_scenario::Scenario;
use emud_world::{ByteSize, Contact, Fault, NodeId, Point, Time};
use etherparse::PacketBuilder;
use hdrhistogram::Histogram;
use serde_json::json;
use tempfile::TempDir;

/// Scores the share of its queries that were answered. Its key is how many there were.
pub(crate) struct Echo;

impl Experiment for Echo {
    fn name(&self) -> &'static str {
        "echo"
    }
    fn number(&self) -> u8 {
        9
    }
    fn messages(&self) -> &'static [&'static str] {
        &["shout", "reply"]
    }
    fn metrics(&self) -> Vec<String> {
        vec!["echo.answered".into()]
    }
    fn schemas(&self, _: &mut schemars::SchemaGenerator) -> [schemars::Schema; 2] {
        unreachable!("a report checks no scenario")
    }
    fn prepare(&self, _: &Scenario, _: &[Contact]) -> Result<Preparation, Fault> {
        unreachable!("a report prepares nothing")
    }
    fn instantiate(&self, _: &[u8]) -> Result<Box<dyn Protocol>, Unreadable> {
        unreachable!("a report runs nothing")
    }
    fn score(&self, outcome: Outcome<'_>) -> Result<Score, Unreadable> {
        let asked = outcome.key.as_f64().ok_or(Unreadable("the key is no number".into()))?;
        let name = String::from("echo.answered");
        let value = outcome.answers.len() as f64 / asked;
        Ok(Score {
            headlines: vec![Headline { label: "Answered".into(), metric: name.clone() }],
            metrics: vec![Metric { name, value, unit: Unit::Ratio, better: None }],
            figures: Vec::new(),
        })
    }
}

pub(crate) struct Run {
    dir: TempDir,
    pub(crate) evidence: Evidence,
}

/// A hello of 47 bytes, an echo reply of 51, a ping of 98, external UDP of 45, and an ARP of 42.
fn frames() -> [Vec<u8>; 5] {
    let a = NodeId(0);
    let b = NodeId(1);
    let ethernet =
        || PacketBuilder::ethernet2(a.first_interface().mac(), b.first_interface().mac());
    let ip = || ethernet().ipv4(a.address().octets(), b.address().octets(), 64);
    let udp = |payload: &[u8]| {
        let mut frame = Vec::new();
        ip().udp(wire::PORT, wire::PORT).write(&mut frame, payload).unwrap();
        frame
    };
    let mut ping = Vec::new();
    ip().icmpv4_echo_request(1, 1).write(&mut ping, &[0; 56]).unwrap();
    let arp = [&[0xff; 12][..], &[8, 6, 0, 1, 8, 0, 6, 4, 0, 1], &[0; 20]].concat();
    [udp(b"E\x01\0\0\0"), udp(b"E\x01\0\x01\x09\x01\x02hi"), ping, udp(b"abc"), arp]
}

impl Run {
    /// Ten seconds, in each of which one of two nodes sends the five frames.
    pub(crate) fn new() -> Self {
        Self::capturing(u64::MAX)
    }

    pub(crate) fn capturing(limit: u64) -> Self {
        let dir = TempDir::new().unwrap();
        let names = ["ann".to_owned(), "bob".to_owned()];
        let path = dir.path().join("capture.pcapng");
        let mut recorder = Recorder::create(
            &path,
            &names,
            epoch(),
            Capture { limit: ByteSize(limit), ..Capture::default() },
        )
        .unwrap();
        for second in 0..10 {
            for frame in frames() {
                let time = Time::from_nanos(u64::from(second) * 1_000_000_000 + 7);
                recorder.record(time, NodeId(second % 2).first_interface(), &frame).unwrap();
            }
        }
        let node = |name: String| NodeRecord {
            group: name.clone(),
            name,
            trajectory: Trajectory::fixed(Point::default()),
            presence: Default::default(),
            heights: Default::default(),
        };
        let evidence = Evidence {
            planned: Duration::from_secs(10),
            elapsed: Duration::from_secs(10),
            medium: MediumCounts { frames_sent: 50, frames_delivered: 50, ..Default::default() },
            tally: recorder.finish().unwrap(),
            nodes: names.map(node).into(),
            protocols: vec![ProtocolRecord {
                name: "echo".into(),
                key: json!(4),
                inputs: None,
                counters: vec![],
            }],
            net_counters: [2, 3].map(|count| [("forwarded".into(), count)].into()).into(),
            ..Evidence::default()
        };
        RunRecord { name: "duet".into(), backend: "userspace".into(), ..Default::default() }
            .write(dir.path())
            .unwrap();
        let run = Self { dir, evidence };
        run.log_latencies(&[]);
        run.log_answers(&[("echo", "one"), ("other", "two"), ("echo", "three")]);
        run
    }

    /// Each entry is an interval: its tag, a latency in microseconds, and how many samples have it.
    pub(crate) fn log_latencies(&self, intervals: &[(&str, u64, u64)]) {
        let mut log = LatencyLog::create(&self.file("latency.hlog"), epoch()).unwrap();
        for (tag, microseconds, count) in intervals {
            let mut samples = Histogram::new(3).unwrap();
            samples.record_n(microseconds * 1000, *count).unwrap();
            log.write(tag, Time::ZERO, Duration::from_secs(1), &samples).unwrap();
        }
        log.finish().unwrap();
    }

    /// Each entry is an answer: its protocol, and the text that is its id and in its one row.
    pub(crate) fn log_answers(&self, answers: &[(&str, &str)]) {
        let path = self.file("answers.jsonl");
        _ = std::fs::remove_file(&path);
        let mut log = AnswerLog::create(&path).unwrap();
        for &(protocol, text) in answers {
            log.write(&AnswerRecord {
                details: Default::default(),
                id: text.into(),
                node: "ann".into(),
                protocol: protocol.into(),
                asked: 1.0,
                answered: 1.5,
                status: AnswerStatus::Complete,
                error: None,
                rows: vec![
                    [("z".into(), json!(text)), ("a".into(), json!(1))].into_iter().collect(),
                ],
            })
            .unwrap();
        }
        log.finish().unwrap();
    }

    pub(crate) fn path(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    pub(crate) fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.file(name)).unwrap()
    }

    pub(crate) fn edit(&self, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = std::fs::read(self.file(name)).unwrap();
        change(&mut bytes);
        std::fs::write(self.file(name), bytes).unwrap();
    }

    /// Writes the evidence as it now stands, and reduces the folder.
    pub(crate) fn summary(&self) -> Summary {
        self.evidence.write(self.path()).unwrap();
        reduce(self.path(), self.path(), &[&Echo]).unwrap()
    }
}

pub(crate) fn epoch() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000)
}
