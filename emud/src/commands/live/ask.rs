//! `emud ask`.

use emud_control::messages::{self, Reply, Request};
use emud_core::{AnswerRecord, AnswerStatus};
use emud_runner::status::{Error, Status};
use emud_world::printable;
use serde_json::{Map, Value};

use super::call::{self, Call};
use crate::cli::live::Ask;
use crate::terminal;

/// The fields without which a subscription's rows mislead. Each is a column too, so that it goes
/// wherever the rows go.
const ROW_FIELDS: [&str; 2] = ["change", "source"];

pub(super) fn ask(Ask { node, protocol, text, run, json, count }: &Ask) -> Result<Status, Error> {
    let query =
        messages::Ask { node: node.clone(), protocol: protocol.clone(), text: text.clone() };
    let mut call = Call::to(run, &Request::Ask(query), &[])?;
    let Reply::Asked(_) = call.reply()? else { return Err(call::unexpected_reply()) };
    let mut status = None;
    for _ in 0..count.map_or(u64::MAX, u64::from) {
        let answer = match call.next()? {
            Some(Reply::Answer(answer)) => answer,
            Some(Reply::Stopped) => {
                terminal::tell("the query has been stopped");
                return Ok(Status::Success);
            }
            _ => break,
        };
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

fn show(answer: &AnswerRecord) -> Result<(), Error> {
    if !answer.rows.is_empty() {
        show_rows(answer)?;
    }
    let AnswerRecord { id, asked, answered, status, error, details, rows, .. } = answer;
    let status = format!("{status:?}").to_lowercase();
    let outcome = error.clone().unwrap_or_else(|| terminal::counted(rows.len(), "row"));
    let mut line = format!("{id}: {status} after {:.3}s: {outcome}", answered - asked);
    for (name, value) in details {
        line += &format!("; {name}: {}", cell(Some(value)));
    }
    terminal::tell(printable(&line));
    Ok(())
}

fn show_rows(AnswerRecord { details, rows, .. }: &AnswerRecord) -> Result<(), Error> {
    let fields = Vec::from_iter(ROW_FIELDS.into_iter().filter(|name| details.contains_key(*name)));
    let mut columns: Vec<&str> = Vec::new();
    for column in rows.iter().flat_map(Map::keys) {
        if !columns.contains(&column.as_str()) {
            columns.push(column);
        }
    }
    let cells = |row: &Map<String, Value>| {
        let fields = fields.iter().map(|name| details.get(*name));
        fields.chain(columns.iter().map(|name| row.get(*name))).map(cell).collect()
    };
    // A row may have a column of the same name.
    let heads = Vec::from_iter(fields.iter().map(|name| format!("({name})")));
    let heads = heads.iter().map(String::as_str).chain(columns.iter().copied());
    terminal::table(heads, rows.iter().map(cells))
}

fn cell(value: Option<&Value>) -> String {
    match value {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => String::new(),
    }
}
