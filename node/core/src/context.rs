//! A protocol's only way to sense and to act.

use std::any::Any;
use std::time::Duration;

use emud_world::{NodeId, Point, Stream, Time};

use crate::stack::Services;
use crate::tallies::Tallies;
use crate::wire::{MAX_ADVERT, MAX_PAYLOAD, MAX_TRANSFER, Message};
use crate::{Answer, Disk, HttpResponse, Job, JobId, Output, RequestId, Ticket, TransferId};

/// What the name of a counter begins with, if the rest is a line that [`Context::warn`] was given.
pub const WARNING_MARK: &str = "warning/";

/// A message that is larger than the way of sending it allows.
#[derive(Debug, thiserror::Error)]
#[error("a message of {size} bytes is over the limit of {limit}")]
pub struct TooLarge {
    size: usize,
    limit: usize,
}

fn fits(payload: &[u8], limit: usize) -> Result<(), TooLarge> {
    if payload.len() <= limit { Ok(()) } else { Err(TooLarge { size: payload.len(), limit }) }
}

/// A node that has been heard directly and lately.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Neighbour {
    /// Who.
    pub id: NodeId,
    /// When this contact began.
    pub since: Time,
    /// When it was last heard.
    pub heard: Time,
    /// The interface on which it is reached, and when it was last heard on that one.
    pub(crate) interface: u8,
    pub(crate) heard_there: Time,
}

/// What a node keeps for each of its protocols.
pub(crate) struct Tenancy {
    pub(crate) name: &'static str,
    pub(crate) number: u8,
    pub(crate) random: Stream,
    pub(crate) counters: Tallies,
}

/// Handed to a protocol with every input.
pub struct Context<'a> {
    pub(crate) now: Time,
    pub(crate) tenancy: &'a mut Tenancy,
    pub(crate) services: &'a mut Services,
}

impl Context<'_> {
    /// The time of this input.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The time since the last midnight.
    pub fn time_of_day(&self) -> Duration {
        self.now.time_of_day(self.services.clock.0)
    }

    /// This node.
    pub fn id(&self) -> NodeId {
        self.services.net.id()
    }

    /// This node's name.
    pub fn name(&self) -> &str {
        &self.services.name
    }

    /// Where this node is now, as a GPS would say.
    pub fn position(&self) -> Point {
        self.services.trajectory.follow(self.now, &self.services.waypoints_passed)
    }

    /// How it is moving, in metres a second to the east and to the north.
    pub fn velocity(&self) -> [f64; 2] {
        self.services.trajectory.velocity(self.now)
    }

    /// The bytes that this node has sent and received since it started, for all its protocols and
    /// for the network layer, with all their headers.
    pub fn traffic(&self) -> [u64; 2] {
        self.services.net.traffic
    }

    /// Random numbers for this protocol on this node.
    pub fn random(&mut self) -> &mut Stream {
        &mut self.tenancy.random
    }

    /// The neighbours, in order of id.
    pub fn neighbours(&self) -> impl Iterator<Item = Neighbour> {
        self.services.net.neighbours()
    }

    /// Their ids alone, which in a crowd are quicker to read.
    pub fn neighbour_ids(&self) -> impl Iterator<Item = NodeId> {
        self.services.net.neighbour_ids()
    }

    /// How many they are.
    pub fn neighbour_count(&self) -> usize {
        self.services.net.neighbour_count()
    }

    /// How many hops the known route to a node has: 1 for a neighbour.
    pub fn hops_to(&self, node: NodeId) -> Option<u8> {
        self.services.net.hops_to(node, self.now)
    }

    fn message<'p>(&self, kind: u8, payload: &'p [u8]) -> Message<'p> {
        Message { protocol: self.tenancy.number, kind, payload }
    }

    /// Sends up to [`MAX_PAYLOAD`] bytes to whoever is in range. Returns the frame's size.
    pub fn multicast(&mut self, kind: u8, payload: &[u8]) -> Result<usize, TooLarge> {
        fits(payload, MAX_PAYLOAD)?;
        Ok(self.services.net.multicast(self.message(kind, payload)))
    }

    /// Sends up to [`MAX_PAYLOAD`] bytes to everyone within `hops`. Returns the first frame's size.
    pub fn flood(&mut self, hops: u8, kind: u8, payload: &[u8]) -> Result<usize, TooLarge> {
        fits(payload, MAX_PAYLOAD)?;
        Ok(self.services.net.flood(self.now, hops, self.message(kind, payload)))
    }

    /// Sends a message to one node, seeking a route if none is known. It may be lost.
    ///
    /// One of more than [`MAX_PAYLOAD`] bytes goes as a [`Self::transfer`]. Returns the size of
    /// its frames on the first hop, without repeats.
    pub fn unicast(&mut self, to: NodeId, kind: u8, payload: &[u8]) -> Result<usize, TooLarge> {
        fits(payload, MAX_TRANSFER)?;
        let message = self.message(kind, payload);
        Ok(match fits(payload, MAX_PAYLOAD) {
            Ok(()) => self.services.net.unicast(self.now, to, message),
            Err(_) => self.services.net.transfer(self.now, to, message).1,
        })
    }

    /// Sends up to [`MAX_TRANSFER`] bytes to one node, repeating what is lost.
    ///
    /// The message arrives whole and once, or not at all. Transfers may overtake each other.
    pub fn transfer(
        &mut self,
        to: NodeId,
        kind: u8,
        payload: &[u8],
    ) -> Result<TransferId, TooLarge> {
        fits(payload, MAX_TRANSFER)?;
        Ok(self.services.net.transfer(self.now, to, self.message(kind, payload)).0)
    }

    /// Has every later hello carry up to [`MAX_ADVERT`] bytes to this protocol's neighbours.
    pub fn advertise(&mut self, advert: &[u8]) -> Result<(), TooLarge> {
        fits(advert, MAX_ADVERT)?;
        self.services.net.advertise(self.tenancy.number, advert);
        Ok(())
    }

    /// Sets a timer, or moves the one that has this token.
    pub fn set_timer(&mut self, token: u64, at: Time) {
        self.services.timers.set((self.tenancy.number, token), at);
    }

    /// Cancels a timer, if it is set.
    pub fn cancel_timer(&mut self, token: u64) {
        self.services.timers.cancel((self.tenancy.number, token));
    }

    /// Has `work` done outside the state machine. A node's jobs run one at a time, in order.
    pub fn start_job<R: Any + Send>(
        &mut self,
        work: impl FnOnce(&Ticket) -> R + Send + 'static,
    ) -> JobId {
        self.services.jobs_started += 1;
        let (id, ticket) = (JobId(self.services.jobs_started), Ticket::default());
        self.services.jobs.insert(id, (self.tenancy.number, ticket.clone()));
        let job = Job { id, ticket, work: Box::new(|ticket| Box::new(work(ticket))) };
        self.services.outputs.push_back(Output::Job(job));
        id
    }

    /// Asks a job to stop. Its result will not be delivered.
    pub fn cancel_job(&mut self, job: JobId) {
        if let Some((_, ticket)) = self.services.jobs.remove(&job) {
            ticket.cancel();
        }
    }

    /// Gives the user an answer, which goes into `answers.jsonl`.
    pub fn answer(&mut self, answer: Answer) {
        self.services
            .outputs
            .push_back(Output::Answer { protocol: self.tenancy.name, answer: answer.into() });
    }

    /// Answers a request to its port.
    pub fn respond(&mut self, id: RequestId, response: HttpResponse) {
        self.services.outputs.push_back(Output::Response(id, response.into()));
    }

    /// The node's durable storage. A protocol's files begin with its name.
    pub fn disk(&self) -> Disk {
        self.services.disk.clone()
    }

    /// Adds to one of this protocol's counters.
    #[inline]
    pub fn count(&mut self, counter: &'static str, amount: u64) {
        self.tenancy.counters.add(counter, amount);
    }

    /// Adds 1 to a counter whose name is made up on the spot, as evidence for the scoring.
    pub fn mark(&mut self, name: String) {
        self.tenancy.counters.mark(name);
    }

    /// Records a latency. The tag, such as `cqp.latency`, is the stem of the metrics' names.
    pub fn latency(&mut self, tag: &'static str, latency: Duration) {
        self.services.outputs.push_back(Output::Latency { tag, latency });
    }

    /// Says in the run's summary, once, why its results should be distrusted. The node's log gets
    /// the line each time.
    pub fn warn(&mut self, line: impl std::fmt::Display) {
        self.mark(format!("{WARNING_MARK}{line}"));
        self.log(line);
    }

    /// Writes a line in the node's log.
    pub fn log(&mut self, line: impl std::fmt::Display) {
        self.services.outputs.push_back(Output::Log(format!("{}: {line}", self.tenancy.name)));
    }
}
