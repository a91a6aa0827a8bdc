//! The face of a protocol that runs in a node.

use emud_world::NodeId;

use crate::{Context, HttpRequest, JobId, JobResult, RequestId, TransferId};

/// A message from the same protocol on another node.
#[derive(Debug, Clone, Copy)]
pub struct Received<'a> {
    /// The node that wrote it, which need not be the one that passed it on.
    pub from: NodeId,
    /// How many links it crossed: 1 from a neighbour.
    pub hops: u8,
    /// Its index in [`crate::Experiment::messages`], as the sender claims.
    pub kind: u8,
    /// Bytes from the air: trust nothing about them.
    pub payload: &'a [u8],
    /// The size of the frames that brought it, with all their headers.
    pub frame_bytes: usize,
}

/// A state machine with no sockets, clock or threads. It acts only through its [`Context`].
///
/// Each call should return within a millisecond or so. Slower work goes to [`Context::start_job`].
pub trait Protocol {
    /// The node has been switched on: at time 0, or later after a `kill`.
    fn start(&mut self, cx: &mut Context<'_>);

    /// A message has arrived. Unless it came by [`Context::transfer`], it may be a repeat.
    fn on_message(&mut self, cx: &mut Context<'_>, message: Received<'_>);

    /// A timer has come due.
    fn on_timer(&mut self, cx: &mut Context<'_>, token: u64);

    /// The user asks something. Reply through [`Context::answer`] with the same `id`.
    fn on_ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str);

    /// The port on which it serves HTTP, if it does.
    fn port(&self) -> Option<u16> {
        None
    }

    /// The key that requests from other nodes must bear. Those without it get 401 from the runtime.
    fn http_key(&self) -> Option<&str> {
        None
    }

    /// A request has come to that port. Reply through [`Context::respond`].
    fn on_request(&mut self, _cx: &mut Context<'_>, _id: RequestId, _request: &HttpRequest) {}

    /// The run is ending. Answer what is still open; nothing more is sent, and no job is run.
    fn finish(&mut self, _cx: &mut Context<'_>) {}

    /// A neighbour's hello carried what its protocol gave to [`Context::advertise`]. A hello that
    /// is the same as the one before, in the same contact, is not reported.
    fn on_advert(&mut self, _cx: &mut Context<'_>, _from: NodeId, _advert: &[u8]) {}

    /// A node that was not a neighbour has been heard.
    fn on_neighbour_up(&mut self, _cx: &mut Context<'_>, _neighbour: NodeId) {}

    /// A neighbour has been silent for three hellos.
    fn on_neighbour_down(&mut self, _cx: &mut Context<'_>, _neighbour: NodeId) {}

    /// A search for a route has failed, and the datagrams that waited for it are gone.
    fn on_unreachable(&mut self, _cx: &mut Context<'_>, _destination: NodeId) {}

    /// A transfer has been acknowledged in full, or given up. If given up, it may still have arrived.
    fn on_transfer_end(
        &mut self,
        _cx: &mut Context<'_>,
        _transfer: TransferId,
        _acknowledged: bool,
    ) {
    }

    /// A job that was not cancelled has finished.
    fn on_job_end(&mut self, _cx: &mut Context<'_>, _job: JobId, _result: JobResult) {}
}
