//! `emud ask`.

use emud_control::messages::{self, Reply, Request};
use emud_core::{AnswerRecord, AnswerStatus};
use emud_runner::status::{Error, Status};
use emud_world::printable;
use serde_json::{Map, Value};

use super::call::{self, Call};
use crate::cli::live::Ask;
use crate::terminal;

pub(super) fn ask(Ask { node, protocol, text, run, json, count }: &Ask) -> Result<Status, Error> {
    let query =
        messages::Ask { node: node.clone(), protocol: protocol.clone(), text: text.clone() };
    let mut call = Call::to(run, &Request::Ask(query), &[])?;
    let mut status = None;
    for _ in 0..count.map_or(u64::MAX, u64::from) {
        let Some(Reply::Answer(answer)) = call.next()? else { break };
        status = Some(if answer.status == AnswerStatus::Failed {
            Status::Failed
        } else {
            Status::Success
        });
        match json {
            true => {
                terminal::print(terminal::escape_controls(&serde_json::json!(answer).to_string()))?
            }
            false => show(&answer)?,
        }
        if terminal::has_no_reader() {
            break;
        }
    }
    status.ok_or_else(call::ended)
}

fn show(
    AnswerRecord { id, asked, answered, status, error, rows, .. }: &AnswerRecord,
) -> Result<(), Error> {
    let mut columns: Vec<&str> = Vec::new();
    for column in rows.iter().flat_map(Map::keys) {
        if !columns.contains(&column.as_str()) {
            columns.push(column);
        }
    }
    let cell = |value: Option<&Value>| match value {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    };
    if !rows.is_empty() {
        let cells =
            rows.iter().map(|row| columns.iter().map(|name| cell(row.get(*name))).collect());
        terminal::table(columns.iter().copied(), cells)?;
    }
    let status = format!("{status:?}").to_lowercase();
    let outcome = error.clone().unwrap_or_else(|| terminal::counted(rows.len(), "row"));
    terminal::tell(printable(&format!("{id}: {status} after {:.3}s: {outcome}", answered - asked)));
    Ok(())
}
