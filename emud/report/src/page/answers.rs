//! A sample of the answers.

use emud_core::{AnswerRecord, AnswerStatus, Unit};
use emud_scenario::Secrets;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::count;
use crate::{format_value, hide_in_answer};

const SHOWN_ANSWERS: usize = 10;
const SHOWN_ROWS: usize = 10;
const SHOWN_CHARACTERS: usize = 200;

pub(super) fn section(answers: &[AnswerRecord], secrets: &Secrets) -> Markup {
    let step = answers.len().div_ceil(SHOWN_ANSWERS).max(1);
    let tally =
        [AnswerStatus::Complete, AnswerStatus::Partial, AnswerStatus::Failed].map(|status| {
            let alike = answers.iter().filter(|answer| answer.status == status).count();
            format!("{} {}", count(alike as u64), describe(status).0)
        });
    let mut shown = Vec::from_iter(answers.iter().step_by(step).cloned());
    for answer in &mut shown {
        hide_in_answer(secrets, answer);
    }
    html! {
        @if !answers.is_empty() {
            p.note {
                (tally.join(", ")) ". "
                @if step > 1 { "One in " (step) " is shown here. " }
                "All are in " code { "answers.jsonl" } "."
            }
            .card.answers {
                @for answer in &shown { (entry(answer, answers.len() <= 3)) }
            }
        }
    }
}

/// A status's name and tone.
fn describe(status: AnswerStatus) -> (&'static str, &'static str) {
    match status {
        AnswerStatus::Complete => ("complete", "good"),
        AnswerStatus::Partial => ("partial", "doubtful"),
        AnswerStatus::Failed => ("failed", "bad"),
    }
}

fn entry(answer: &AnswerRecord, is_open: bool) -> Markup {
    let (status, tone) = describe(answer.status);
    let rows = answer.rows.len();
    let detail = |(name, value)| format!("{name}: {}", cell(Some(value)));
    let details: Vec<String> = answer.details.iter().map(detail).collect();
    html! {
        details open[is_open] {
            summary {
                code { (answer.id) }
                span { (answer.node) " · " (answer.protocol) }
                span {
                    "at " (format!("{:.1}", answer.asked)) " s, in "
                    (format_value(answer.answered - answer.asked, Unit::Seconds))
                }
                span { (count(rows as u64)) (if rows == 1 { " row" } else { " rows" }) }
                span.(tone) { (status) }
            }
            @if let Some(error) = &answer.error { p.bad { (error) } }
            @if !details.is_empty() { p.note { (details.join(" · ")) } }
            @if rows > 0 { .wide { (table(&answer.rows[..rows.min(SHOWN_ROWS)])) } }
            @if rows > SHOWN_ROWS { p.note { "and " (count((rows - SHOWN_ROWS) as u64)) " more" } }
        }
    }
}

fn table(rows: &[Map<String, Value>]) -> Markup {
    let mut columns: Vec<&String> = Vec::new();
    for name in rows.iter().flat_map(Map::keys) {
        if !columns.contains(&name) {
            columns.push(name);
        }
    }
    html! {
        table {
            tr { @for name in &columns { th { (name) } } }
            @for row in rows { tr { @for name in &columns { td { (cell(row.get(*name))) } } } }
        }
    }
}

fn cell(value: Option<&Value>) -> String {
    let text = match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    };
    match text.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
