//! The register: a graph in which all SIBs share their clients' sessions, and who has left.

use std::collections::BTreeMap;

use emud_core::Ranges;
use emud_world::{NodeId, Time, Value, cite};

use super::replica::Replica;
use crate::store::{Change, Store};
use crate::term::{self, REGISTER, Term};

/// The kinds of entry. A client has a secret, a place and subscriptions.
const SECRET: &str = "<urn:emud:secret>";
const PLACE: &str = "<urn:emud:place>";
const SUBSCRIPTION: &str = "<urn:emud:subscription>";
/// A SIB has left the space.
const GONE: &str = "<urn:emud:gone>";

/// Entries are literals, in every place.
fn plain(term: &Term) -> String {
    if let Value::Text(text) = term::value(term) { text.into() } else { String::new() }
}

fn entries(store: &Store, kind: &str) -> Vec<(String, String)> {
    let entries = store.entries(kind);
    entries.iter().map(|(subject, object, _)| (plain(subject), plain(object))).collect()
}

/// A change that removes the entries for which `is_gone` holds, and adds others.
fn amend(
    replica: &mut Replica,
    is_gone: impl Fn(&str, &str, &str) -> bool,
    added: &[[&str; 3]],
) -> Change {
    let mut cancelled = Vec::new();
    for kind in [SECRET, PLACE, SUBSCRIPTION, GONE] {
        for (subject, object, tags) in replica.store().entries(kind) {
            if is_gone(&plain(&subject), kind, &plain(&object)) {
                cancelled.extend(tags);
            }
        }
    }
    let cancelled = cancelled.into_iter().copied().collect();
    let quad = |[subject, kind, object]: &[&str; 3]| {
        [term::text(subject), (*kind).into(), term::text(object), REGISTER.into()]
    };
    Change { facts: replica.tagged(added.iter().map(quad).collect()), cancelled }
}

/// The SIBs that have left the space.
pub(super) fn departed(store: &Store) -> Ranges {
    entries(store, GONE).into_iter().filter_map(|(id, _)| id.parse().ok()).collect()
}

pub(super) fn has_departed(store: &Store, sib: NodeId) -> bool {
    let name = sib.0.to_string();
    entries(store, GONE).iter().any(|(id, _)| *id == name)
}

/// The clients at a SIB. Of two places, as after a partition, the later holds.
pub(super) fn clients_at(store: &Store, sib: NodeId) -> Vec<String> {
    let mut places = entries(store, PLACE);
    places.sort();
    let here = format!(" {}", sib.0);
    let latest = BTreeMap::from_iter(places).into_iter();
    latest.filter(|(_, place)| place.ends_with(&here)).map(|(client, _)| client).collect()
}

/// The texts of their subscriptions, by id.
pub(super) fn subscriptions_at(store: &Store, sib: NodeId) -> BTreeMap<String, String> {
    let clients = clients_at(store, sib);
    let theirs =
        entries(store, SUBSCRIPTION).into_iter().filter(|(client, _)| clients.contains(client));
    let split = |entry: &str| entry.split_once('\n').map(|(id, text)| (id.into(), text.into()));
    theirs.filter_map(|(_, entry)| split(&entry)).collect()
}

/// Moves a client's session to `sib`, if `proof` is of the secret that it first joined with.
pub(super) fn join(
    replica: &mut Replica,
    client: &str,
    proof: &str,
    sib: NodeId,
    now: Time,
) -> Result<Change, String> {
    if entries(replica.store(), SECRET).iter().any(|(name, known)| name == client && known != proof)
    {
        return Err(format!("{} has joined with another secret", cite(client)));
    }
    let place = format!("{:020} {}", now.nanos(), sib.0);
    let is_old = |name: &str, kind: &str, _: &str| name == client && kind != SUBSCRIPTION;
    Ok(amend(replica, is_old, &[[client, SECRET, proof], [client, PLACE, &place]]))
}

pub(super) fn leave(replica: &mut Replica, client: &str) -> Change {
    amend(replica, |name, kind, _| name == client && kind != GONE, &[])
}

pub(super) fn subscribe(replica: &mut Replica, client: &str, id: &str, text: &str) -> Change {
    amend(replica, |_, _, _| false, &[[client, SUBSCRIPTION, &format!("{id}\n{text}")]])
}

pub(super) fn unsubscribe(replica: &mut Replica, client: &str, id: &str) -> Result<Change, String> {
    let is_it = |name: &str, entry: &str| name == client && entry.starts_with(&format!("{id}\n"));
    if !entries(replica.store(), SUBSCRIPTION).iter().any(|(name, entry)| is_it(name, entry)) {
        return Err(format!("{} has no subscription {}", cite(client), cite(id)));
    }
    Ok(amend(replica, |name, kind, entry| kind == SUBSCRIPTION && is_it(name, entry), &[]))
}

pub(super) fn note_departure(replica: &mut Replica, sib: NodeId) -> Change {
    amend(replica, |_, _, _| false, &[[&sib.0.to_string(), GONE, ""]])
}

pub(super) fn withdraw_departure(replica: &mut Replica, sib: NodeId) -> Change {
    let name = sib.0.to_string();
    amend(replica, |id, kind, _| kind == GONE && id == name, &[])
}
