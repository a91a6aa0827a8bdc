//! The queries that have no answer yet. Every one gets a line in the answers, even if its node is
//! not there to give it.

use std::collections::BTreeMap;
use std::sync::Arc;

use emud_core::{Answer, AnswerRecord};
use emud_scenario::Scenario;
use emud_world::{NodeId, Time};

use crate::{Cause, Output, Query};

pub(crate) struct Queries {
    scenario: Arc<Scenario>,
    /// By node and id, each with its protocol and the time at which it was asked.
    open: BTreeMap<(NodeId, String), (String, Time)>,
}

impl Queries {
    pub(crate) fn new(scenario: Arc<Scenario>) -> Self {
        Self { scenario, open: BTreeMap::new() }
    }

    pub(crate) fn open(&mut self, now: Time, query: &Query) {
        self.open.insert((query.node, query.id.clone()), (query.protocol.clone(), now));
    }

    /// Fails a query that cannot be put to its node. The node's earlier ones stay open.
    pub(crate) fn refuse(&mut self, now: Time, query: &Query, cause: Cause) -> Output {
        self.answer(now, query.node, &query.protocol, Answer::failed(&query.id, now, cause.error()))
    }

    pub(crate) fn answer(
        &mut self,
        at: Time,
        node: NodeId,
        protocol: &str,
        answer: Answer,
    ) -> Output {
        self.open.remove(&(node, answer.id.clone()));
        Output::Answer(AnswerRecord::new(answer, &self.scenario.node(node).name, protocol, at))
    }

    /// Fails the open queries of the nodes that are down.
    pub(crate) fn fail(
        &mut self,
        at: Time,
        is_down: impl Fn(NodeId) -> bool,
        cause: Cause,
    ) -> Vec<Output> {
        let failed = Vec::from_iter(self.open.extract_if(.., |(node, _), _| is_down(*node)));
        let answer = |((node, id), (protocol, asked)): ((NodeId, String), (String, Time))| {
            self.answer(at, node, &protocol, Answer::failed(&id, asked, cause.error()))
        };
        failed.into_iter().map(answer).collect()
    }
}
