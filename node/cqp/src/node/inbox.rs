//! Where a message from the air goes, and whose account it is charged to.

use emud_core::{Context, Received};
use emud_world::NodeId;
use rand::RngExt;

use super::active::ActiveQuery;
use super::{BACKGROUND, Node, gossip};
use crate::cost::{self, Account};
use crate::env::{Input, packets};
use crate::inputs::{NodeConfig, Role};
use crate::market::Service;
use crate::prefetch::Bidder;
use crate::tally;
use crate::wire::{self, ActiveQueryId, Call, Message, Preview, Request, Rest, Session};

/// A node with this many bids, contracts and requests open stays silent.
const MAX_SERVICES: usize = 128;

impl Node {
    pub(super) fn receive(&mut self, cx: &mut Context<'_>, received: Received<'_>) {
        let Received { from, kind, payload, .. } = received;
        let NodeConfig { role, willingness, .. } = self.local.config;
        let account = match wire::preview(kind, payload) {
            Preview::Gossip if role == Role::Beacon => Account::Background,
            Preview::Call(2..) if role == Role::Beacon => Account::Others,
            // A node that never bids has no reason to find out whether it could.
            Preview::Call(_) if willingness == 0.0 => Account::Others,
            _ => match Message::decode(kind, payload) {
                Some(message) => self.route(cx, from, message),
                None => return cx.count(tally::MALFORMED, 1),
            },
        };
        let ledger = account.ledger();
        cx.count(ledger.computing, cost::READ);
        cx.count(ledger.packets_received, packets(received.payload.len()));
        cx.count(ledger.bytes_received, received.frame_bytes as u64);
    }

    fn on_call(&mut self, cx: &mut Context<'_>, from: NodeId, session: Session, call: Call) {
        if self.services.len() >= MAX_SERVICES || self.services.contains_key(&(from, session)) {
            return;
        }
        let busy = |id: &&ActiveQueryId| matches!(self.active_queries.get(id), Some(ActiveQuery::Service(s)) if s.is_busy());
        let queue = self.services.values().filter(busy).count() as u32;
        let mut env = self.local.env(cx, BACKGROUND, Account::Others);
        if let Some(service) = Service::consider(&mut env, from, session, call, queue) {
            self.begin(cx, ActiveQuery::Service(Box::new(service)));
        }
    }

    /// An unwilling node says so, which spares the asker from trying again.
    fn on_request(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        session: Session,
        request: Request,
    ) {
        if self.services.len() >= MAX_SERVICES || self.services.contains_key(&(from, session)) {
            return;
        }
        if cx.random().random::<f64>() < self.local.config.willingness {
            self.begin(cx, ActiveQuery::Bidder(Box::new(Bidder::new(from, session, request))));
        } else {
            let refusal = Message::Delivery(session, Vec::new(), Rest::Unsent(Vec::new()));
            self.local.env(cx, BACKGROUND, Account::Others).send(from, &refusal);
        }
    }

    /// Hands a message on, and returns whose account it belongs to.
    fn route(&mut self, cx: &mut Context<'_>, from: NodeId, message: Message) -> Account {
        use Message::{
            Award, Bid, ContractorAck, Delivery, End, Error, Pull, Row, Wait, WinnerAck,
        };
        match message {
            Message::Solicit(advert) => {
                self.meet(cx, from, advert);
                self.local.background(cx).send(from, &Message::Advert(self.advert.clone()));
                Account::Background
            }
            Message::Advert(advert) => {
                self.meet(cx, from, advert);
                Account::Background
            }
            Message::Gossip(_) if let Some(prefetcher) = self.prefetcher => {
                self.drive(cx, prefetcher, Input::Message(from, message));
                Account::Background
            }
            Message::Gossip(batch) => {
                let mut env = self.local.background(cx);
                gossip::listen(&mut env, &batch);
                env.make_room();
                self.advertise(cx);
                Account::Background
            }
            Message::Call(session, call) => {
                self.on_call(cx, from, session, call);
                Account::Others
            }
            Message::Request(session, request) => {
                self.on_request(cx, from, session, request);
                Account::Others
            }
            Award(session, _) | ContractorAck(session) | Pull(session, ..) => {
                match self.services.get(&(from, session)) {
                    Some(&id) => self.drive(cx, id, Input::Message(from, message)),
                    None => {
                        self.local.env(cx, BACKGROUND, Account::Others).send(from, &Error(session))
                    }
                }
                Account::Others
            }
            Bid(session, _)
            | WinnerAck(session)
            | Row(session, ..)
            | Wait(session, _)
            | End(session, _)
            | Delivery(session, ..)
            | Error(session) => {
                let account = self
                    .active_queries
                    .get(&session.active)
                    .map_or(Account::Own, ActiveQuery::account);
                self.drive(cx, session.active, Input::Message(from, message));
                account
            }
        }
    }
}
