//! The brokers' answers, set against the observer's and against what really happened on the road.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::{AnswerRecord, Outcome};
use serde_json::Value;

use super::key::{self, Ideal, Key, Question};

/// A real node gets an event a little after its time.
const LATENESS: f64 = 1.0;
/// An answer that was due this shortly before the end is not missed.
const GRACE: f64 = 3.0;

/// How one node did at one query, in rows.
#[derive(Debug, Default)]
pub(super) struct Mark<'a> {
    pub(super) id: &'a str,
    pub(super) wanted: usize,
    pub(super) given: usize,
    pub(super) right: usize,
    /// The relative error of each answer that used a summary.
    pub(super) errors: Vec<f64>,
}

impl Mark<'_> {
    fn add(&mut self, wanted: impl Iterator<Item = u32>, given: impl Iterator<Item = u32>) {
        let mut open = BTreeMap::<u32, usize>::new();
        for row in wanted {
            self.wanted += 1;
            *open.entry(row).or_default() += 1;
        }
        for row in given {
            self.given += 1;
            if let Some(left @ 1..) = open.get_mut(&row) {
                *left -= 1;
                self.right += 1;
            }
        }
    }

    pub(super) fn recall(&self) -> Option<f64> {
        (self.wanted > 0).then(|| self.right as f64 / self.wanted as f64)
    }

    pub(super) fn precision(&self) -> Option<f64> {
        (self.given > 0).then(|| self.right as f64 / self.given as f64)
    }
}

fn prints(answer: &AnswerRecord) -> impl Iterator<Item = u32> {
    answer.rows.iter().map(|row| key::print(row.values()))
}

/// The mean over the ideal rows of the worst relative error in each. A row is matched by its text,
/// and then by being nearest. No error counts as more than 1, which is that of a row without a match.
fn error(ideal: &Ideal, answer: &AnswerRecord) -> Option<f64> {
    let off = |(wanted, given): (&Value, &Value)| match (wanted.as_f64(), given.as_f64()) {
        _ if wanted == given => Some(0.0),
        (Some(wanted), Some(given)) => {
            Some((given - wanted).abs() / wanted.abs().max(f64::MIN_POSITIVE))
        }
        _ => None,
    };
    let nearest = |wanted: &Vec<Value>| {
        let worst = |given: &serde_json::Map<_, _>| {
            wanted
                .iter()
                .zip(given.values())
                .map(off)
                .try_fold(0.0, |worst, off| Some(off?.max(worst)))
        };
        answer.rows.iter().filter_map(worst).fold(1.0, f64::min)
    };
    super::metrics::mean(ideal.table.iter().map(nearest))
}

fn mark<'a>(question: &'a Question, answers: &[&AnswerRecord], until: f64) -> Mark<'a> {
    let mut mark = Mark { id: &question.id, ..Mark::default() };
    if question.is_only_new {
        let ideals = question.ideals.iter().filter(|ideal| ideal.at <= until - GRACE);
        let wanted = BTreeSet::from_iter(ideals.flat_map(|ideal| ideal.rows.iter().copied()));
        let all = BTreeSet::from_iter(
            question.ideals.iter().flat_map(|ideal| ideal.rows.iter().copied()),
        );
        let given = answers.iter().filter(|it| it.asked < until).flat_map(|answer| prints(answer));
        let given =
            BTreeSet::from_iter(given.filter(|row| wanted.contains(row) || !all.contains(row)));
        mark.add(wanted.into_iter(), given.into_iter());
        return mark;
    }
    let mut answers = answers.iter().peekable();
    // The answers to a query that came late are all as late as the first.
    let first = answers.peek().zip(question.ideals.first());
    let delay = first.map(|(answer, ideal)| answer.asked - ideal.at).filter(|it| *it < LATENESS);
    for ideal in question.ideals.iter().filter(|ideal| ideal.at <= until) {
        let asked = ideal.at + delay.unwrap_or(0.0);
        while answers.next_if(|answer| answer.asked < asked - 1e-3).is_some() {}
        match answers.next_if(|answer| answer.asked < asked + 1e-3) {
            Some(answer) => {
                mark.add(ideal.rows.iter().copied(), prints(answer));
                mark.errors
                    .extend(answer.details.get("summarised").and_then(|_| error(ideal, answer)));
            }
            None if ideal.at <= until - GRACE => mark.wanted += ideal.rows.len(),
            None => {}
        }
    }
    mark
}

fn by_question<'a>(outcome: &Outcome<'a>) -> BTreeMap<(&'a str, &'a str), Vec<&'a AnswerRecord>> {
    let mut answers = BTreeMap::<_, Vec<_>>::new();
    outcome.answers.iter().for_each(|it| answers.entry((&*it.node, &*it.id)).or_default().push(it));
    answers.values_mut().for_each(|all| all.sort_by(|a, b| a.asked.total_cmp(&b.asked)));
    answers
}

pub(super) fn marks<'a>(key: &'a Key, outcome: &Outcome<'_>) -> Vec<Mark<'a>> {
    let answers = by_question(outcome);
    let until = key.until.min(outcome.end.seconds());
    let of = |question: &'a Question| {
        let own = answers.get(&(&*question.node, &*question.id));
        mark(question, own.map_or(&[], Vec::as_slice), until)
    };
    key.questions.iter().filter(|question| !question.is_unfiltered).map(of).collect()
}

/// For each encounter on the road, by how many seconds the event's arrival and its showing to the
/// driver came first, if they did.
pub(super) fn leads(key: &Key, outcome: &Outcome<'_>) -> Vec<[Option<f64>; 2]> {
    if key.warnings.is_empty() {
        return Vec::new();
    }
    let unfiltered = key.questions.iter().filter(|question| question.is_unfiltered);
    let unfiltered = BTreeSet::from_iter(unfiltered.map(|it| (&*it.node, &*it.id)));
    let mut firsts = BTreeMap::<(&str, &str), [f64; 2]>::new();
    for answer in outcome.answers {
        let is_shown = !unfiltered.contains(&(&*answer.node, &*answer.id));
        for event in answer.rows.iter().flat_map(|row| row.values()).filter_map(Value::as_str) {
            let [arrived, shown] =
                firsts.entry((&answer.node, event)).or_insert([f64::INFINITY; 2]);
            *arrived = arrived.min(answer.answered);
            *shown = shown.min(if is_shown { answer.answered } else { f64::INFINITY });
        }
    }
    let within = key.warnings.iter().filter(|warning| warning.at <= outcome.end.seconds());
    let lead = |warning: &key::Warning| {
        let firsts = firsts.get(&(&*warning.node, &*warning.event)).unwrap_or(&[f64::INFINITY; 2]);
        firsts.map(|first| Some(warning.at - first).filter(|lead| *lead > 0.0))
    };
    within.map(lead).collect()
}
