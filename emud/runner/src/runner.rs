//! The loop that has a backend follow the engine, from time 0 until the end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_engine::Output;
use emud_report::{Ending, Evidence, Record};
use emud_world::Time;
use tracing::{debug, info};

use crate::rescoring::rescore;
use crate::results::cut_logs;
use crate::status::Error;
use crate::{Context, Session, routes};

/// How often the progress is shown and the movement recorded, in real time.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
const MOVEMENT_INTERVAL: Duration = Duration::from_secs(1);

/// Takes a session from just before time 0 to its end.
pub fn run<'a>(session: Box<dyn Session + 'a>, context: Context<'a>) -> Evidence {
    context.folder.mark_latest();
    info!(setup = ?context.began.elapsed(), "the nodes are ready");
    let mut runner = Runner {
        context,
        session,
        end: context.plan.scenario.stop,
        last_progress: None,
        last_movement: Instant::now(),
    };
    let played = std::thread::scope(|scope| {
        // However the run ends, this lets the planning thread return.
        let _closing = context.handle.close_on_drop();
        if !runner.session.is_ready() {
            // A node that did not get ready is among the failures.
            let has_failed = runner.session.has_failed();
            return Ok(if has_failed { Ending::Completed } else { Ending::Interrupted });
        }
        if let Some(clock) = runner.session.clock() {
            let thread = std::thread::Builder::new().name("emud-planner".into());
            let planning = thread.spawn_scoped(scope, move || context.handle.keep_planning(clock));
            planning.map_err(Error::trying("start a thread"))?;
        }
        runner.play()
    });
    runner.finish(played)
}

struct Runner<'a> {
    context: Context<'a>,
    session: Box<dyn Session + 'a>,
    /// `emud down` brings it forward.
    end: Time,
    last_progress: Option<Instant>,
    last_movement: Instant,
}

impl Runner<'_> {
    fn play(&mut self) -> Result<Ending, Error> {
        let handle = self.context.handle;
        self.dispatch(Time::ZERO)?;
        self.session.advance(Time::ZERO)?;
        handle.begin(self.session.clock());
        let mut is_draining = false;
        loop {
            let now = self.session.now().min(self.end);
            self.dispatch(now)?;
            self.tick(now)?;
            // If something has failed, its error takes the place of this ending.
            if now >= self.end || self.session.has_failed() {
                return Ok(Ending::Completed);
            }
            if handle.interrupt().take() {
                if is_draining || !handle.was_brought_down() {
                    return Ok(Ending::Interrupted);
                }
                is_draining = true;
                self.drain();
            }
            self.session.advance(self.end.min(handle.next_order_due()))?;
        }
    }

    /// Has the backend carry out the orders that are due, and tells the engine what comes of each.
    fn dispatch(&mut self, now: Time) -> Result<(), Error> {
        self.exchange();
        while let Some((at, order)) = self.context.handle.poll_order(now) {
            debug!(%at, %order, "carrying out");
            self.session.carry_out(at, order)?;
            self.exchange();
        }
        self.exchange();
        Ok(())
    }

    fn exchange(&mut self) {
        for output in self.context.handle.exchange(self.session.take_news()) {
            self.session.write(output);
        }
    }

    fn tick(&mut self, now: Time) -> Result<(), Error> {
        let Context { handle, progress, .. } = self.context;
        if self.last_progress.is_some_and(|last| last.elapsed() < PROGRESS_INTERVAL) {
            return Ok(());
        }
        self.last_progress = Some(Instant::now());
        progress.running(now, self.end, self.session.frames_sent(), handle.answers.count());
        if self.last_movement.elapsed() >= MOVEMENT_INTERVAL {
            self.last_movement = Instant::now();
            handle.with_engine(|engine| engine.record_movement(now));
        }
        Ok(handle.with_engine(|engine| engine.planner().check())?)
    }

    /// Brings the end forward. As before the planned one, `traffic` stops first, so that its last
    /// datagrams are not taken for lost.
    fn drain(&mut self) {
        let now = self.session.now();
        if !self.context.plan.scenario.traffic.is_empty() {
            self.session.stop_traffic();
            self.session.write(Output::Record(Record::Draining(now)));
        }
        self.end = self.end.min(now + self.drain_time());
    }

    fn drain_time(&self) -> Duration {
        let scenario = &self.context.plan.scenario;
        if scenario.traffic.is_empty() {
            Duration::ZERO
        } else {
            scenario.stop - scenario.measured.until
        }
    }

    fn finish(mut self, played: Result<Ending, Error>) -> Evidence {
        let Context { plan, handle, folder, .. } = self.context;
        let ended = Instant::now();
        let end = self.session.now().min(plan.scenario.stop);
        // A repeat has a drain even if this run had none, and must still send all that this did.
        let end_of_repeat = self.end.min(end + self.drain_time()).max(end);
        info!(%end, "the run is over");
        let stopped = self.session.stop();
        self.exchange();
        let (planned, amended, has_changed) = handle.with_engine(|engine| {
            engine.finish(self.session.now());
            engine.record_movement(end);
            (engine.planner().check(), engine.amended_scenario(), engine.has_changed_network())
        });
        self.exchange();
        let mut writer = self.session.close();
        let teardown_time = ended.elapsed();

        let Evidence { protocols, flows, .. } = writer.evidence();
        let mut records = Vec::from_iter(cut_logs(&plan.scenario, folder));
        if let Some(scenario) = amended {
            records.extend(rescore(protocols, &Arc::new(scenario), end));
        }
        if has_changed {
            let forecast = routes::warnings(&plan.scenario, &plan.preview);
            records.extend(forecast.into_iter().map(Record::Withdrawn));
        } else if !plan.is_part() {
            let warning = routes::undelivered(&plan.scenario, &plan.preview, flows, end);
            records.extend(warning.map(Record::Warning));
        }
        records.extend(
            handle.finish_run_file(end_of_repeat).err().map(|it| Record::Warning(it.to_string())),
        );
        for record in records {
            writer.record(record);
        }
        let ending =
            played.and_then(|ending| stopped.and(planned.map_err(Error::from)).map(|()| ending));
        let ending = ending.unwrap_or_else(|error| Ending::Broke(error.to_string()));
        writer.close(end, ending, teardown_time)
    }
}
