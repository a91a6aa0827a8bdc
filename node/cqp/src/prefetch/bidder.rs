//! The answering side of one request. Every node has it, whatever its own policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_world::{NodeId, Time};

use crate::env::{Env, Input};
use crate::evaluation::{Evaluated, Finding};
use crate::holdings::{Instance, InstanceId};
use crate::wire::{self, Cursor, MAX_WANTS, Message, Request, Rest, Session};

/// Whatever is asked for, a delivery stops at about this size, which a short contact can carry.
const MAX_BYTES: usize = 32 << 10;

pub(crate) struct Bidder {
    pub(crate) asker: NodeId,
    pub(crate) session: Session,
    request: Request,
    /// The want that is being scanned for.
    next: usize,
    rows: BTreeMap<InstanceId, Arc<Instance>>,
    bytes: usize,
    unsent: Vec<(u8, Cursor)>,
}

impl Bidder {
    pub(crate) fn new(asker: NodeId, session: Session, mut request: Request) -> Self {
        request.wants.truncate(MAX_WANTS);
        Self {
            asker,
            session,
            request,
            next: 0,
            rows: BTreeMap::new(),
            bytes: 0,
            unsent: Vec::new(),
        }
    }

    pub(crate) fn due(&self) -> Option<Time> {
        (self.next < self.request.wants.len()).then_some(Time::NEVER)
    }

    pub(crate) fn handle(&mut self, env: &mut Env<'_, '_>, input: Input) {
        match input {
            Input::Start => {}
            Input::Evaluated(Evaluated { finding, .. }) => {
                if let Finding::Survey(survey) = finding {
                    self.choose(survey.operands.concat());
                }
                self.next += 1;
            }
            Input::Timer | Input::Peer | Input::Message(..) => return,
        }
        let knows = |class: &u16| env.held.ontology.knows(*class);
        while let Some((want, _)) = self.request.wants.get(self.next) {
            if matches!(want.join.classes(), [class] if knows(class)) {
                return env.survey(want.join.clone(), 0);
            }
            self.next += 1;
        }
        self.deliver(env);
    }

    fn choose(&mut self, mut found: Vec<Arc<Instance>>) {
        let (want, mut cursor) = self.request.wants[self.next].clone();
        let alive = Time::from_seconds(want.alive.into());
        found.retain(|row| row.lives_at(alive) && Some(row.id) > cursor);
        for (sent, row) in (0..).zip(found) {
            if sent == want.rows || self.bytes >= MAX_BYTES {
                return self.unsent.push((self.next as u8, cursor));
            }
            self.bytes += wire::size(&row);
            cursor = Some(row.id);
            self.rows.insert(row.id, row);
        }
    }

    /// A delivery that fills several datagrams goes by the network layer's reliable transfer.
    fn deliver(&mut self, env: &mut Env<'_, '_>) {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows).into_values());
        let singles = if self.request.singly { rows.len().saturating_sub(1) } else { 0 };
        for row in rows.drain(..singles) {
            env.send(self.asker, &Message::Delivery(self.session, vec![row], Rest::Follows));
        }
        let rest = Rest::Unsent(std::mem::take(&mut self.unsent));
        env.send(self.asker, &Message::Delivery(self.session, rows, rest));
    }
}
