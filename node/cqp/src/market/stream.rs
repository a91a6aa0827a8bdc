//! The winner's side of a stream: one row for each pull.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use emud_core::wire::{MAX_PAYLOAD, MAX_TRANSFER};
use emud_world::{NodeId, Time};

use crate::env::Env;
use crate::holdings::{InstanceId, Tuple};
use crate::tally;
use crate::wire::{Encoded, Filter, Message, Session};

/// The most rows that one pull may pass over, so that a filter never holds the node up.
const MAX_SKIPPED: u64 = 4096;
/// A row that fills several datagrams is the network layer's to repeat, for about this long.
const TRANSFER_TIME: Duration = Duration::from_secs(15);

/// Whether rows may yet be added to a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Outlook {
    More,
    Complete,
    Failed,
}

pub(super) struct Stream {
    contractor: NodeId,
    session: Session,
    pub(super) rows: VecDeque<Tuple>,
    filter: Filter,
    /// A match made only of instances that have been sent would tell the contractor nothing.
    sent: BTreeSet<InstanceId>,
    /// The number of the next reply.
    next: u32,
    /// Whether that has been asked for.
    pulled: bool,
    /// The previous reply, and when it was sent.
    last: Option<(Encoded, Time)>,
}

impl Stream {
    pub(super) fn new(contractor: NodeId, session: Session) -> Self {
        let (rows, filter, sent) = Default::default();
        Self { contractor, session, rows, filter, sent, next: 0, pulled: false, last: None }
    }

    pub(super) fn on_pull(
        &mut self,
        env: &mut Env<'_, '_>,
        number: u32,
        filter: Filter,
        outlook: Outlook,
    ) {
        if number == self.next {
            self.filter.update(filter);
            self.pulled = true;
            self.reply(env, outlook);
            if self.pulled {
                env.send(self.contractor, &Message::Wait(self.session, number));
            }
        } else if let Some((reply, sent)) =
            self.last.as_mut().filter(|_| number.wrapping_add(1) == self.next)
        {
            if reply.payload().len() > MAX_PAYLOAD && env.now() - *sent < TRANSFER_TIME {
                env.send(self.contractor, &Message::Wait(self.session, number));
            } else {
                *sent = env.now();
                env.send_encoded(self.contractor, reply);
            }
        }
    }

    /// Answers the pull that is waiting, if there is one and its answer is known.
    pub(super) fn reply(&mut self, env: &mut Env<'_, '_>, outlook: Outlook) {
        if !self.pulled {
            return;
        }
        let reply = match (self.next_row(env), outlook) {
            (Some(row), _) => row,
            (None, _) if !self.rows.is_empty() => return,
            (None, Outlook::More) => return,
            (None, Outlook::Complete) => Message::End(self.session, self.next).encode(),
            (None, Outlook::Failed) => Message::Error(self.session).encode(),
        };
        env.send_encoded(self.contractor, &reply);
        self.last = Some((reply, env.now()));
        self.pulled = false;
        self.next = self.next.wrapping_add(1);
    }

    fn next_row(&mut self, env: &mut Env<'_, '_>) -> Option<Encoded> {
        let mut row = None;
        let mut skipped = 0;
        while row.is_none()
            && skipped < MAX_SKIPPED
            && let Some(tuple) = self.rows.pop_front()
        {
            let news = tuple.iter().any(|instance| !self.sent.contains(&instance.id));
            if news && self.filter.passes(&tuple) {
                self.sent.extend(tuple.iter().map(|instance| instance.id));
                let encoded = Message::Row(self.session, self.next, tuple).encode();
                if encoded.payload().len() <= MAX_TRANSFER {
                    row = Some(encoded);
                } else {
                    env.cx.log("a row is too large to send, and is left out");
                }
            } else {
                skipped += 1;
            }
        }
        if skipped > 0 {
            env.charge(skipped);
            env.cx.count(tally::FILTERED, skipped);
        }
        row
    }
}
