//! Answers: as a protocol gives them, and as a results folder stores them.

use std::collections::BTreeSet;

use emud_world::{Time, Value};
use serde::{Deserialize, Serialize};

/// How a query ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AnswerStatus {
    /// It has all that was asked for.
    Complete,
    /// It has less.
    Partial,
    /// It could not be run.
    Failed,
}

/// A protocol's answer to a query.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The query's id.
    pub id: String,
    /// When it was asked.
    pub asked: Time,
    /// How it ended.
    pub status: AnswerStatus,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// The columns' names.
    pub columns: Vec<String>,
    /// A value for each column, row by row.
    pub rows: Vec<Vec<Value>>,
    /// What else the protocol has to say about it, by name.
    pub details: Vec<(String, Value)>,
}

impl Answer {
    /// The answer to a query that could not be run.
    pub fn failed(id: &str, asked: Time, error: impl ToString) -> Self {
        let (status, error) = (AnswerStatus::Failed, Some(error.to_string()));
        let (columns, rows, details) = Default::default();
        Self { id: id.into(), asked, status, error, columns, rows, details }
    }
}

/// One line of `answers.jsonl`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnswerRecord {
    /// The query's id.
    pub id: String,
    /// The name of the node that asked.
    pub node: String,
    /// The protocol's name.
    pub protocol: String,
    /// When it was asked, in seconds.
    pub asked: f64,
    /// When it was answered, in seconds.
    pub answered: f64,
    /// How it ended.
    pub status: AnswerStatus,
    /// Why it failed, if it did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// What else the protocol has to say about it. They are written beside the other fields.
    #[serde(flatten)]
    pub details: serde_json::Map<String, serde_json::Value>,
    /// Each row's values by column, in the order selected.
    pub rows: Vec<serde_json::Map<String, serde_json::Value>>,
}

impl AnswerRecord {
    /// Records an answer. Columns that share a name become `name`, `name:1`, `name:2`, so that no
    /// value is lost.
    pub fn new(answer: Answer, node: &str, protocol: &str, answered: Time) -> Self {
        let mut taken = BTreeSet::new();
        let distinct = |name: &String| {
            let mut spellings =
                [name.clone()].into_iter().chain((1..).map(|n| format!("{name}:{n}")));
            spellings.find(|spelling| taken.insert(spelling.clone())).unwrap_or_default()
        };
        let columns: Vec<String> = answer.columns.iter().map(distinct).collect();
        let named =
            |row: &Vec<Value>| columns.iter().cloned().zip(row.iter().map(Into::into)).collect();
        Self {
            rows: answer.rows.iter().map(named).collect(),
            details: answer
                .details
                .iter()
                .map(|(name, value)| (name.clone(), value.into()))
                .collect(),
            id: answer.id,
            node: node.into(),
            protocol: protocol.into(),
            asked: answer.asked.seconds(),
            answered: answered.seconds(),
            status: answer.status,
            error: answer.error,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_of_the_same_name_both_keep_their_values() {
        let answer = Answer {
            columns: vec!["name".into(), "name".into()],
            rows: vec![vec![Value::Int(1), Value::Null]],
            ..Answer::failed("q", Time::ZERO, "")
        };
        let record = AnswerRecord::new(answer, "a", "cqp", Time::ZERO);
        assert_eq!(serde_json::to_string(&record.rows).unwrap(), r#"[{"name":1,"name:1":null}]"#);
    }
}
