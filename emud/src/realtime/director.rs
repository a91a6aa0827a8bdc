//! From time 0 until every process is gone.

mod cues;
mod errands;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use emud_core::{Answer, AnswerRecord};
use emud_host::Exit;
use emud_node::Clock;
use emud_node::control::{Measurements, Order, Report};
use emud_report::{Counter, Ending, Evidence, Failure, MediumShare, Record};
use emud_scenario::{Action, Node};
use emud_world::{NodeId, Time};

use super::carrier::Carrier;
use super::drops::DropWatch;
use super::fleet::{Fleet, News, Role};
use super::housing::Housing;
use super::journal::{Entry, Journal};
use super::neighbours::Neighbours;
use super::stage::Backend;
use super::usage::UsageWatch;
use crate::folder::Folder;
use crate::live::Lab;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::rescoring::rescore;
use crate::results::{cut_logs, log_tail};
use crate::routes;
use crate::status::Error;

const TICK: Duration = Duration::from_millis(200);
/// Nodes that are told to stop are taken to hang when none has reported for this long.
const STOP_PATIENCE: Duration = Duration::from_secs(10);
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

pub(super) struct Director<'a> {
    pub(super) plan: &'a Plan,
    pub(super) lab: &'a Lab,
    pub(super) folder: &'a Folder,
    pub(super) progress: &'a Progress,
    pub(super) fleet: Fleet<'a>,
    pub(super) housing: Housing,
    pub(super) backend: Backend,
    pub(super) carriers: Vec<Box<dyn Carrier + 'a>>,
    pub(super) neighbours: Neighbours<'a>,
    pub(super) drops: DropWatch<'a>,
    pub(super) usage: UsageWatch,
    pub(super) clock: Clock,
    pub(super) journal: Journal,
    pub(super) memo: Memo,
}

/// What the director keeps in mind, and the results do not need.
#[derive(Default)]
pub(super) struct Memo {
    /// The asks that have no answer yet, by node and id, each with its protocol and time.
    open_asks: BTreeMap<(NodeId, String), (String, Time)>,
    answers: u64,
    has_failure: bool,
    /// Whether the warm-up is over.
    is_warm: bool,
    /// Copies that reached a node but found its socket full.
    overflowed: u64,
    /// Whether `emud down` has brought the end forward.
    is_draining: bool,
    stopping: bool,
    /// A first interruption ends the run, and a second cuts the winding down short.
    interrupted: bool,
    deserted: bool,
}

impl Director<'_> {
    /// Plays the run, unless its set-up was interrupted, and ends it whatever happens.
    pub(super) fn direct(mut self, ready: bool) -> Evidence {
        let played = if ready { self.play() } else { Ok(Ending::Interrupted) };
        let ended = Instant::now();
        let end = self.clock.now().min(self.plan.scenario.end());
        let last = self.lab.close();
        self.end_warm_up();
        let released = self.fleet.release_commands();
        let mut carried = Ok(());
        for carrier in &mut self.carriers {
            carried = carried.and(carrier.stop(self.journal.pen()));
        }
        let counted = self.drops.finish(&mut self.fleet.hub, self.journal.pen());
        let counted = counted.map(|warnings| self.warn(warnings));
        self.usage.finish();
        let stopped = self.wind_down();
        while let Some(&(node, _)) = self.memo.open_asks.keys().next() {
            self.fail_open_asks(node, "the run ended before the node answered");
        }

        let Self { plan, folder, fleet, mut carriers, journal, .. } = self;
        carriers.iter_mut().for_each(|carrier| carrier.release(journal.pen()));
        drop((carriers, fleet));
        let teardown_time = ended.elapsed();
        let outcome = [released, carried, counted, stopped]
            .into_iter()
            .fold(played, |sofar, next| sofar.and_then(|ending| next.map(|()| ending)));
        let ending = outcome.unwrap_or_else(|error| Ending::Broke(error.to_string()));
        let mut logbook = journal.finish();
        let Evidence { protocols, flows, .. } = logbook.evidence();
        let mut records = Vec::from_iter(cut_logs(&plan.scenario, folder));
        if last.number > 0 {
            records.extend(rescore(protocols, &last.scenario, &last.links));
        }
        if !plan.is_part() {
            let unrouted = routes::undelivered(&last.scenario, &last.links, flows);
            records.extend(unrouted.map(Record::Warning));
        }
        for record in records {
            logbook.record(record);
        }
        logbook.close(end, ending, teardown_time)
    }

    fn play(&mut self) -> Result<Ending, Error> {
        let scenario = &self.plan.scenario;
        let mut end = scenario.end();
        for carrier in &mut self.carriers {
            carrier.start(self.clock, end, self.journal.pen().clone())?;
        }
        let is_first = |node: &&Node| self.plan.runs(node.id) && node.presence.holds(Time::ZERO);
        let first: Vec<NodeId> =
            scenario.nodes.iter().filter(is_first).map(|node| node.id).collect();
        first.iter().try_for_each(|node| self.fleet.switch_on(*node, self.clock))?;
        std::thread::sleep(self.clock.until(Time::ZERO));
        let at_zero = scenario.events.iter().take_while(|event| event.at == Time::ZERO);
        let unborn: Vec<NodeId> = at_zero
            .filter_map(
                |event| if let Action::Kill(node) = event.action { Some(node) } else { None },
            )
            .collect();
        for node in first.into_iter().filter(|node| !unborn.contains(node)) {
            self.start_command(node, Time::ZERO)?;
        }

        let (mut follower, mut edition) =
            (self.lab.editions.follow_punctually(), self.lab.editions.latest());
        self.fleet.wake_for(self.lab.errands.bell())?;
        self.lab.begin(self.clock);
        let (mut done, mut next_tick) = (0, Time::ZERO);
        loop {
            let errands = self.lab.errands.take();
            let now = self.clock.now();
            if let Some((from, latest)) = follower.news() {
                edition = latest;
                self.neighbours.revise(from, &edition.links);
                next_tick = now;
            }
            if now >= scenario.measured.from {
                self.end_warm_up();
            }
            if now >= next_tick {
                next_tick = now + TICK;
                self.neighbours.update(&mut self.fleet, now)?;
                let warnings = self.drops.poll(now, &mut self.fleet.hub, self.journal.pen())?;
                self.warn(warnings);
                self.journal.keep_up(now);
                self.show_progress(now, end);
            }
            while let Some(event) =
                edition.scenario.events.get(done).filter(|event| event.at <= now)
            {
                self.housing.catch_up(&mut self.fleet, self.backend, event.at)?;
                self.act(event, &edition)?;
                done += 1;
            }
            follower.reach(now);
            errands.into_iter().for_each(|errand| self.run_errand(errand));
            // If something has failed, its error takes the place of this ending.
            let has_failed = self.carriers.iter().any(|carrier| carrier.gauge().has_failed());
            if now >= end || has_failed || self.journal.has_failed() {
                return Ok(Ending::Completed);
            }
            if let Some(gone) = self.housing.step(&mut self.fleet, self.backend, now)? {
                self.listen(Duration::ZERO)?;
                self.fail_open_asks(gone, "the node left before it answered");
            }
            let cue = edition.scenario.events.get(done).map_or(end, |event| event.at);
            let warm = if self.memo.is_warm { end } else { scenario.measured.from };
            let wake = cue.min(end).min(warm).min(next_tick).min(self.housing.due());
            let patience = self.clock.until(wake);
            if patience < Duration::from_millis(1) {
                std::thread::sleep(patience);
            }
            self.listen(patience)?;
            if std::mem::take(&mut self.memo.interrupted) {
                if self.memo.is_draining || !self.lab.was_brought_down() {
                    return Ok(Ending::Interrupted);
                }
                end = self.drain();
            }
        }
    }

    /// Brings the end forward, and returns it. As before the planned one, `traffic` stops first, so
    /// that its last datagrams are not taken for lost.
    fn drain(&mut self) -> Time {
        self.memo.is_draining = true;
        let scenario = &self.plan.scenario;
        let now = self.clock.now();
        let Some(posts) = &self.fleet.posts else { return now.min(scenario.end()) };
        posts.drain();
        self.journal.pen().record(Record::Draining(now));
        (now + (scenario.end() - scenario.measured.until)).min(scenario.end())
    }

    /// Tells the user at once, and again in the summary.
    fn warn(&self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            self.progress.tell(format_args!("warning: {warning}"));
            self.journal.pen().record(Record::Warning(warning));
        }
    }

    fn end_warm_up(&mut self) {
        if !std::mem::replace(&mut self.memo.is_warm, true)
            && self.plan.scenario.measured.from > Time::ZERO
        {
            self.journal.pen().record(Record::WarmedUp(self.fleet.homes.readings()));
        }
    }

    fn show_progress(&self, now: Time, end: Time) {
        let gauges = || self.carriers.iter().map(|carrier| carrier.gauge());
        let frames = gauges().map(|gauge| gauge.frames_sent.load(Relaxed)).sum();
        self.progress.running(now, end, frames, self.memo.answers);
        for mut news in gauges().filter_map(|gauge| gauge.news.lock().ok()) {
            news.drain(..).for_each(|line| self.progress.tell(format_args!("warning: {line}")));
        }
    }

    /// Has the protocols finish, and then gives whatever else is running its notice.
    fn wind_down(&mut self) -> Result<(), Error> {
        self.fleet.paused().clone().into_iter().try_for_each(|node| self.fleet.resume(node))?;
        self.fleet.order_all(&Order::Stop);
        self.memo.stopping = true;
        let mut last_heard = Instant::now();
        while self.fleet.running().next().is_some() && last_heard.elapsed() < STOP_PATIENCE {
            if self.listen(TICK)? {
                last_heard = Instant::now();
            }
            if self.memo.interrupted {
                return Ok(());
            }
        }
        for node in self.fleet.running().collect::<Vec<_>>() {
            self.fleet.kill(node)?;
            self.fail(node, "did not stop when the run ended".into());
            self.fail_open_asks(node, "the node hung");
        }
        self.fleet.hub.terminate()?;
        let deadline = Instant::now() + GRACE;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && !(self.memo.deserted || self.memo.interrupted)
        {
            self.listen(left)?;
        }
        Ok(())
    }

    /// Deals with what the nodes have to say, and returns whether there was anything.
    fn listen(&mut self, patience: Duration) -> Result<bool, Error> {
        let news = self.fleet.news(patience)?;
        let anything = !news.is_empty();
        for news in news {
            match news {
                News::Report(_, Report::Ready) => {}
                News::Report(node, Report::Answer(protocol, answer, at)) => {
                    self.answer(node, &protocol, answer, at)
                }
                News::Report(node, Report::Measured(measured)) => self.measured(node, measured),
                News::Started(node, init) => self.usage.watch(node, init),
                News::Interface(node, state) => {
                    self.carriers.iter_mut().for_each(|it| it.follow_interface(node, state));
                }
                News::Exited(node, role, exit) => self.exited(node, role, exit),
                News::Deserted => self.memo.deserted = true,
                News::Interrupted => self.memo.interrupted = true,
            }
        }
        Ok(anything)
    }

    fn measured(&mut self, node: NodeId, measured: Measurements) {
        let pen = self.journal.pen();
        if !measured.counters.is_empty() {
            pen.record(Record::Counted(node, measured.counters));
        }
        if measured.overflowed > 0 {
            self.memo.overflowed += measured.overflowed;
            let mut share = MediumShare { undelivered: self.memo.overflowed, ..Default::default() };
            share.counts.dropped.host = self.memo.overflowed;
            pen.record(Record::Medium(Counter::Sockets, share));
        }
        for (tag, samples) in measured.latencies {
            pen.write(Entry::Latencies(tag, samples));
        }
    }

    fn exited(&mut self, node: NodeId, role: Role, exit: Exit) {
        let when = self.clock.now().min(self.plan.scenario.end());
        match (role, exit) {
            (Role::Protocols, Exit::Status(0)) if self.memo.stopping => {}
            (Role::Protocols, _) => {
                self.fail(node, format!("{exit} at {when}"));
                self.fail_open_asks(node, "the node crashed");
            }
            (Role::Program { may_fail, .. }, _) if may_fail || exit == Exit::Status(0) => {}
            (Role::Program { is_own, .. }, _) => {
                let whose = if is_own { "its command" } else { "the program of a `run` event" };
                self.fail(node, format!("{whose} {exit} at {when}"));
            }
        }
    }

    fn fail(&mut self, node: NodeId, cause: String) {
        let name = &self.plan.scenario.node(node).name;
        // The summary gives them all. The first is told at once, so that a long run can be stopped.
        if !std::mem::replace(&mut self.memo.has_failure, true) {
            self.progress.tell(format_args!("warning: {name}: {cause}"));
        }
        let log_tail = log_tail(&self.folder.log(name));
        self.journal.pen().record(Record::Failed(Failure { node: name.clone(), cause, log_tail }));
    }

    fn answer(&mut self, node: NodeId, protocol: &str, answer: Answer, at: Time) {
        self.memo.answers += 1;
        self.memo.open_asks.remove(&(node, answer.id.clone()));
        let record = AnswerRecord::new(answer, &self.plan.scenario.node(node).name, protocol, at);
        self.lab.answers.add(&record);
        self.journal.pen().write(Entry::Answer(record));
    }

    /// Every `ask` gets a line in the answers, even if its node is not there to write it.
    fn fail_open_asks(&mut self, node: NodeId, cause: &str) {
        let open: Vec<_> =
            self.memo.open_asks.extract_if(.., |(asker, _), _| *asker == node).collect();
        for ((_, id), (protocol, asked)) in open {
            self.answer(node, &protocol, Answer::failed(&id, asked, cause), self.clock.now());
        }
    }
}
