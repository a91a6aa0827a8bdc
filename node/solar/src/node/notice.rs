//! What an application is told, as an answer or in JSON.

use emud_core::{Answer, AnswerStatus};
use emud_world::{Time, Value};
use indexmap::IndexSet;
use serde_json::{Map, json};

use crate::event::{Attributes, Event};

pub(super) enum Notice {
    /// A plain subscription is in place.
    Subscribed,
    /// A state push, with the reason if it is not whole.
    State(Vec<Event>, Option<String>),
    Event(Event),
    Gap(String),
    /// The tree was refused, or one of its operators has been stopped.
    Fault(String),
}

/// An answer whose rows need not have the same attributes.
pub(super) fn table<'a>(
    id: &str,
    asked: Time,
    rows: impl Iterator<Item = &'a Attributes> + Clone,
) -> Answer {
    let columns = IndexSet::<&str>::from_iter(rows.clone().flatten().map(|it| it.0.as_str()));
    let cell = |row: &Attributes, column: &str| {
        row.iter().find(|it| it.0 == column).map_or(Value::Null, |it| it.1.clone())
    };
    let rows = rows.map(|row| columns.iter().map(|column| cell(row, column)).collect()).collect();
    let columns = columns.into_iter().map(String::from).collect();
    Answer {
        id: id.into(),
        asked,
        status: AnswerStatus::Complete,
        error: None,
        columns,
        rows,
        details: Vec::new(),
    }
}

impl Notice {
    fn parts(&self) -> (&'static str, &[Event], Option<&String>) {
        match self {
            Self::Subscribed => ("subscribed", &[], None),
            Self::State(events, cause) => ("state", events, cause.as_ref()),
            Self::Event(event) => ("event", std::slice::from_ref(event), None),
            Self::Gap(cause) => ("gap", &[], Some(cause)),
            Self::Fault(cause) => ("fault", &[], Some(cause)),
        }
    }

    pub(super) fn answer(&self, id: &str, asked: Time, warning: Option<String>) -> Answer {
        let (kind, events, cause) = self.parts();
        let mut answer = table(id, asked, events.iter().map(|it| &it.attributes));
        let mut add =
            |name: &str, text: &str| answer.details.push((name.into(), Value::Text(text.into())));
        add("kind", kind);
        warning.iter().for_each(|warning| add("warning", warning));
        match (self, cause) {
            (Self::Event(event), _) => add("source", &event.source),
            (Self::Fault(_), _) => {
                (answer.status, answer.error) = (AnswerStatus::Failed, cause.cloned())
            }
            (_, Some(cause)) => {
                add("gap", cause);
                answer.status = AnswerStatus::Partial;
            }
            _ => {}
        }
        answer
    }

    pub(super) fn json(&self, warning: Option<String>) -> serde_json::Value {
        let (kind, events, cause) = self.parts();
        let event = |event: &Event| {
            let attributes = Map::from_iter(
                event.attributes.iter().map(|(name, value)| (name.to_string(), value.into())),
            );
            json!({"source": &*event.source, "time": event.born.seconds(), "attributes": attributes})
        };
        json!({"kind": kind, "events": Vec::from_iter(events.iter().map(event)), "cause": cause, "warning": warning})
    }
}
