//! A run in real time: real namespaces, real processes, and a carrier for their frames.

mod cards;
mod carrier;
mod director;
mod fleet;
mod homes;
mod housing;
mod introductions;
mod journal;
mod margin;
mod memory;
mod netem;
mod relay;
mod seen;
mod setup;
mod stage;
mod stamps;
mod traffic;

use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_host::Interrupts;
use emud_node::Clock;
use emud_report::Evidence;
use emud_world::Time;

use self::carrier::Carrier;
use self::director::Director;
use self::fleet::Fleet;
use self::introductions::Introductions;
use self::journal::Journal;
pub(crate) use self::netem::check as check_for_netem;
use self::setup::SetUp;
pub(crate) use self::stage::{Backend, Stage};
use crate::folder::Folder;
use crate::live::Lab;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::results::blank_evidence;
use crate::start::StartAt;
use crate::status::Error;

/// A start that is missed by more than this earns a warning.
const LATE: Duration = Duration::from_millis(100);
/// Time 0 lies far enough ahead for every node to be told of it first.
const LEAD: Duration = Duration::from_millis(20);
const LEAD_PER_NODE: Duration = Duration::from_micros(100);

/// When the command was given, and when the run is to start if not as soon as it can.
#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) began: Instant,
    pub(crate) start_at: Option<StartAt>,
}

/// Runs the plan. An error means that it never started; what goes wrong later is in the evidence.
pub(crate) fn run(
    plan: &Plan,
    stage: Stage,
    lab: &Arc<Lab>,
    folder: &Folder,
    interrupts: &Interrupts,
    progress: &Progress,
    Timing { began, start_at }: Timing,
) -> Result<Evidence, Error> {
    let Stage { mut hub, mut housing, backend, cards, .. } = stage;
    let medium: Option<Box<dyn Carrier>> = match backend {
        Backend::Netem => Some(Box::new(netem::Netem::new(&mut hub, plan, &housing, lab)?)),
        Backend::Userspace => Some(Box::new(relay::Userspace::new(&mut hub, plan, lab)?)),
        Backend::Cards => None,
    };
    let meter = hub.memory_meter()?;
    let mut fleet = Fleet::new(hub, plan, folder, interrupts)?;
    // Made after the fleet and so dropped before it: cards go back while their namespaces stand.
    let mut carriers: Vec<Box<dyn Carrier + '_>> = Vec::from_iter(medium);
    if !cards.is_empty() {
        carriers.push(Box::new(cards::Cards::new(plan, lab, cards, start_at.is_none())));
    }
    if !plan.scenario.traffic.is_empty() {
        let (traffic, posts) = traffic::Traffic::new(plan, folder);
        fleet.posts = Some(posts);
        carriers.push(Box::new(traffic));
    }
    let set_up = SetUp { plan, folder, progress };
    let first_nodes = Vec::from_iter(housing.first_nodes());
    let mut ready = set_up.make_nodes(&mut fleet, &mut carriers, backend, &first_nodes)?;
    housing.open();
    for carrier in &mut carriers {
        ready = ready && carrier.prepare(interrupts)?;
    }
    let mut evidence = blank_evidence(plan);
    let mut introductions = Introductions::new(plan);
    if ready {
        introductions.make(&mut fleet, Time::ZERO)?;
        fleet.hub.settle(housing.peak)?;
    }

    let mut lead = LEAD + LEAD_PER_NODE * fleet.running().count() as u32;
    evidence.setup_time = began.elapsed() + lead;
    if let Some(start) = start_at.filter(|_| ready) {
        ready = set_up.await_start(&mut fleet, start, lead)?;
        if let Some(late) = start.0.elapsed().ok().filter(|late| *late > LATE) {
            let late = late.as_secs_f64();
            evidence.warnings.push(format!("this machine was ready {late:.1}s after `--start-at`"));
        }
        lead = if ready { lead.max(start.left()) } else { lead };
    }
    let clock = Clock::starting_in(lead);
    let journal = Journal::open(folder.path(), &plan.scenario, clock.epoch(), lab)?;
    folder.hand_over();
    let memory = memory::MemoryWatch::start(meter, clock, plan.scenario.end())?;
    let memo = Default::default();
    let director = Director {
        plan,
        lab,
        folder,
        progress,
        fleet,
        housing,
        backend,
        carriers,
        introductions,
        clock,
        journal,
        evidence,
        memo,
    };
    let mut evidence = director.direct(ready);
    evidence.peak_memory = memory.peak();
    Ok(evidence)
}
