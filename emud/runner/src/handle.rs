//! What a run shares between its threads, and with those who watch it and change it.

mod answers;
mod counters;
mod events;
mod feed;
mod query;
mod requests;
mod status;
mod warnings;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::Thread;
use std::time::Duration;

use emud_engine::{Engine, News, Order, Output};
use emud_node::Clock;
use emud_report::RunFile;
use emud_scenario::services::PublishedPort;
use emud_world::{Fault, NodeId, Time};

pub use self::answers::{Answers, Fetched};
pub use self::counters::{Counters, Receptions, Sent};
pub use self::events::Applied;
use self::events::Intake;
use self::feed::Feed;
pub use self::feed::Subscription;
pub use self::query::{LiveQuery, QueryEnd};
pub use self::requests::Request;
use self::requests::Requests;
use self::status::Status;
pub use self::status::{Pending, Phase};
use self::warnings::Warnings;
use crate::folder::Folder;
use crate::status::Error;
use crate::{Capabilities, Interrupt, Plan, lock};

/// How far ahead of the clock links are worked out. A live event cannot come before what has been,
/// and a planner that is held up for longer holds the frames up.
const PLANNING_LEAD: Duration = Duration::from_millis(20);

/// A run that is starting, going on or over.
pub struct RunHandle {
    /// What is run.
    pub plan: Arc<Plan>,
    /// What runs it.
    pub backend: &'static dyn Capabilities,
    /// The results folder's full path.
    pub folder: PathBuf,
    /// The answers to live queries.
    pub answers: Answers,
    /// The frames so far.
    pub counters: Counters,
    /// Nothing waits for a file, a socket or another lock while it has this.
    core: Mutex<Core>,
    planner: OnceLock<Thread>,
    /// Held while live events are taken in, so that they are recorded in order.
    intake: Mutex<Intake>,
    requests: Requests,
    status: Status,
    pending: Mutex<BTreeMap<NodeId, Pending>>,
    warnings: Warnings,
    /// The host's ports that lead into nodes, each with the number that it has got.
    pub ports: OnceLock<Vec<PublishedPort>>,
    interrupt: Interrupt,
}

struct Core {
    engine: Engine,
    feed: Feed,
    /// The time of the order that is being carried out.
    order_in_hand: Time,
}

impl Core {
    fn plan_until(&mut self, until: Time) {
        self.engine.plan_until(until);
        self.feed.publish(self.engine.take_changes(), self.engine.next_plan_due());
    }

    /// Whether all that was due by a time has been done.
    fn has_done(&self, time: Time) -> bool {
        self.order_in_hand.min(self.engine.next_order_due()).min(self.feed.next_due()) > time
    }
}

/// Closes the run when it is dropped.
pub(crate) struct Closing<'a>(&'a RunHandle);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl RunHandle {
    /// Before the set-up.
    pub fn new(
        plan: Arc<Plan>,
        engine: Engine,
        backend: &'static dyn Capabilities,
        folder: &Folder,
        run_file: RunFile,
        interrupt: Interrupt,
    ) -> Result<Self, Error> {
        let warnings = Warnings::default();
        for warning in &plan.warnings {
            warnings.add(Time::ZERO, warning);
        }
        Ok(Self {
            backend,
            folder: std::path::absolute(folder.path()).map_err(Error::writing(folder.path()))?,
            answers: Answers::default(),
            counters: Counters::default(),
            core: Mutex::new(Core { engine, feed: Feed::default(), order_in_hand: Time::NEVER }),
            planner: OnceLock::new(),
            intake: Mutex::new(Intake::new(run_file)),
            requests: Requests::default(),
            status: Status::default(),
            pending: Mutex::default(),
            warnings,
            ports: OnceLock::new(),
            interrupt,
            plan,
        })
    }

    /// What ends the run, and wakes its thread.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// How far the run is in its life.
    pub fn phase(&self) -> Phase {
        self.status.phase()
    }

    /// The nodes whose commands are not ready, as of a moment ago.
    pub fn pending(&self) -> BTreeMap<NodeId, Pending> {
        lock(&self.pending).clone()
    }

    /// For the session: says which those are.
    pub fn set_pending(&self, nodes: BTreeMap<NodeId, Pending>) {
        *lock(&self.pending) = nodes;
    }

    /// The latest warnings, each with its time.
    pub fn warnings(&self) -> Vec<(Time, String)> {
        self.warnings.latest()
    }

    /// For the session: adds one.
    pub fn warn(&self, text: &str) {
        self.warnings.add(self.now(), text);
    }

    /// Waits for time 0. Returns false if the run has ended without getting there.
    pub fn await_start(&self) -> bool {
        self.status.await_start()
    }

    /// Waits until the run's clock shows a time. Returns false if it is ending before that.
    pub fn await_time(&self, time: Time) -> bool {
        self.status.await_time(time)
    }

    /// The time by a real-time run's clock. It is 0 until the run starts, and stops at its end.
    pub fn now(&self) -> Time {
        self.status.now().min(self.plan.scenario.stop)
    }

    /// Waits for time 0, for what can be done only while the run is going in real time.
    pub fn live_clock(&self) -> Result<Clock, Fault> {
        self.backend.require_live()?;
        self.await_start();
        self.status.clock().filter(|_| self.phase() == Phase::Running).ok_or_else(Self::ending)
    }

    /// The refusal of what comes too late.
    pub fn ending() -> Fault {
        Fault::new("the run is ending")
    }

    /// Ends the run early, but as a normal end.
    pub fn bring_down(&self) {
        if self.status.bring_down() {
            self.interrupt.raise();
        }
    }

    /// Looks at the engine, with the time of what it shows. That is the present, or up to the
    /// planner's lead after it. It knows all the nodes that the scenario had before this call. The
    /// run waits meanwhile.
    pub fn inspect<T>(&self, look: impl FnOnce(&mut Engine, Time) -> T) -> T {
        let now = self.now();
        self.with_engine(|engine| {
            engine.admit();
            let planned = engine.horizon() - Duration::from_nanos(1);
            look(engine, now.max(planned))
        })
    }

    /// Leaves a request for the session. One that comes too late is dropped, with its senders.
    pub fn request(&self, request: Request) {
        self.requests.push(request);
        self.interrupt.wake();
    }

    /// For the session: takes those.
    pub fn take_requests(&self) -> Vec<Request> {
        self.requests.take()
    }

    /// For the session, before it first [plans](Self::plan_until): the changes of links from time 0
    /// on. A live event does not hold until every subscriber has made its changes.
    pub fn subscribe(&self) -> Subscription {
        lock(&self.core).feed.subscribe()
    }

    /// For the session: gives the subscribers the changes up to and including a time. From time 0
    /// on, a real-time run does so by itself.
    pub fn plan_until(&self, until: Time) {
        lock(&self.core).plan_until(until);
    }

    pub(crate) fn with_engine<T>(&self, work: impl FnOnce(&mut Engine) -> T) -> T {
        work(&mut lock(&self.core).engine)
    }

    /// Plans just ahead of the clock until the run is closed. It sleeps while nothing is due.
    pub(crate) fn keep_planning(&self, clock: Clock) {
        emud_host::raise_priority();
        _ = self.planner.set(std::thread::current());
        while !self.status.is_closed() {
            let due = {
                let mut core = lock(&self.core);
                core.plan_until(clock.now() + PLANNING_LEAD);
                core.engine.next_plan_due()
            };
            std::thread::park_timeout(clock.until(due - PLANNING_LEAD));
        }
        lock(&self.core).feed.close();
    }

    fn wake_planner(&self) {
        if let Some(planner) = self.planner.get() {
            planner.unpark();
        }
    }

    pub(crate) fn next_order_due(&self) -> Time {
        lock(&self.core).engine.next_order_due()
    }

    /// The next order that is due. The last one has been carried out.
    pub(crate) fn poll_order(&self, now: Time) -> Option<(Time, Order)> {
        let mut core = lock(&self.core);
        if core.engine.next_plan_due() <= now {
            core.plan_until(now);
        }
        let order = core.engine.poll_order(now);
        core.order_in_hand = order.as_ref().map_or(Time::NEVER, |(at, _)| *at);
        order
    }

    /// Gives the engine news, and takes what it has for the results.
    pub(crate) fn exchange(&self, news: Vec<News>) -> Vec<Output> {
        let mut losses = Vec::new();
        let outputs = self.with_engine(|engine| {
            for news in news {
                if let News::Down(_, node, cause) = news {
                    losses.push((node, cause));
                }
                engine.handle(news);
            }
            engine.take_outputs()
        });
        for output in &outputs {
            if let Output::Answer(answer) = output {
                self.answers.add(&self.plan.scenario, answer);
            }
        }
        for (node, cause) in losses {
            self.answers.lose(node, cause);
        }
        outputs
    }

    /// Lets in those who have been waiting for time 0.
    pub fn begin(&self, clock: Option<Clock>) {
        self.status.begin(clock);
    }

    /// Whether it has been ended by [`Self::bring_down`].
    pub fn was_brought_down(&self) -> bool {
        self.status.was_brought_down()
    }

    /// Takes no more events or requests.
    pub fn close(&self) {
        self.status.close();
        self.requests.close();
        self.wake_planner();
    }

    pub(crate) fn close_on_drop(&self) -> Closing<'_> {
        Closing(self)
    }
}
