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

    /// Whether it is a TCP segment that does nothing but acknowledge.
    fn is_acknowledgement(&self) -> bool {
        false
    }
}

impl MediumFrame for Frame {
    fn size(&self) -> usize {
        self.len()
    }

    fn addressee(&self) -> Option<InterfaceId> {
        self.first_chunk().copied().and_then(InterfaceId::from_mac)
    }

    fn is_acknowledgement(&self) -> bool {
        let transport = SlicedPacket::from_ethernet(self).ok().and_then(|packet| packet.transport);
        let Some(TransportSlice::Tcp(tcp)) = transport else { return false };
        tcp.payload().is_empty() && !(tcp.syn() || tcp.fin() || tcp.rst())
    }
}

/// Something that has come due.
#[derive(Debug, Clone, PartialEq)]
pub enum MediumEvent<F = Frame> {
    /// A link has changed.
    LinkChanged,
    /// An interface has finished sending a frame. On a shared channel, each attempt gives one.
    Sent(InterfaceId, F),
    /// A frame is to be handed to one of its receivers.
    Arrived(InterfaceId, F),
}
