//! What is seen of a datagram on its way.

use emud_world::{InterfaceId, Time};

/// Which datagram of a scenario's `traffic` this is. Its payload begins with it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DatagramId {
    /// Its flow's place in the scenario.
    pub flow: u32,
    /// Its place in the flow.
    pub number: u32,
}

impl DatagramId {
    /// That of a payload, and the rest of the payload.
    #[inline]
    pub fn read(payload: &[u8]) -> Option<(Self, &[u8])> {
        let (flow, rest) = payload.split_first_chunk()?;
        let (number, rest) = rest.split_first_chunk()?;
        Some((Self { flow: u32::from_be_bytes(*flow), number: u32::from_be_bytes(*number) }, rest))
    }
}

/// One step of one datagram.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Sighting {
    /// When.
    pub at: Time,
    /// Which.
    pub datagram: DatagramId,
    /// What has happened to it.
    pub step: Step,
}

/// `ttl` is what the frame's headers allow it still. It falls from hop to hop, and so tells a
/// frame that is repeated from one that has come round again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants say what their fields are")]
pub enum Step {
    /// Its sender has sent it, whether or not there is a route.
    Sent,
    /// A node has offered it to the queue of an interface, for the neighbour `to` if that is known.
    Queued { from: InterfaceId, to: Option<InterfaceId>, ttl: u16 },
    /// The interface has finished sending it, or has tried in vain to get the channel for it.
    Transmitted { from: InterfaceId, to: Option<InterfaceId>, ttl: u16 },
    /// The neighbour that it was for has it.
    Received { by: InterfaceId, ttl: u16 },
    /// It has reached its receiver, over as many links as its TTL shows.
    Arrived { sent: Time, hops: u8 },
    /// It is a reply, and has reached the node that sent its request at this time.
    Answered(Time),
}
