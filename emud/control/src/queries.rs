//! What the page is told of the live queries, and how it stops a standing one.

use emud_engine::Cause;
use emud_runner::{LiveQuery, QueryEnd};
use emud_scenario::{NodeState, Secrets};
use emud_world::{Fault, cite};
use serde_json::{Value, json};

use crate::LiveRun;
use crate::messages::Ask;
use crate::nodes::NodeStates;

/// So many standing queries that have ended are listed, and so many others. They are counted apart,
/// or a subscription that has outlasted many asks would vanish as it ends.
const ENDED_LISTED: usize = 10;
/// The list is fetched several times a second, and a query may have a whole file in it.
const LONGEST_TEXT: usize = 500;

/// Those that go on and the latest others, in the order in which they were given.
pub(crate) fn list(run: &LiveRun, nodes: &NodeStates<'_>, secrets: &Secrets) -> Vec<Value> {
    let all = run.handle.answers.queries();
    let mut ended_standing = 0;
    let mut ended_others = 0;
    let mut listed = Vec::new();
    for query in all.iter().rev() {
        let ended = if query.lifetime.is_some() { &mut ended_standing } else { &mut ended_others };
        *ended += usize::from(query.end.is_some());
        if query.end.is_some() && *ended > ENDED_LISTED {
            continue;
        }
        let (state, reason) = state(run, nodes, query, &all);
        listed.push(json!({
            "id": query.id,
            "node": run.handle.plan.scenario.node(query.node).name,
            "protocol": query.protocol,
            "text": shown_text(query, secrets),
            "asked": query.asked.seconds(),
            "standing": query.lifetime.is_some(),
            "state": state,
            "reason": reason.map(|reason| secrets.hide(&reason)),
            "answers": query.answers,
            "can_stop": query.stop().is_some() && matches!(state, "waiting" | "listening"),
            "stops": query.stops,
        }));
    }
    listed.reverse();
    listed
}

fn shown_text(LiveQuery { protocol, text, .. }: &LiveQuery, secrets: &Secrets) -> String {
    // In its place in a scenario, even a secret that is too short to be sought is found.
    let mut scenario = json!({"events": [{"ask": {protocol: text}}]});
    secrets.mask(&mut scenario);
    let mut text =
        secrets.hide(scenario["events"][0]["ask"][protocol].as_str().unwrap_or_default());
    if let Some((end, _)) = text.char_indices().nth(LONGEST_TEXT) {
        text.replace_range(end.., "…");
    }
    text
}

/// With the reason for it, where there is more to say.
fn state(
    run: &LiveRun,
    nodes: &NodeStates<'_>,
    query: &LiveQuery,
    all: &[LiveQuery],
) -> (&'static str, Option<String>) {
    let now = run.handle.now();
    let is_stopping_it = |other: &LiveQuery| {
        other.end.is_none() && other.asked <= now && other.stops.contains(&query.id)
    };
    let node = nodes.run.node(query.node);
    let has_crashed = nodes.exit(query.node).is_some_and(|exit| !exit.is_command);
    match &query.end {
        Some(QueryEnd::Answered) => ("answered", None),
        Some(QueryEnd::Failed(error)) => ("failed", Some(error.clone())),
        Some(QueryEnd::Stopped) => ("stopped", None),
        Some(QueryEnd::Lost(cause)) => ("ended", Some(loss(*cause).into())),
        None if run.is_over() => ("ended", Some("the run has ended".into())),
        None if query.asked > now => ("scheduled", None),
        None if node != NodeState::Running => {
            ("suspended", Some(format!("the node is {}", node.name())))
        }
        None if has_crashed => ("suspended", Some("the node has crashed".into())),
        None if all.iter().any(is_stopping_it) => ("stopping", None),
        None if query.answers == 0 => ("waiting", None),
        None => ("listening", None),
    }
}

/// Why a standing query has gone with its node.
pub(crate) fn loss(cause: Cause) -> &'static str {
    match cause {
        // The usual words are of a query that has had no answer.
        Cause::Left => "the node left",
        other => other.error(),
    }
}

/// The refusal of an id that is not among the latest queries'.
pub(crate) fn unknown(id: &str) -> Fault {
    Fault::new(format!("no recent live query has the id {}", cite(id)))
}

/// Puts the ask that ends a standing query, and returns that ask's id.
pub(crate) fn stop(run: &LiveRun, id: &str) -> Result<String, Fault> {
    let queries = run.handle.answers.queries();
    let query = queries.iter().find(|query| query.id == id).ok_or_else(|| unknown(id))?;
    let Some(text) = query.stop() else {
        let why = match query.end {
            Some(_) => "has ended already".into(),
            None => format!("is no query that {} can be told to end", query.protocol),
        };
        return Err(Fault::new(format!("{} {why}", cite(id))));
    };
    run.ask(&Ask {
        node: run.handle.plan.scenario.node(query.node).name.clone(),
        protocol: query.protocol.clone(),
        text: text.into(),
    })
}
