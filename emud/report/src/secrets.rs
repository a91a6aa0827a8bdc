//! Takes a scenario's secrets out of what is shown of its run.

use std::path::Path;

use emud_core::AnswerRecord;
use emud_scenario::Secrets;

use crate::{RunRecord, Summary};

/// The secrets of the run in a folder. Without a `run.json` there, none are known.
pub fn secrets_of(folder: &Path) -> Secrets {
    RunRecord::read(folder).map(|run| Secrets::of(&run.scenario)).unwrap_or_default()
}

/// Hides them in all that a protocol has put into an answer.
pub fn hide_in_answer(secrets: &Secrets, answer: &mut AnswerRecord) {
    answer.error = answer.error.as_deref().map(|error| secrets.hide(error));
    for cells in answer.rows.iter_mut().chain([&mut answer.details]) {
        for cell in cells.values_mut() {
            secrets.hide_within(cell);
        }
    }
}

impl Summary {
    /// Hides them in every text that a program, a query or an error may have put there.
    pub fn hide(&mut self, secrets: &Secrets) {
        let failures = self.failures.iter_mut().flat_map(|it| [&mut it.cause, &mut it.log_tail]);
        let notes = self.warnings.iter_mut().chain(&mut self.fidelity.reasons);
        for text in failures.chain(notes).chain(&mut self.error) {
            *text = secrets.hide(text);
        }
    }
}
