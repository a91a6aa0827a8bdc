//! What goes into the medium, and what comes out.

use std::sync::Arc;

use emud_world::InterfaceId;
use etherparse::{SlicedPacket, TransportSlice};

/// An Ethernet frame, shared by its receivers.
pub type Frame = Arc<[u8]>;

/// All that the medium has to know of a frame. A simulator need not spell its headers out.
pub trait MediumFrame: Clone {
    /// Its bytes, with all its headers.
    fn size(&self) -> usize;

    /// The interface that it is for. One that is for none, such as a group's, goes to everyone.
    fn addressee(&self) -> Option<InterfaceId>;

    /// Its two ports, if it is a TCP segment.
    fn connection(&self) -> Option<[u16; 2]> {
        None
    }
}

impl MediumFrame for Frame {
    fn size(&self) -> usize {
        self.len()
    }

    fn addressee(&self) -> Option<InterfaceId> {
        self.first_chunk().copied().and_then(InterfaceId::from_mac)
    }

    fn connection(&self) -> Option<[u16; 2]> {
        match SlicedPacket::from_ethernet(self).ok()?.transport? {
            TransportSlice::Tcp(tcp) => Some([tcp.source_port(), tcp.destination_port()]),
            _ => None,
        }
    }
}

/// Something that has come due.
#[derive(Debug, Clone, PartialEq)]
pub enum MediumEvent<F = Frame> {
    /// A link has changed.
    LinkChanged,
    /// An interface has finished sending a frame. On a shared channel, each attempt gives one.
    Sent(InterfaceId, F),
    /// On a shared channel, an interface has dropped a frame at the retry limit. If no RTS was
    /// answered, the frame itself has never been sent.
    GaveUp(InterfaceId, F),
    /// A frame is to be handed to one of its receivers.
    Arrived(InterfaceId, F),
}
