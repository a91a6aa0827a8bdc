//! The agents that move. Each is its plan, its itinerary and what it has gathered: data alone.

use std::collections::BTreeMap;
use std::fmt;

use emud_core::AnswerStatus;
use emud_world::{NodeId, Time, Value};
use emud_xquery::needs::{Link, Scan};
use serde::{Deserialize, Serialize};

use crate::catalog::{Address, Profile, Version};
use crate::inputs::Rule;
use crate::presence::Sightings;
use crate::schema::Operation;
use crate::source::{Extract, Write};

/// Names a query, a transaction or a migration, for all time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Serial {
    pub(crate) origin: NodeId,
    pub(crate) life: u32,
    pub(crate) number: u32,
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.origin.0, self.life, self.number)
    }
}

/// For each source, how many of its commits lie in this one's past.
pub(crate) type Clock = BTreeMap<Address, u64>;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Agent {
    /// A broker that exchanges schemas.
    Tour(Tour),
    /// A broker in search of a host.
    Search(Search),
    /// It is back, with the host if it found one.
    Found(Serial, Option<NodeId>),
    /// A runner on its way to where its root runs.
    Mission(Mission),
    /// A clone with fragments to run.
    RunnerClone(RunnerClone),
    /// A clone at the end of its itinerary.
    Return(Load),
    Loader(Load),
    /// A runner on its way home.
    Report(Serial, Report),
    /// A clone with a participant's share of a transaction.
    Work(Work),
    /// It is back, with how many rows a yes changes, or with the reason for a no.
    Vote(Serial, Result<u64, String>),
}

impl Agent {
    /// The bytes that have moved for its query, if it keeps count.
    pub(crate) fn spent(&mut self) -> Option<&mut u64> {
        match self {
            Self::Mission(mission) => Some(&mut mission.spent),
            Self::RunnerClone(RunnerClone { load, .. })
            | Self::Return(load)
            | Self::Loader(load) => Some(&mut load.spent),
            Self::Report(_, report) => Some(&mut report.spent),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Tour {
    pub(crate) home: NodeId,
    /// What its home has, with what it has collected.
    pub(crate) known: BTreeMap<NodeId, Version>,
    pub(crate) profiles: Vec<Profile>,
    /// What the member that it comes from knows of who is still there.
    pub(crate) sightings: Sightings,
    /// Last first.
    pub(crate) itinerary: Vec<NodeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Search {
    pub(crate) query: Serial,
    pub(crate) wanted: Wanted,
    /// Last first.
    pub(crate) itinerary: Vec<NodeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Wanted {
    /// Room for so many bytes.
    Store(u64),
    /// A backup coordinator for these participants.
    Backup(Vec<NodeId>),
}

/// All that a query needs of one database.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Fragment {
    pub(crate) number: usize,
    pub(crate) address: Address,
    pub(crate) scans: Vec<Scan>,
    /// Those between its scans, and those by which its scans narrow later fragments.
    pub(crate) links: Vec<Link>,
    /// The fragment that must be run before it, by the same clone or an ancestor.
    pub(crate) after: Option<usize>,
}

impl Fragment {
    /// Leaves to the root what a source refuses to do. Returns what that was.
    pub(crate) fn lift(&mut self, refused: &[Operation]) -> Vec<Operation> {
        let numbers = Vec::from_iter(self.scans.iter().map(|scan| scan.number));
        let mut lifts = |operation: &Operation| {
            let before = (self.scans.clone(), self.links.len());
            match operation {
                Operation::Filter => self.scans.iter_mut().for_each(|scan| scan.conditions.clear()),
                Operation::Projection => {
                    self.scans.iter_mut().for_each(|scan| scan.uses = vec![(Vec::new(), true)])
                }
                _ => {}
            }
            let is_refused = |is_join: bool| {
                *operation == Operation::Join || *operation == Operation::Filter && !is_join
            };
            self.links.retain(|link| !(numbers.contains(&link.of.0) && is_refused(link.is_join)));
            (&before.0, before.1) != (&self.scans, self.links.len())
        };
        refused.iter().copied().filter(|operation| lifts(operation)).collect()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Mission {
    pub(crate) query: Serial,
    pub(crate) text: String,
    pub(crate) fragments: Vec<Fragment>,
    /// The fragments that each name in `doc()` stands for.
    pub(crate) names: BTreeMap<String, Vec<usize>>,
    /// The bytes that its fragments are expected to yield.
    pub(crate) estimate: u64,
    /// When its root stops waiting for them.
    pub(crate) until: Time,
    pub(crate) is_update: bool,
    pub(crate) is_lent: bool,
    /// The bytes of the agents that have moved for it so far. The same in all that follow.
    pub(crate) spent: u64,
}

/// Whom a clone works for.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Principal {
    pub(crate) query: Serial,
    pub(crate) root: NodeId,
    pub(crate) attempt: u32,
    /// Whether it locks what it reads.
    pub(crate) is_update: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct RunnerClone {
    /// The first is run where it is headed. The others come after that, directly or not.
    pub(crate) itinerary: Vec<Fragment>,
    pub(crate) load: Load,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Load {
    pub(crate) principal: Principal,
    pub(crate) partials: Vec<PartialResult>,
    /// The fragments that it and its ancestors have run, each with its member's life.
    pub(crate) trail: Vec<(usize, u32)>,
    pub(crate) spent: u64,
}

impl Load {
    /// Hands on what it carries, and keeps its principal and its trail.
    pub(crate) fn unload(&mut self) -> Self {
        let partials = std::mem::take(&mut self.partials);
        let spent = std::mem::take(&mut self.spent);
        Self { principal: self.principal, partials, trail: self.trail.clone(), spent }
    }
}

/// What a fragment yielded.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PartialResult {
    pub(crate) fragment: usize,
    pub(crate) extract: Result<Extract, String>,
    pub(crate) warnings: Vec<String>,
    pub(crate) clock: Clock,
    /// The life of the member in which it was read.
    pub(crate) life: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Report {
    pub(crate) status: AnswerStatus,
    pub(crate) error: Option<String>,
    pub(crate) items: Vec<String>,
    pub(crate) details: Vec<(String, Value)>,
    /// Fresh statistics: tables, and how many rows they have.
    pub(crate) counts: Vec<(Address, String, u64)>,
    pub(crate) spent: u64,
}

impl Report {
    pub(crate) fn of(items: Vec<String>) -> Self {
        Self {
            status: AnswerStatus::Complete,
            error: None,
            items,
            details: Vec::new(),
            counts: Vec::new(),
            spent: 0,
        }
    }

    pub(crate) fn failed(cause: impl ToString) -> Self {
        Self {
            status: AnswerStatus::Failed,
            error: Some(cause.to_string()),
            ..Self::of(Vec::new())
        }
    }

    pub(crate) fn with(mut self, name: &str, text: &str) -> Self {
        if !text.is_empty() {
            self.details.push((name.into(), Value::Text(text.into())));
        }
        self
    }
}

/// Who decides a transaction. Its coordinator is its serial's origin.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms {
    pub(crate) transaction: Serial,
    pub(crate) rule: Rule,
    pub(crate) backup: Option<NodeId>,
    pub(crate) participants: Vec<NodeId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) terms: Terms,
    /// For each of the participant's sources: its name, the life in which it was read, and what to change.
    pub(crate) shares: Vec<(String, u32, Vec<Write>)>,
    /// What their clocks are to be if it commits.
    pub(crate) clock: Clock,
}

/// The bytes of something's encoding.
pub(crate) fn size(value: &impl Serialize) -> u64 {
    postcard::to_stdvec(value).map_or(0, |bytes| bytes.len() as u64)
}
