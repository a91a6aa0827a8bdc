//! Functions of sequences and of nodes.

use std::collections::HashMap;

use super::{Answer, Call, Function, boolean, function, integer, string};
use crate::atom::{Atom, Item, exactly_one, joined, truth};
use crate::operators::{Bucket, is_same};
use crate::{Kind, Name, Node};

const NO_FOCUS: &str = "there is no focus: use this in a predicate or a path";

pub(super) static ALL: &[Function] = &[
    function("true", 0..=0, |_| boolean(true)),
    function("false", 0..=0, |_| boolean(false)),
    function("boolean", 1..=1, |it| boolean(truth(&it.args[0])?)),
    function("not", 1..=1, |it| boolean(!truth(&it.args[0])?)),
    function("count", 1..=1, |it| integer(it.args[0].len())),
    function("empty", 1..=1, |it| boolean(it.args[0].is_empty())),
    function("exists", 1..=1, |it| boolean(!it.args[0].is_empty())),
    function("position", 0..=0, |it| integer(it.focus.ok_or(NO_FOCUS)?.position)),
    function("last", 0..=0, |it| integer(it.focus.ok_or(NO_FOCUS)?.size)),
    function("data", 1..=1, |it| {
        Ok(it.args[0].iter().map(|item| Item::Atom(item.atom())).collect())
    }),
    function("distinct-values", 1..=1, distinct),
    function("index-of", 2..=2, |it| {
        let wanted = exactly_one(&it.args[1])?.atom();
        let found = (1..).zip(&it.args[0]).filter(|(_, item)| is_same(&item.atom(), &wanted));
        Ok(found.map(|(at, _)| Item::Atom(Atom::Integer(at))).collect())
    }),
    function("unordered", 1..=1, |it| Ok(it.args[0].clone())),
    function("reverse", 1..=1, |it| Ok(it.args[0].iter().rev().cloned().collect())),
    function("head", 1..=1, |it| Ok(it.args[0].iter().take(1).cloned().collect())),
    function("tail", 1..=1, |it| Ok(it.args[0].iter().skip(1).cloned().collect())),
    function("subsequence", 2..=3, |it| Ok(it.window(it.args[0].iter())?.cloned().collect())),
    function("remove", 2..=2, |it| {
        let gone = it.double(1)?;
        Ok((1..)
            .zip(&it.args[0])
            .filter(|(at, _)| f64::from(*at) != gone)
            .map(|it| it.1.clone())
            .collect())
    }),
    function("insert-before", 3..=3, |it| {
        let (before, after) =
            it.args[0].split_at(((it.double(1)? - 1.0) as usize).min(it.args[0].len()));
        Ok([before, &it.args[2], after].concat())
    }),
    function("exactly-one", 1..=1, |it| Ok(vec![exactly_one(&it.args[0])?.clone()])),
    function("zero-or-one", 1..=1, |it| Ok(it.optional(0)?.cloned().into_iter().collect())),
    function("one-or-more", 1..=1, |it| {
        Some(it.args[0].clone()).filter(|it| !it.is_empty()).ok_or("there is no item".into())
    }),
    function("deep-equal", 2..=2, |it| {
        let is_equal = |pair: (&Item, &Item)| match pair {
            (Item::Atom(a), Item::Atom(b)) => is_same(a, b),
            (Item::Node(a), Item::Node(b)) => is_alike(a, b),
            _ => false,
        };
        boolean(
            it.args[0].len() == it.args[1].len()
                && it.args[0].iter().zip(&it.args[1]).all(is_equal),
        )
    }),
    function("name", 1..=1, |it| naming(it, Name::to_string)),
    function("node-name", 1..=1, |it| naming(it, Name::to_string)),
    function("local-name", 1..=1, |it| naming(it, |name| name.local.clone())),
    function("namespace-uri", 1..=1, |it| naming(it, |name| name.uri.clone())),
    function("root", 1..=1, |it| {
        it.optional(0)?.iter().map(|item| Ok(Item::Node(item.node()?.root()))).collect()
    }),
    function("error", 0..=3, |it| {
        Err(it
            .args
            .iter()
            .take(2)
            .next_back()
            .map_or("the query called `error`".into(), |it| joined(it)))
    }),
];

fn distinct(call: &Call<'_>) -> Answer {
    let mut seen = HashMap::<Bucket, Vec<Atom>>::new();
    let is_new = |atom: &Atom| {
        let alike = seen.entry(Bucket::of(atom)).or_default();
        let is_new = !alike.iter().any(|other| is_same(atom, other));
        if is_new {
            alike.push(atom.clone());
        }
        is_new
    };
    Ok(call.args[0].iter().map(Item::atom).filter(is_new).map(Item::Atom).collect())
}

fn naming(call: &Call<'_>, part: fn(&Name) -> String) -> Answer {
    let node = call.optional(0)?.map(Item::node).transpose()?;
    string(node.and_then(Node::name).map(|name| part(name)).unwrap_or_default())
}

fn is_alike(a: &Node, b: &Node) -> bool {
    let content = |node: &Node| {
        Vec::from_iter(node.children().filter(|it| matches!(it.kind(), Kind::Element | Kind::Text)))
    };
    if (a.kind(), a.name()) != (b.kind(), b.name()) {
        return false;
    } else if !matches!(a.kind(), Kind::Element | Kind::Document) {
        return a.text() == b.text();
    }
    let own = content(a);
    let other = content(b);
    (own.len(), a.attributes().count()) == (other.len(), b.attributes().count())
        && a.attributes().all(|own| b.attributes().any(|other| is_alike(&own, &other)))
        && own.iter().zip(&other).all(|(a, b)| crate::deeper(|| is_alike(a, b)))
}
