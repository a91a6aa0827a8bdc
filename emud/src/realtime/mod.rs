//! A run in real time: real namespaces, real processes, and a carrier for their frames.

mod cadence;
mod cards;
mod carrier;
mod director;
mod drops;
mod fleet;
mod homes;
mod housing;
mod journal;
mod margin;
mod neighbours;
mod netem;
mod relay;
mod seen;
mod setup;
mod stage;
mod stamps;
mod traffic;
mod usage;

use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_host::{Interrupts, NeighbourTable};
use emud_node::Clock;
use emud_report::{Evidence, Record};
use emud_world::Time;

use self::carrier::Carrier;
use self::director::Director;
use self::drops::DropWatch;
use self::fleet::Fleet;
use self::journal::Journal;
use self::neighbours::Neighbours;
pub(crate) use self::netem::check as check_for_netem;
use self::setup::SetUp;
pub(crate) use self::stage::{Backend, Stage};
use self::usage::UsageWatch;
use crate::folder::Folder;
use crate::live::Lab;
use crate::logbook::{FirstRecord, Logbook};
use crate::plan::Plan;
use crate::progress::Progress;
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
    let meter = hub.usage_meter()?;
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
    let table = NeighbourTable::read()?;
    let mut neighbours = Neighbours::new(plan, table);
    let mut warnings = Vec::from_iter(neighbours.take_warning());
    if plan.has_programs() && !meter.counts_waits() {
        warnings.push("this kernel does not count waits for a processor, so the verdict cannot tell whether programs were starved".into());
    }
    warnings.iter().for_each(|warning| progress.tell(format_args!("warning: {warning}")));
    let set_up = SetUp { plan, folder, progress };
    let first_nodes = Vec::from_iter(housing.first_nodes());
    let mut ready = set_up.make_nodes(&mut fleet, &mut carriers, backend, &first_nodes)?;
    housing.open();
    for carrier in &mut carriers {
        ready = ready && carrier.prepare(interrupts)?;
    }
    if ready {
        neighbours.update(&mut fleet, Time::ZERO)?;
        fleet.hub.settle(housing.peak)?;
    }

    let first_record = FirstRecord::write(plan, folder)?;
    let mut lead = LEAD + LEAD_PER_NODE * fleet.running().count() as u32;
    let setup_time = began.elapsed() + lead;
    if let Some(start) = start_at.filter(|_| ready) {
        ready = set_up.await_start(&mut fleet, start, lead)?;
        if let Some(late) = start.0.elapsed().ok().filter(|late| *late > LATE) {
            let late = late.as_secs_f64();
            warnings.push(format!("this machine was ready {late:.1}s after `--start-at`"));
        }
        lead = if ready { lead.max(start.left()) } else { lead };
    }
    let clock = Clock::starting_in(lead);
    let mut logbook = Logbook::open(plan, folder, first_record, clock.epoch(), began)?;
    logbook.record(Record::Ready(setup_time));
    warnings.into_iter().for_each(|warning| logbook.record(Record::Warning(warning)));
    let journal = Journal::start(logbook, lab)?;
    folder.hand_over();
    let usage =
        UsageWatch::start(meter, clock, plan.scenario.measured.from, journal.pen().clone())?;
    folder.mark_latest();
    let director = Director {
        plan,
        lab,
        folder,
        progress,
        fleet,
        housing,
        backend,
        carriers,
        neighbours,
        drops: DropWatch::new(&plan.scenario, table),
        usage,
        clock,
        journal,
        memo: Default::default(),
    };
    Ok(director.direct(ready))
}
