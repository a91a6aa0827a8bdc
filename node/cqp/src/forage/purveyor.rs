//! The answering side of one request. Every node has it, whatever its own policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_world::{NodeId, Time};
use rand::RngExt;

use crate::desk::{Desk, Input};
use crate::evaluation::{Evaluated, Finding};
use crate::holdings::{Instance, InstanceId};
use crate::wire::{self, MAX_WANTS, Message, Request, Rest, Session};

/// Whatever is asked for, a delivery stops at about this size, which a short contact can carry.
const MAX_BYTES: usize = 32 << 10;

pub(crate) struct Purveyor {
    pub(crate) asker: NodeId,
    pub(crate) session: Session,
    request: Request,
    /// The want that is being scanned for.
    next: usize,
    rows: BTreeMap<InstanceId, Arc<Instance>>,
    bytes: usize,
    unsent: u64,
}

impl Purveyor {
    pub(crate) fn new(asker: NodeId, session: Session, mut request: Request) -> Self {
        request.wants.truncate(MAX_WANTS);
        Self { asker, session, request, next: 0, rows: BTreeMap::new(), bytes: 0, unsent: 0 }
    }

    pub(crate) fn due(&self) -> Option<Time> {
        (self.next < self.request.wants.len()).then_some(Time::NEVER)
    }

    pub(crate) fn handle(&mut self, desk: &mut Desk<'_, '_>, input: Input) {
        match input {
            Input::Start => {}
            Input::Evaluated(Evaluated { finding, .. }) => {
                if let Finding::Survey(survey) = finding {
                    self.choose(desk, survey.operands.concat());
                }
                self.next += 1;
            }
            Input::Timer | Input::Peer | Input::Message(..) => return,
        }
        let knows = |class: &u16| desk.held.ontology.knows(*class);
        while let Some(want) = self.request.wants.get(self.next) {
            if matches!(want.join.classes(), [class] if knows(class)) {
                return desk.survey(want.join.clone(), 0);
            }
            self.next += 1;
        }
        self.deliver(desk);
    }

    /// If there are too many, the choice starts anywhere, so that asking again brings others.
    fn choose(&mut self, desk: &mut Desk<'_, '_>, mut found: Vec<Arc<Instance>>) {
        let want = &self.request.wants[self.next];
        let alive = Time::from_seconds(want.alive.into());
        found.retain(|row| row.lives_at(alive) && !self.request.held.may_hold(row.id));
        if found.is_empty() {
            return;
        }
        let (start, mut sent) = (desk.cx.random().random_range(0..found.len() as u32), 0);
        found.rotate_left(start as usize);
        for row in found {
            if sent == want.rows || self.bytes >= MAX_BYTES {
                self.unsent |= 1 << self.next;
                break;
            }
            (self.bytes, sent) = (self.bytes + wire::size(&row), sent + 1);
            self.rows.insert(row.id, row);
        }
    }

    /// A delivery that fills several datagrams goes by the network layer's reliable transfer.
    fn deliver(&mut self, desk: &mut Desk<'_, '_>) {
        let mut rows = Vec::from_iter(std::mem::take(&mut self.rows).into_values());
        let singles = if self.request.singly { rows.len().saturating_sub(1) } else { 0 };
        for row in rows.drain(..singles) {
            desk.send(self.asker, &Message::Delivery(self.session, vec![row], Rest::Follows));
        }
        desk.send(self.asker, &Message::Delivery(self.session, rows, Rest::Unsent(self.unsent)));
    }
}
