//! `LEAVE` and `JOIN`.
//!
//! A member that has left takes on nothing new, but sees its transactions to their end and goes on
//! telling others that it has left. `LEAVE` is answered when it is safe to switch the node off.

use emud_core::{AnswerStatus, Context};
use emud_world::Time;

use super::asking::deliver;
use super::backup;
use super::community::Community;
use super::job::Step;
use super::local::Local;
use crate::agent::{Report, Serial};
use crate::inputs::Question;
use crate::wrapper::Record;

#[derive(Default)]
pub(super) struct Membership {
    /// What the user last asked for, which may not be in the ledger yet.
    pub(super) has_left: bool,
    /// The changes that are on their way to the ledger.
    unwritten: usize,
    /// Those that are yet to be answered, each with its deadline.
    questions: Vec<(Question, Time)>,
}

impl Membership {
    pub(super) fn due(&self) -> Time {
        self.questions.iter().map(|it| it.1).min().unwrap_or(Time::NEVER)
    }

    pub(super) fn ask(
        &mut self,
        cx: &mut Context<'_>,
        local: &Local,
        question: Question,
        leaves: bool,
    ) {
        if leaves != self.has_left {
            for (overtaken, _) in std::mem::take(&mut self.questions) {
                let word = if leaves { "LEAVE" } else { "JOIN" };
                deliver(cx, &overtaken, Report::failed(format!("`{word}` has overtaken it")));
            }
            self.has_left = leaves;
            self.unwritten += 1;
            local.database.run(cx, move |wrapper| {
                wrapper.ledger.write(Record::Left(leaves))?;
                Ok(Step::Moved(leaves, wrapper.ledger.backing.keys().copied().collect()))
            });
        }
        let deadline = question.at + local.config.options.deadline;
        self.questions.push((question, deadline));
    }

    pub(super) fn on_written(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        community: &mut Community,
        has_left: bool,
        backing: Vec<Serial>,
    ) {
        self.unwritten -= 1;
        let own = local.catalog.profiles().get(&cx.id());
        let offers = own.map(|own| own.offers.clone()).unwrap_or_default();
        community.publish(cx, local, offers, has_left);
        if has_left {
            // Nobody else could decide these once it is gone.
            for serial in backing {
                backup::take_over(cx, &local.database, cx.id(), serial);
            }
        }
    }

    /// Answers the questions whose time has come, or all if the run `is_ending`. `is_idle` says
    /// that the member has no part in any transaction.
    pub(super) fn tend(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        community: &Community,
        is_idle: bool,
        is_ending: bool,
    ) {
        if self.questions.is_empty() {
            return;
        }
        community.note_absences(cx, &mut local.catalog);
        let is_alone = local.catalog.present().all(|member| member.id == cx.id());
        let hindrance = if self.unwritten > 0 {
            Some("it is not in the member's log yet")
        } else if self.has_left && !is_idle {
            Some("a transaction is still undecided: keep the node on, or start it again later")
        } else if !is_alone && !community.is_echoed(&local.catalog) {
            Some("no other member has heard of it yet")
        } else {
            None
        };
        let now = cx.now();
        let is_due = |it: &mut (Question, Time)| hindrance.is_none() || is_ending || it.1 <= now;
        for (question, _) in self.questions.extract_if(.., is_due) {
            let mut report = Report::of(Vec::new());
            if let Some(hindrance) = hindrance {
                report.status = AnswerStatus::Partial;
                report = report.with("warning", hindrance);
            }
            deliver(cx, &question, report);
        }
    }
}
