//! Clients' operations, and the register in which all SIBs share their sessions.

use std::collections::BTreeMap;

use emud_core::{Answer, Context, Ranges};
use emud_world::{Value, cite};

use super::membership::Role;
use super::operation::{Client, Task, answer};
use super::{Node, nodes};
use crate::sparql::{Action, Statement};
use crate::store::Change;
use crate::term::{self, REGISTER, Term};
use crate::wire::Message;

/// The kinds of entry in the register. A client has a secret, a place and subscriptions.
const SECRET: &str = "<urn:emud:secret>";
const PLACE: &str = "<urn:emud:place>";
const SUBSCRIPTION: &str = "<urn:emud:subscription>";
/// A SIB has left the space.
const GONE: &str = "<urn:emud:gone>";

/// Entries are literals, in every place.
fn plain(term: &Term) -> String {
    if let Value::Text(text) = term::value(term) { text.into() } else { String::new() }
}

impl Node {
    fn entries(&self, kind: &str) -> Vec<(String, String)> {
        self.store
            .entries(kind)
            .iter()
            .map(|(subject, object, _)| (plain(subject), plain(object)))
            .collect()
    }

    /// A change that removes the entries for which `is_gone` holds, and adds others.
    fn amend(&mut self, is_gone: impl Fn(&str, &str, &str) -> bool, added: &[[&str; 3]]) -> Task {
        let mut cancelled = Vec::new();
        for kind in [SECRET, PLACE, SUBSCRIPTION, GONE] {
            let entries = self.store.entries(kind).into_iter();
            cancelled.extend(
                entries
                    .filter(|it| is_gone(&plain(&it.0), kind, &plain(&it.1)))
                    .flat_map(|it| it.2),
            );
        }
        let cancelled = cancelled.into_iter().copied().collect();
        let quad = |[subject, kind, object]: &[&str; 3]| {
            [term::text(subject), (*kind).into(), term::text(object), REGISTER.into()]
        };
        Task::Commit(Change { facts: self.tagged(added.iter().map(quad).collect()), cancelled })
    }

    /// All that have been members and have not left.
    pub(super) fn members(&self) -> Ranges {
        let gone = self.entries(GONE).into_iter().filter_map(|(id, _)| id.parse().ok());
        self.membership.known.without(&gone.collect())
    }

    /// The clients that are here. Of two places, as after a partition, the later holds.
    fn guests(&self) -> Vec<String> {
        let mut places = self.entries(PLACE);
        places.sort();
        let here = format!(" {}", self.id.0);
        BTreeMap::from_iter(places)
            .into_iter()
            .filter(|(_, place)| place.ends_with(&here))
            .map(|it| it.0)
            .collect()
    }

    /// Runs the subscriptions of the clients that are here, and no others.
    pub(super) fn review_sessions(&mut self, cx: &mut Context<'_>) {
        let guests = self.guests();
        let theirs =
            self.entries(SUBSCRIPTION).into_iter().filter(|(client, _)| guests.contains(client));
        let wanted = theirs.filter_map(|(_, entry)| {
            entry.split_once('\n').map(|(id, text)| (id.into(), text.into()))
        });
        self.host_subscriptions(cx, wanted.collect());
    }

    pub(super) fn ask(&mut self, cx: &mut Context<'_>, id: &str, text: &str) {
        let Statement { client, action } = match Statement::parse(text) {
            Ok(statement) => statement,
            Err(cause) => return cx.answer(Answer::failed(id, cx.now(), cause)),
        };
        let (asker, own_id) = (Client::Ask(id.into()), id.to_owned());
        match (client, action) {
            (_, Action::Status) => cx.answer(answer(id, cx.now(), self.status(cx), 0)),
            (_, Action::JoinSpace) => self.join_space(cx, asker),
            (_, Action::LeaveSpace) => self.leave_space(cx, asker),
            (None, Action::Run(steps)) => {
                _ = self.begin(cx, asker, steps.into_iter().map(Task::Sparql).collect())
            }
            (None, Action::Subscribe(step, _)) => self.subscribe(cx, id, step, false),
            (None, Action::Unsubscribe(name)) if self.unsubscribe(&name) => {
                cx.answer(answer(id, cx.now(), Default::default(), 0))
            }
            (None, _) => {
                cx.answer(Answer::failed(id, cx.now(), "this node has no such subscription"))
            }
            (Some(client), action) => {
                let act = move |node: &mut Self, cx: &mut Context<'_>| {
                    node.act_for(cx, &client, &own_id, action)
                };
                self.begin(cx, asker, vec![Task::Then(Box::new(act))]);
            }
        }
    }

    fn act_for(
        &mut self,
        cx: &Context<'_>,
        client: &str,
        id: &str,
        action: Action,
    ) -> Result<Vec<Task>, String> {
        if let Action::Join { secret } = &action {
            let proof: String = self
                .seal
                .prove(&("client", client, secret))
                .iter()
                .map(|it| format!("{it:02x}"))
                .collect();
            if self.entries(SECRET).iter().any(|(name, known)| name == client && *known != proof) {
                return Err(format!("{} has joined with another secret", cite(client)));
            }
            let place = format!("{:020} {}", cx.now().nanos(), self.id.0);
            let is_old = |name: &str, kind: &str, _: &str| name == client && kind != SUBSCRIPTION;
            return Ok(vec![
                self.amend(is_old, &[[client, SECRET, &proof], [client, PLACE, &place]]),
            ]);
        } else if !self.guests().iter().any(|guest| guest == client) {
            return Err(format!("{} has not joined at this SIB", cite(client)));
        }
        Ok(match action {
            Action::Run(steps) => steps.into_iter().map(Task::Sparql).collect(),
            Action::Subscribe(_, text) => vec![
                self.amend(|_, _, _| false, &[[client, SUBSCRIPTION, &format!("{id}\n{text}")]]),
            ],
            Action::Unsubscribe(id) => {
                let is_it = |name: &str, entry: &str| {
                    name == client && entry.starts_with(&format!("{id}\n"))
                };
                if !self.entries(SUBSCRIPTION).iter().any(|(name, entry)| is_it(name, entry)) {
                    return Err(format!("{} has no subscription {}", cite(client), cite(&id)));
                }
                vec![
                    self.amend(|name, kind, entry| kind == SUBSCRIPTION && is_it(name, entry), &[]),
                ]
            }
            _ => vec![self.amend(|name, kind, _| name == client && kind != GONE, &[])],
        })
    }

    /// The orderly exit: its facts go to others, and it is not missed.
    fn leave_space(&mut self, cx: &mut Context<'_>, asker: Client) {
        if std::mem::replace(&mut self.keeping.is_leaving, true) {
            let refuse =
                |_: &mut Self, _: &mut Context<'_>| Err("this SIB is leaving already".into());
            self.begin(cx, asker, vec![Task::Then(Box::new(refuse))]);
            return;
        }
        let hand_over = |node: &mut Self, _: &mut Context<'_>| {
            let facts =
                Change { facts: node.store.facts(|_, is_shared| !is_shared), ..Change::default() };
            Ok(vec![
                Task::Commit(facts),
                node.amend(|_, _, _| false, &[[&node.id.0.to_string(), GONE, ""]]),
            ])
        };
        let go = |node: &mut Self, cx: &mut Context<'_>| {
            node.membership
                .leader()
                .into_iter()
                .for_each(|leader| _ = node.send(cx, leader, &Message::Leave));
            node.membership.role = Role::Out(LEFT.into());
            Ok(Vec::new())
        };
        let id = self.begin(
            cx,
            asker,
            vec![Task::Flush, Task::Then(Box::new(hand_over)), Task::Then(Box::new(go))],
        );
        self.operations.entry(id).and_modify(|operation| operation.is_leaving = true);
    }

    fn join_space(&mut self, cx: &mut Context<'_>, asker: Client) {
        if matches!(&self.membership.role, Role::Out(cause) if cause == LEFT) {
            self.membership = super::Membership::with(self.membership.known.clone());
            self.gauges.start(cx.now());
            self.enter(cx);
        }
        self.return_to_register(cx, asker);
    }

    /// Takes back its word that it has left, if it has given that.
    pub(super) fn return_to_register(&mut self, cx: &mut Context<'_>, asker: Client) {
        let own = self.id.0.to_string();
        if matches!(asker, Client::Ask(_)) || self.entries(GONE).iter().any(|(id, _)| *id == own) {
            let task = self.amend(|id, kind, _| kind == GONE && id == own, &[]);
            self.begin(cx, asker, vec![task]);
        }
    }

    fn status(&self, cx: &Context<'_>) -> (Vec<String>, Vec<Vec<Value>>) {
        let view = self.membership.current();
        let list = |ids: Option<Ranges>| {
            let addresses = ids.iter().flat_map(nodes).map(|id| id.to_string());
            Value::Text(Vec::from_iter(addresses).join(" ").into())
        };
        let role = match self.membership.role {
            Role::Out(_) => "out",
            _ if cx.now() < self.membership.refused_until => "refused",
            _ if view.is_some_and(|view| view.masters.contains(&self.id)) => "master",
            _ if view.is_some() => "member",
            _ => "joining",
        };
        let [c, idiv, prl] = self.gauges.terms(cx, self.conduct.battery);
        let cells = [
            ("address", list(Some(super::ranges([self.id])))),
            ("role", Value::Text(role.into())),
            ("first_master", list(view.map(|it| super::ranges([it.leader.id()])))),
            ("masters", list(view.map(|it| super::ranges(it.masters.iter().copied())))),
            ("members", list(view.map(|it| it.up.clone()))),
            ("down", list(view.map(|it| self.members().without(&it.up)))),
            ("stability", Value::Float(c + idiv + prl)),
            ("c", Value::Float(c)),
            ("idiv", Value::Float(idiv)),
            ("prl", Value::Float(prl)),
            ("interval", Value::Float(self.interval().as_secs_f64())),
            ("quads", Value::Int(self.store.graph().len() as i64)),
            ("accord", Value::Text(format!("{:016x}", self.store.accord()).into())),
        ];
        let (columns, row) =
            cells.into_iter().map(|(name, value)| (name.to_owned(), value)).unzip();
        (columns, vec![row])
    }
}

const LEFT: &str = "this SIB has left the space";
