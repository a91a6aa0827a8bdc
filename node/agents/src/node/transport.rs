//! Sealing messages with the community's key, and the ways to send them.

use std::collections::VecDeque;

use emud_core::Context;
use emud_core::seal::Seal;
use emud_core::wire::deflate;
use emud_world::NodeId;

use crate::agent::Serial;
use crate::wire::Message;

pub(super) struct Transport {
    pub(super) seal: Seal,
    /// The last serial that it gave out.
    pub(super) serial: Serial,
    /// Its messages to itself, which are handled once the input in hand has been.
    pub(super) loopback: VecDeque<Message>,
}

pub(super) fn encoded(message: &Message) -> Vec<u8> {
    deflate(postcard::to_stdvec(message).unwrap_or_default())
}

impl Transport {
    pub(super) fn new(id: NodeId, seal: Seal) -> Self {
        Self { seal, serial: Serial { origin: id, life: 0, number: 0 }, loopback: VecDeque::new() }
    }

    pub(super) fn next_serial(&mut self) -> Serial {
        self.serial.number += 1;
        self.serial
    }

    /// Sends a short message, and repeats it for a while if it is lost.
    pub(super) fn tell(&mut self, cx: &mut Context<'_>, to: NodeId, message: Message) {
        if to == cx.id() {
            return self.loopback.push_back(message);
        }
        let sealed = self.seal.close(cx.now(), Some(to), &encoded(&message));
        match message {
            // Their senders repeat these themselves.
            Message::Inquiry(..) | Message::Pending(_) => {
                _ = cx.unicast(to, message.kind(), &sealed)
            }
            _ => _ = cx.transfer(to, message.kind(), &sealed),
        }
    }
}
