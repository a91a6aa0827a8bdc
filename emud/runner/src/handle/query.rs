//! How far a live query has got, and what has ended it.

use emud_core::{AnswerRecord, AnswerStatus, Lifetime};
use emud_engine::Cause;
use emud_world::{NodeId, Time};

/// Why a query will have no more answers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum QueryEnd {
    /// It has had its only one.
    Answered,
    /// With this error.
    Failed(String),
    /// Its protocol has been told to end it.
    Stopped,
    /// It was standing, and has gone with its node.
    Lost(Cause),
}

/// A query that was put while the run went on.
#[derive(Debug, Clone)]
pub struct LiveQuery {
    /// Names its answers.
    pub id: String,
    /// The node that has it. That is the one that was asked, unless another has answered since.
    pub node: NodeId,
    /// The protocol's name.
    pub protocol: String,
    /// What is asked.
    pub text: String,
    /// When it is put.
    pub asked: Time,
    /// What ends it, if it is a standing one.
    pub lifetime: Option<Lifetime>,
    /// The ids of the standing queries that it is to end.
    pub stops: Vec<String>,
    /// How many answers it has had.
    pub answers: usize,
    /// Whether any of those was `failed`.
    pub has_failed: bool,
    /// What has ended it.
    pub end: Option<QueryEnd>,
}

impl LiveQuery {
    /// The ask that ends it, if it goes on and its protocol has one.
    pub fn stop(&self) -> Option<&str> {
        let lifetime = self.lifetime.as_ref().filter(|_| self.end.is_none())?;
        lifetime.stops.first().map(String::as_str)
    }

    /// Whether another query ends this one, provided that it succeeds.
    pub(super) fn is_ended_by(&self, other: &Self) -> bool {
        let Some(lifetime) = self.lifetime.as_ref().filter(|_| self.end.is_none()) else {
            return false;
        };
        self.protocol == other.protocol
            && (self.node == other.node || lifetime.outlasts_node)
            && lifetime.is_ended_by(&other.text)
    }

    /// Whether those who wait for its answers have had all that they wait for.
    pub(super) fn is_done(&self) -> bool {
        self.end.is_some() || self.has_failed
    }

    /// Takes an answer that `node` has given.
    pub(super) fn follow(&mut self, node: NodeId, answer: &AnswerRecord) {
        let has_failed = answer.status == AnswerStatus::Failed;
        self.node = node;
        self.answers += 1;
        self.has_failed |= has_failed;
        let end = match &self.lifetime {
            Some(lifetime) if !has_failed || (lifetime.outlasts_failure)(answer) => return,
            _ if has_failed => QueryEnd::Failed(answer.error.clone().unwrap_or_default()),
            _ => QueryEnd::Answered,
        };
        self.end.get_or_insert(end);
    }

    /// Takes the news that a node's protocols are gone.
    pub(super) fn lose(&mut self, node: NodeId, cause: Cause) {
        let is_mortal = self.lifetime.as_ref().is_some_and(|lifetime| !lifetime.outlasts_node);
        // Without an answer, it either gets a failed one from the engine or is for a later start.
        if self.node == node && self.answers > 0 && is_mortal {
            self.end.get_or_insert(QueryEnd::Lost(cause));
        }
    }
}
