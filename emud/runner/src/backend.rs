//! What a backend is: the only place where the ways to run nodes meet the engine.

use std::sync::Arc;
use std::time::Instant;

use emud_engine::{News, Order, Output};
use emud_node::Clock;
use emud_report::{Evidence, Failure, Record};
use emud_world::{Fault, NodeId, Time};

use crate::folder::Folder;
use crate::progress::Progress;
use crate::results::log_tail;
use crate::start::StartAt;
use crate::status::Error;
use crate::{Capabilities, Plan, ResultsWriter, RunHandle};

/// A way to run nodes and to carry their frames.
pub trait Backend: Capabilities {
    /// Refuses a scenario that it cannot honour, once the first links are known.
    fn check(&self, _plan: &Plan) -> Result<(), Fault> {
        Ok(())
    }

    /// Secures what a run needs of this host, before anything is written or changed. `force` allows
    /// a card that carries the default route.
    fn reserve(&self, plan: &Plan, force: bool) -> Result<Box<dyn Reservation>, Error>;
}

/// What a backend holds for one run, until that starts.
pub trait Reservation: Send {
    /// The backend that it is for. `auto` has chosen one by now.
    fn backend(&self) -> &'static dyn Backend;

    /// That backend and what it has taken, for people.
    fn outline(&self, plan: &Plan) -> String;

    /// Does the run, as a rule by setting a [`Session`] up and giving it to [`run`](crate::run).
    ///
    /// An error means that it never started. What goes wrong later is in the evidence.
    fn run(self: Box<Self>, context: Context<'_>) -> Result<Evidence, Error>;
}

/// One run on one backend, from time 0 until its nodes are gone.
///
/// It gets the changes of links by [subscribing](RunHandle::subscribe) to them, on whichever thread
/// makes them.
pub trait Session {
    /// The clock that it follows, unless it keeps virtual time.
    fn clock(&self) -> Option<Clock>;

    /// Whether the set-up was completed, and has neither failed nor been interrupted.
    fn is_ready(&self) -> bool;

    /// How far it has got.
    fn now(&self) -> Time;

    /// Carries out an order that is due `at` a time that has come.
    fn carry_out(&mut self, at: Time, order: Order) -> Result<(), Error>;

    /// Lets time pass until `until` at the latest. It returns within a fraction of a second, and at
    /// once if the run's thread is [woken](crate::Interrupt::wake).
    fn advance(&mut self, until: Time) -> Result<(), Error>;

    /// Takes what has happened for the engine to know.
    fn take_news(&mut self) -> Vec<News>;

    /// Adds to the results.
    fn write(&mut self, output: Output);

    /// The transmissions so far.
    fn frames_sent(&self) -> u64;

    /// Whether it cannot go on. [`Self::stop`] or the results will say why.
    fn has_failed(&self) -> bool;

    /// Has the scenario's `traffic` send no more.
    fn stop_traffic(&mut self);

    /// Ends the run: carries no more frames, and has the nodes give their last answers and stop.
    fn stop(&mut self) -> Result<(), Error>;

    /// Gives the host back what it had, and hands the results over.
    fn close(self: Box<Self>) -> ResultsWriter;
}

/// What a session is given.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// What to run.
    pub plan: &'a Plan,
    /// What it shares with the engine, and with those who watch.
    pub handle: &'a Arc<RunHandle>,
    /// Where the results go.
    pub folder: &'a Folder,
    /// For telling the user.
    pub progress: &'a Progress,
    /// When the command was given.
    pub began: Instant,
    /// When time 0 is, if not as soon as it can be.
    pub start_at: Option<StartAt>,
}

/// Makes the records of nodes and commands that fail.
pub struct Failures<'a> {
    context: Context<'a>,
    has_told: bool,
}

impl<'a> Failures<'a> {
    /// Before the first.
    pub fn new(context: Context<'a>) -> Self {
        Self { context, has_told: false }
    }

    /// The summary gives them all. The first is told at once, so that a long run can be stopped.
    pub fn record(&mut self, node: NodeId, cause: String) -> Record {
        let Context { plan, handle, folder, progress, .. } = self.context;
        let node = plan.scenario.node(node).name.clone();
        handle.warn(&format!("{node}: {cause}"));
        if !std::mem::replace(&mut self.has_told, true) {
            progress.warn(format_args!("{node}: {cause}"));
        }
        let log_tail = log_tail(&folder.log(&node));
        Record::Failed(Failure { node, cause, log_tail })
    }
}
