//! The answers to `PUBLISH`. One is complete only when the Star knows of the source, since only
//! then do subscribers get either the event or a gap, whatever becomes of this node.

use std::collections::BTreeSet;
use std::time::Duration;

use emud_core::{AnswerStatus, Context, RequestId};
use emud_world::{Time, Value};
use serde_json::json;

use super::http::respond;
use super::notice::table;
use crate::wire::StreamId;

/// No client waits longer than this, whatever the `patience`.
const MAX_WAIT: Duration = Duration::from_secs(20);
const UNCONFIRMED: &str = "the Star has not confirmed this source yet: subscribers get the event, \
    or a gap, if this node is still on when it does";

pub(super) enum Asker {
    /// With the ask's id and time.
    User(String, Time),
    Client(RequestId),
}

#[derive(Default)]
pub(super) struct Receipts {
    /// The sources that the Star has confirmed.
    pub(super) known: BTreeSet<StreamId>,
    /// Each with its source, and how long it waits.
    owed: Vec<(Asker, StreamId, Time)>,
}

impl Receipts {
    /// `opened` is when the source was, so that only its first events wait for a Star that is down.
    pub(super) fn owe(&mut self, asker: Asker, source: StreamId, opened: Time, patience: Duration) {
        self.owed.push((asker, source, opened + patience.min(MAX_WAIT)));
    }

    pub(super) fn due(&self) -> Time {
        self.owed.iter().map(|it| it.2).min().unwrap_or(Time::NEVER)
    }

    /// Gives those that are confirmed, and those that can wait no longer than `now`.
    pub(super) fn give(&mut self, cx: &mut Context<'_>, is_held: bool, now: Time) {
        let is_confirmed = |source: &StreamId| !is_held && self.known.contains(source);
        for (asker, source, _) in self.owed.extract_if(.., |it| is_confirmed(&it.1) || it.2 <= now)
        {
            match (asker, is_confirmed(&source)) {
                (Asker::Client(id), true) => respond(cx, id, (200, json!({"rows": []}))),
                (Asker::Client(id), false) => {
                    respond(cx, id, (202, json!({"rows": [], "warning": UNCONFIRMED})))
                }
                (Asker::User(id, asked), is_confirmed) => {
                    let mut answer = table(&id, asked, std::iter::empty());
                    if !is_confirmed {
                        answer.status = AnswerStatus::Partial;
                        answer.details.push(("warning".into(), Value::Text(UNCONFIRMED.into())));
                    }
                    cx.answer(answer);
                }
            }
        }
    }
}
