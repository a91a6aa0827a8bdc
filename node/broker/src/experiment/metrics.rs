//! Every figure that a run yields.

use std::collections::BTreeSet;

use emud_core::{AnswerRecord, AnswerStatus, Better, Counters, Metric, Unit};

use super::marks::Mark;
use crate::tally;

/// What a run left behind, ready to be summed.
#[derive(Default)]
pub(super) struct Evidence<'a> {
    pub(super) marks: Vec<Mark<'a>>,
    /// For each encounter, the leads of the event's arrival and of its showing.
    pub(super) leads: Vec<[Option<f64>; 2]>,
    pub(super) answers: &'a [AnswerRecord],
    pub(super) counters: &'a [Counters],
}

fn count(node: &Counters, counter: &str) -> f64 {
    node.get(counter).map_or(0.0, |count| *count as f64)
}

impl Evidence<'_> {
    pub(super) fn total(&self, counter: &str) -> f64 {
        self.counters.iter().fold(0.0, |sum, node| sum + count(node, counter))
    }

    fn most(&self, of: impl Fn(&Counters) -> f64) -> Option<f64> {
        self.counters
            .iter()
            .filter(|node| count(node, tally::STARTS) > 0.0)
            .map(of)
            .reduce(f64::max)
    }
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// Each metric's name, and the metric if it has a meaning in this run.
pub(super) fn readings(evidence: &Evidence<'_>) -> Vec<(String, Option<Metric>)> {
    use Better::{Higher, Lower};
    let mut readings = Vec::new();
    let mut add = |name: &str, unit, better, value: Option<f64>| {
        let name = format!("broker.{name}");
        readings.push((name.clone(), value.map(|value| Metric { name, value, unit, better })));
    };
    let Evidence { marks, leads, answers, .. } = evidence;

    add("recall", Unit::Ratio, Some(Higher), mean(marks.iter().filter_map(Mark::recall)));
    add("precision", Unit::Ratio, Some(Higher), mean(marks.iter().filter_map(Mark::precision)));
    let of_query = |id| mean(marks.iter().filter(|mark| mark.id == id).filter_map(Mark::recall));
    let ids = BTreeSet::from_iter(marks.iter().map(|mark| mark.id));
    add(
        "recall.least",
        Unit::Ratio,
        Some(Higher),
        ids.into_iter().filter_map(of_query).reduce(f64::min),
    );
    let errors = marks.iter().flat_map(|mark| mark.errors.iter().copied());
    add("summary_error", Unit::Ratio, Some(Lower), mean(errors));
    let such = |is: &dyn Fn(&AnswerRecord) -> bool| {
        let run = answers.iter().filter(|it| !it.details.contains_key(tally::NEVER_RUN));
        Some(run.filter(|it| is(it)).count() as f64)
    };
    add("answers.complete", Unit::Count, None, such(&|it| it.status == AnswerStatus::Complete));
    add("answers.partial", Unit::Count, None, such(&|it| it.status == AnswerStatus::Partial));
    add("answers.failed", Unit::Count, Some(Lower), such(&|it| it.status == AnswerStatus::Failed));
    add("answers.summarised", Unit::Count, None, such(&|it| it.details.contains_key("summarised")));
    let brokers = answers.iter().filter_map(|answer| answer.details.get("brokers")?.as_f64());
    add("answers.brokers", Unit::Count, None, mean(brokers));

    add("warnings.relevant", Unit::Count, None, (!leads.is_empty()).then_some(leads.len() as f64));
    for (which, name) in
        ["warnings.arrived_in_time", "warnings.shown_in_time"].into_iter().enumerate()
    {
        let in_time = leads.iter().map(|lead| f64::from(u8::from(lead[which].is_some())));
        add(name, Unit::Ratio, Some(Higher), mean(in_time));
    }
    let mut shown: Vec<f64> = leads.iter().filter_map(|lead| lead[1]).collect();
    shown.sort_by(f64::total_cmp);
    for percent in [10, 50] {
        let lead = shown.get(shown.len() * percent / 100).copied();
        add(&format!("warnings.lead_time.p{percent}"), Unit::Seconds, Some(Higher), lead);
    }

    for counter in tally::PLAIN {
        add(counter, Unit::Count, None, Some(evidence.total(counter)));
    }
    let saved = evidence.total(tally::SAVED_BY_CAUSE) + evidence.total(tally::SAVED_BY_INDEX);
    let all = saved + evidence.total(tally::COMPUTED);
    add("relevance.saved", Unit::Ratio, Some(Higher), (all > 0.0).then(|| saved / all));

    let joules = |node: &Counters| {
        tally::ENERGY.iter().map(|it| count(node, it)).sum::<f64>() / tally::PER_JOULE
    };
    add(
        "energy.total",
        Unit::Joules,
        Some(Lower),
        Some(evidence.counters.iter().map(joules).fold(0.0, |a, b| a + b)),
    );
    add("energy.most", Unit::Joules, Some(Lower), evidence.most(joules));
    for counter in tally::ENERGY {
        add(counter, Unit::Joules, Some(Lower), Some(evidence.total(counter) / tally::PER_JOULE));
    }
    let peak = |node: &Counters| count(node, tally::PEAK_MEMORY) / count(node, tally::STARTS);
    add(tally::PEAK_MEMORY, Unit::Bytes, Some(Lower), evidence.most(peak));
    readings
}
