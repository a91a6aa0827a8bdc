//! The protocols' queries, by node and over time.

use std::collections::{BTreeMap, BTreeSet};

use emud_core::{AnswerRecord, AnswerStatus, Unit};
use emud_world::NodeId;

use super::{Series, Subject, Tables, step_within};
use crate::Evidence;

/// All nodes together have about so many steps.
const MOST_NODE_STEPS: usize = 1 << 15;

/// What the first answers of some queries were like.
#[derive(Clone, Copy, Default)]
struct FirstAnswers {
    count: f64,
    complete: f64,
    /// The seconds that the complete ones took.
    waited: f64,
}

impl FirstAnswers {
    fn add(&mut self, answer: &AnswerRecord) {
        self.count += 1.0;
        if answer.status == AnswerStatus::Complete {
            self.complete += 1.0;
            self.waited += answer.answered - answer.asked;
        }
    }

    fn figures(self) -> [(&'static str, Unit, Option<f64>); 3] {
        let mean = |sum: f64, count: f64| (count > 0.0).then(|| sum / count);
        let time = mean(self.waited, self.complete).map(|time| (time * 1e9).round() / 1e9);
        [
            ("first_answer.count", Unit::Count, (self.count > 0.0).then_some(self.count)),
            ("first_answer.complete_ratio", Unit::Ratio, mean(self.complete, self.count)),
            ("first_answer.time", Unit::Seconds, time),
        ]
    }
}

/// Each query after the warm-up counts once, at the time that it was asked.
pub(super) fn add(tables: &mut Tables, evidence: &Evidence, answers: &[AnswerRecord]) {
    let ids = BTreeMap::from_iter(evidence.nodes.iter().map(|it| &*it.name).zip((0..).map(NodeId)));
    let from = evidence.measured.map_or(0.0, |measured| measured.from.seconds());
    let mut seen = BTreeSet::new();
    let mut by_subject = BTreeMap::<(&str, Subject), Vec<&AnswerRecord>>::new();
    for answer in answers.iter().filter(|it| it.asked >= from && seen.insert((&it.node, &it.id))) {
        let node = ids.get(&*answer.node).copied().map(Subject::Node);
        for subject in node.into_iter().chain([Subject::Run]) {
            by_subject.entry((&answer.protocol, subject)).or_default().push(answer);
        }
    }
    let node_steps = MOST_NODE_STEPS / by_subject.len().max(1);
    for ((protocol, subject), answers) in by_subject {
        let step =
            step_within(evidence, if subject == Subject::Run { usize::MAX } else { node_steps });
        let last = (evidence.elapsed.div_duration_f64(step).ceil() as usize).saturating_sub(1);
        let mut total = FirstAnswers::default();
        let mut steps = vec![total; last + 1];
        for answer in answers {
            total.add(answer);
            steps[last.min((answer.asked / step.as_secs_f64()) as usize)].add(answer);
        }
        for (which, (name, unit, value)) in total.figures().into_iter().enumerate() {
            let metric = format!("{protocol}.{name}");
            if let Subject::Node(node) = subject {
                tables.add_to_node(node, &metric, unit, value);
            }
            let values = steps.iter().map(|step| step.figures()[which].2).collect();
            tables.series.push(Series { metric, subject, unit, step, values });
        }
    }
}
