//! What clients ask: the operations that their statements become, and the answers that they get.

use emud_core::{Answer, AnswerStatus, Context, Ranges, RequestId};
use emud_world::{Time, Value, cite};

use super::local::{Local, nodes, ranges};
use super::membership::Membership;
use super::register;
use crate::sparql::{Action, Step};
use crate::store::Change;

pub(super) enum Client {
    Ask(String),
    /// With the media types that it accepts, the best first.
    Http(RequestId, Vec<String>),
    Subscription(String),
    /// The SIB itself.
    Nobody,
}

/// One step of an operation.
pub(super) enum Task {
    Sparql(Step),
    Commit(Change),
    /// Waits for the writes to the disk that are under way.
    Flush,
    /// A named client's statement, which has to wait until the register is up to date.
    ForClient {
        client: String,
        id: String,
        action: Action,
    },
    Fail(&'static str),
    /// Gives the SIB's own facts to others, and notes in the register that it has left.
    HandOver,
    /// Tells the master that it leaves.
    Depart,
}

impl Task {
    pub(super) fn all(steps: Vec<Step>) -> Vec<Self> {
        steps.into_iter().map(Self::Sparql).collect()
    }
}

/// What a named client's statement comes to, as the register now stands.
pub(super) fn plan(
    cx: &Context<'_>,
    local: &mut Local,
    client: &str,
    id: &str,
    action: Action,
) -> Result<Vec<Task>, String> {
    let replica = &mut local.replica;
    let is_here = register::clients_at(replica.store(), cx.id()).iter().any(|it| it == client);
    let change = match action {
        Action::Join { secret } => {
            let proof = local.transport.seal.prove(&("client", client, &secret));
            let proof: String = proof.iter().map(|byte| format!("{byte:02x}")).collect();
            register::join(replica, client, &proof, cx.id(), cx.now())?
        }
        _ if !is_here => return Err(format!("{} has not joined at this SIB", cite(client))),
        Action::Run(steps) => return Ok(Task::all(steps)),
        Action::Subscribe(_, text) => register::subscribe(replica, client, id, &text),
        Action::Unsubscribe(id) => register::unsubscribe(replica, client, &id)?,
        _ => register::leave(replica, client),
    };
    Ok(vec![Task::Commit(change)])
}

/// The columns and the one row of `STATUS`.
pub(super) fn status(
    cx: &Context<'_>,
    local: &Local,
    membership: &Membership,
) -> (Vec<String>, Vec<Vec<Value>>) {
    let view = membership.current();
    let list = |ids: Option<Ranges>| {
        let addresses = ids.iter().flat_map(nodes).map(|id| id.to_string());
        Value::Text(Vec::from_iter(addresses).join(" ").into())
    };
    let role = match view {
        _ if membership.is_out() => "out",
        _ if membership.is_refused(cx.now()) => "refused",
        Some(view) if view.masters.contains(&cx.id()) => "master",
        Some(_) => "member",
        None => "joining",
    };
    let [c, idiv, prl] = local.gauges.terms(cx);
    let store = local.replica.store();
    let cells = [
        ("address", list(Some(ranges([cx.id()])))),
        ("role", Value::Text(role.into())),
        ("first_master", list(view.map(|it| ranges([it.leader.id()])))),
        ("masters", list(view.map(|it| ranges(it.masters.iter().copied())))),
        ("members", list(view.map(|it| it.up.clone()))),
        ("down", list(view.map(|it| local.absent(&it.up, cx.now())))),
        ("stability", Value::Float(c + idiv + prl)),
        ("c", Value::Float(c)),
        ("idiv", Value::Float(idiv)),
        ("prl", Value::Float(prl)),
        ("interval", Value::Float(membership.interval().as_secs_f64())),
        ("quads", Value::Int(store.graph().len() as i64)),
        ("accord", Value::Text(format!("{:016x}", store.accord()).into())),
    ];
    let (columns, row) = cells.into_iter().map(|(name, value)| (name.to_owned(), value)).unzip();
    (columns, vec![row])
}

pub(super) fn answer(
    id: &str,
    asked: Time,
    (columns, rows): (Vec<String>, Vec<Vec<Value>>),
    missed: u64,
) -> Answer {
    let mut status = AnswerStatus::Complete;
    let mut details = Vec::new();
    if missed > 0 {
        status = AnswerStatus::Partial;
        details.push(("missed".into(), Value::Int(missed as i64)));
    }
    Answer { id: id.into(), asked, status, error: None, columns, rows, details }
}
