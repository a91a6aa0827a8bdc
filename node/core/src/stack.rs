//! One node as a state machine: its protocols over the network layer.

use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::hint::black_box;
use std::time::Duration;

use emud_mobility::Trajectory;
use emud_world::{NodeId, Time, TimeOfDay};

use crate::context::Tenancy;
use crate::net::{Net, Notice};
use crate::tallies::Tallies;
use crate::timers::Timers;
use crate::{
    Answer, Context, Counters, Disk, HttpKey, HttpRequest, HttpResponse, Job, JobId, JobResult,
    NodeInputs, Protocol, Received, Registry, RequestId, Ticket, Unreadable,
};

/// The name under which the network layer's own counters and frames go.
pub const NET: &str = "net";

/// Something for the runtime to do.
pub enum Output {
    /// Send a datagram.
    Send {
        /// The interface's index among the node's.
        interface: usize,
        /// A neighbour, or the multicast group.
        to: Option<NodeId>,
        /// The UDP payload.
        datagram: Vec<u8>,
    },
    /// Pass an answer on to the user.
    Answer {
        /// The protocol's name.
        protocol: &'static str,
        /// The answer. It is boxed, so that the other outputs are quick to move.
        answer: Box<Answer>,
    },
    /// Record a latency.
    Latency {
        /// The histogram's tag.
        tag: &'static str,
        /// The sample.
        latency: Duration,
    },
    /// Write a line in the log.
    Log(String),
    /// Run a job.
    Job(Job),
    /// Answer an HTTP request.
    Response(RequestId, Box<HttpResponse>),
}

/// What the protocols of one node share. They are told apart by their numbers.
pub(crate) struct Services {
    pub(crate) name: String,
    pub(crate) clock: TimeOfDay,
    pub(crate) trajectory: Trajectory,
    pub(crate) waypoints_passed: Cell<usize>,
    pub(crate) net: Net,
    pub(crate) disk: Disk,
    pub(crate) timers: Timers<(u8, u64)>,
    pub(crate) jobs: BTreeMap<JobId, (u8, Ticket)>,
    pub(crate) jobs_started: u64,
    pub(crate) outputs: VecDeque<Output>,
}

/// A node without I/O. After each `handle_*`, drain [`Self::poll`] and see [`Self::next_timeout`].
pub struct Stack {
    protocols: Vec<(Tenancy, Box<dyn Protocol>)>,
    services: Services,
}

impl Stack {
    /// Builds a node with that many interfaces, of which it prefers the first. It does nothing until [`Self::start`].
    pub fn new(
        inputs: NodeInputs,
        interfaces: usize,
        registry: Registry<'_>,
    ) -> Result<Self, Unreadable> {
        let mut protocols = Vec::new();
        for (name, bytes) in &inputs.protocols {
            let experiment = (registry.iter().find(|experiment| experiment.name() == name))
                .ok_or_else(|| Unreadable(format!("this build has no protocol `{name}`")))?;
            let tenancy = Tenancy {
                name: experiment.name(),
                number: experiment.number(),
                random: inputs.seed.named(name).stream(),
                counters: Tallies::default(),
            };
            protocols.push((tenancy, experiment.instantiate(bytes)?));
        }
        let services = Services {
            net: Net::new(inputs.id, interfaces, inputs.network, inputs.seed.named(NET).stream()),
            disk: Disk::default(),
            name: inputs.name,
            clock: inputs.clock,
            trajectory: Trajectory::through(Vec::new()),
            waypoints_passed: Cell::new(0),
            timers: Timers::default(),
            jobs: BTreeMap::new(),
            jobs_started: 0,
            outputs: VecDeque::new(),
        };
        Ok(Self { protocols, services })
    }

    /// Gives it storage that outlasts it. Without this, what it stores goes with it.
    pub fn with_disk(mut self, disk: Disk) -> Self {
        self.services.disk = disk;
        self
    }

    /// Tells the node of its movement from now on. The first route comes before [`Self::start`].
    pub fn set_route(&mut self, trajectory: Trajectory) {
        self.services.trajectory = trajectory;
        self.services.waypoints_passed.set(0);
    }

    /// The ports on which its protocols serve HTTP, each with its key if it has one.
    pub fn ports(&self) -> Vec<(u16, Option<HttpKey>)> {
        let protocols = self.protocols.iter().map(|(_, protocol)| protocol);
        protocols.filter_map(|it| Some((it.port()?, it.http_key().map(HttpKey::new)))).collect()
    }

    /// Takes a request that has come to one of those.
    pub fn handle_request(&mut self, now: Time, port: u16, id: RequestId, request: &HttpRequest) {
        self.call(now, None, |protocol, cx| {
            if protocol.port() == Some(port) {
                protocol.on_request(cx, id, request);
            }
        });
        self.settle(now);
    }

    /// Switches the node on.
    pub fn start(&mut self, now: Time) {
        self.services.net.start(now);
        self.call(now, None, |protocol, cx| protocol.start(cx));
        self.settle(now);
    }

    /// Takes a UDP payload that arrived on an interface, if it is only a neighbour's last hello
    /// over again. There is then nothing to poll, and the next timeout is as it was.
    #[inline]
    pub fn absorbs(&mut self, now: Time, interface: usize, datagram: &[u8]) -> bool {
        self.services.net.absorbs(now, interface, datagram)
    }

    /// Brings what the node reads when it says hello into the processor's cache. It changes nothing.
    #[inline]
    pub fn warm_up_to_speak(&self) {
        black_box((self.services.timers.next(), self.services.outputs.len()));
        self.services.net.warm_up_to_speak();
    }

    /// The same for hearing one from `sender`.
    #[inline]
    pub fn warm_up_to_hear(&self, sender: NodeId) {
        self.services.net.warm_up_to_hear(sender);
    }

    /// Takes any UDP payload that arrived on an interface.
    pub fn handle_datagram(&mut self, now: Time, interface: usize, datagram: &[u8]) {
        self.services.net.receive(now, interface, datagram);
        self.settle(now);
    }

    /// Fires the timers that are due.
    pub fn handle_timeout(&mut self, now: Time) {
        self.services.net.handle_timeout(now);
        self.settle(now);
        while let Some((number, token)) = self.services.timers.pop_due(now) {
            self.call(now, Some(number), |protocol, cx| protocol.on_timer(cx, token));
            self.settle(now);
        }
    }

    /// Puts a user's query to one of the protocols.
    pub fn handle_ask(&mut self, now: Time, protocol: &str, id: &str, text: &str) {
        match self.protocols.iter().find(|(tenancy, _)| tenancy.name == protocol) {
            Some((tenancy, _)) => {
                self.call(now, Some(tenancy.number), |protocol, cx| protocol.on_ask(cx, id, text));
            }
            None => {
                let answer =
                    Answer::failed(id, now, format!("this node does not run `{protocol}`"));
                self.services
                    .outputs
                    .push_back(Output::Answer { protocol: NET, answer: answer.into() });
            }
        }
        self.settle(now);
    }

    /// Takes the result of a job.
    pub fn handle_job(&mut self, now: Time, job: JobId, result: JobResult) {
        let Some((number, _)) = self.services.jobs.remove(&job) else { return };
        let mut result = Some(result);
        self.call(now, Some(number), |protocol, cx| {
            if let Some(result) = result.take() {
                protocol.on_job_end(cx, job, result);
            }
        });
        self.settle(now);
    }

    /// Ends the run. What can be polled afterwards holds no datagram and no job.
    pub fn finish(&mut self, now: Time) {
        self.call(now, None, |protocol, cx| protocol.finish(cx));
        std::mem::take(&mut self.services.jobs).values().for_each(|(_, ticket)| ticket.cancel());
        self.services.outputs.retain(|output| !matches!(output, Output::Job(_)));
        while self.services.net.poll_send().is_some() {}
    }

    /// The next thing to do.
    #[inline]
    pub fn poll(&mut self) -> Option<Output> {
        self.services.net.poll_send().or_else(|| self.services.outputs.pop_front())
    }

    /// When [`Self::handle_timeout`] is next needed.
    #[inline]
    pub fn next_timeout(&self) -> Time {
        self.services.timers.next().min(self.services.net.next_timeout())
    }

    /// What has been counted since the last call, by protocol or [`NET`].
    pub fn take_counters(&mut self) -> Vec<(String, Counters)> {
        let protocols =
            self.protocols.iter_mut().map(|(tenancy, _)| (tenancy.name, &mut tenancy.counters));
        (protocols.chain([(NET, self.services.net.counters())]))
            .map(|(owner, counters)| (owner.to_owned(), counters.take()))
            .filter(|(_, counters)| !counters.is_empty())
            .collect()
    }

    /// Calls the protocol with this number, or all of them.
    fn call(
        &mut self,
        now: Time,
        number: Option<u8>,
        mut input: impl FnMut(&mut dyn Protocol, &mut Context<'_>),
    ) {
        for (tenancy, protocol) in &mut self.protocols {
            if number.is_none_or(|number| number == tenancy.number) {
                input(
                    protocol.as_mut(),
                    &mut Context { now, tenancy, services: &mut self.services },
                );
            }
        }
    }

    /// Hands the protocols whatever the network layer has for them.
    fn settle(&mut self, now: Time) {
        while let Some((number, notice)) = self.services.net.poll_notice() {
            self.call(now, number, |protocol, cx| match notice {
                Notice::Message { from, hops, kind, ref payload, frame_bytes } => {
                    protocol.on_message(cx, Received { from, hops, kind, payload, frame_bytes });
                }
                Notice::Advert(from, ref advert) => protocol.on_advert(cx, from, advert),
                Notice::NeighbourUp(node) => protocol.on_neighbour_up(cx, node),
                Notice::NeighbourDown(node) => protocol.on_neighbour_down(cx, node),
                Notice::Unreachable(node) => protocol.on_unreachable(cx, node),
                Notice::TransferEnd(transfer, whole) => {
                    protocol.on_transfer_end(cx, transfer, whole)
                }
            });
        }
    }
}
