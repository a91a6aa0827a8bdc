//! From time 0 until every process is gone.

mod cues;
mod errands;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use emud_core::{Answer, AnswerRecord};
use emud_host::Exit;
use emud_node::Clock;
use emud_node::control::{Order, Report};
use emud_report::{Ending, Evidence, Failure};
use emud_scenario::{Action, Node};
use emud_world::{NodeId, Time};

use super::carrier::{Carrier, undeliver};
use super::fleet::{Fleet, News, Role};
use super::housing::Housing;
use super::introductions::Introductions;
use super::journal::{Entry, Journal};
use super::stage::Backend;
use crate::folder::Folder;
use crate::live::Lab;
use crate::logbook::Totals;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::results::{add_counters, log_tail, rescore};
use crate::setting;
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
    pub(super) introductions: Introductions<'a>,
    pub(super) clock: Clock,
    pub(super) journal: Journal,
    pub(super) evidence: Evidence,
    pub(super) memo: Memo,
}

/// What the director keeps in mind, and the results do not need.
#[derive(Default)]
pub(super) struct Memo {
    /// The asks that have no answer yet, by node and id, each with its protocol and time.
    open_asks: BTreeMap<(NodeId, String), (String, Time)>,
    answers: u64,
    /// The programs of `emud exec`, in words.
    visits: Vec<(Time, String)>,
    /// Whether the warm-up is over.
    is_warm: bool,
    /// Copies that reached a node but found its socket full.
    overflowed: u64,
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
        self.evidence.elapsed = self.clock.now().min(self.plan.scenario.end()) - Time::ZERO;
        let last = self.lab.close();
        self.end_warm_up();
        if last.number > 0 {
            setting::describe(&last.scenario, &last.links, &mut self.evidence);
        }
        self.evidence.events.append(&mut self.memo.visits);
        self.evidence.events.sort_by_key(|(at, _)| *at);
        let released = self.fleet.release_commands();
        let mut carried = Ok(());
        for carrier in &mut self.carriers {
            carried = carried.and(carrier.stop(&mut self.fleet.hub, &mut self.evidence));
        }
        let stopped = self.wind_down();
        while let Some(&(node, _)) = self.memo.open_asks.keys().next() {
            self.fail_open_asks(node, "the run ended before the node answered");
        }
        undeliver(&mut self.evidence.medium, self.memo.overflowed);

        let Self { plan, fleet, mut carriers, journal, mut evidence, .. } = self;
        carriers.iter_mut().for_each(|carrier| carrier.release(&mut evidence));
        drop((carriers, fleet));
        evidence.teardown_time = ended.elapsed();
        let (Totals { tally, overhead_bytes }, written) = journal.close();
        (evidence.tally, evidence.overhead_bytes) = (tally, overhead_bytes);
        if last.number > 0 {
            rescore(plan, &last.scenario, &last.links, &mut evidence);
        }
        let outcome = [written, released, carried, stopped]
            .into_iter()
            .fold(played, |sofar, next| sofar.and_then(|ending| next.map(|()| ending)));
        evidence.ending = outcome.unwrap_or_else(|error| Ending::Broke(error.to_string()));
        evidence
    }

    fn play(&mut self) -> Result<Ending, Error> {
        let (scenario, end) = (&self.plan.scenario, self.plan.scenario.end());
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
            self.fleet.start_command(node)?;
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
                self.introductions.revise(from, &edition.links);
                next_tick = now;
            }
            if now >= scenario.measured.from {
                self.end_warm_up();
            }
            if now >= next_tick {
                next_tick = now + TICK;
                self.introductions.make(&mut self.fleet, now)?;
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
            let wake = cue.min(warm).min(next_tick).min(self.housing.due());
            let patience = self.clock.until(wake);
            if patience < Duration::from_millis(1) {
                std::thread::sleep(patience);
            }
            self.listen(patience)?;
            if std::mem::take(&mut self.memo.interrupted) {
                return Ok(Ending::Interrupted);
            }
        }
    }

    fn end_warm_up(&mut self) {
        if !std::mem::replace(&mut self.memo.is_warm, true)
            && self.plan.scenario.measured.from > Time::ZERO
        {
            self.evidence.warm_readings = self.fleet.homes.readings();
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
                News::Report(node, Report::Measured(measured)) => {
                    add_counters(&mut self.evidence, node, measured.counters);
                    self.memo.overflowed += measured.overflowed;
                    for (tag, samples) in measured.latencies {
                        self.journal.pen().write(Entry::Latencies(tag, samples));
                    }
                }
                News::Exited(node, role, exit) => self.exited(node, role, exit),
                News::Deserted => self.memo.deserted = true,
                News::Interrupted => self.memo.interrupted = true,
            }
        }
        Ok(anything)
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
        if self.evidence.failures.is_empty() {
            self.progress.tell(format_args!("warning: {name}: {cause}"));
        }
        let log_tail = log_tail(&self.folder.log(name));
        self.evidence.failures.push(Failure { node: name.clone(), cause, log_tail });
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
