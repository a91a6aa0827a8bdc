//! Tells the pages how the run has ended, before its server goes.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use emud_report::{Summary, files};
use emud_runner::status::Error;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};

use crate::LiveRun;

/// How long a request waits. A browser has only six connections to one server, for all its tabs.
const PATIENCE: Duration = Duration::from_secs(2);
/// How long one who has waited in vain is expected back.
const RETURN: Duration = Duration::from_secs(2);

/// The outcome, and those who wait for it. Each of them is one receiver.
#[derive(Default)]
pub(crate) struct Outcome {
    sender: watch::Sender<Option<Value>>,
    /// Tasks that each keep the receiver of one who is between two requests.
    returning: Mutex<VecDeque<AbortHandle>>,
}

impl Outcome {
    /// It is null if the run still goes on after a while.
    pub(crate) async fn wait(&self) -> Value {
        let returning = || self.returning.lock().unwrap_or_else(PoisonError::into_inner);
        let mut receiver = self.sender.subscribe();
        returning().retain(|task| !task.is_finished());
        if let Some(task) = returning().pop_front() {
            task.abort();
        }
        _ = timeout(PATIENCE, receiver.wait_for(Option::is_some)).await;
        let outcome = receiver.borrow().clone();
        outcome.unwrap_or_else(|| {
            let keep = async move {
                sleep(RETURN).await;
                drop(receiver);
            };
            returning().push_back(tokio::spawn(keep).abort_handle());
            Value::Null
        })
    }

    /// Returns once all who wait have it. The server has one thread, so their replies are then sent.
    pub(crate) async fn publish(&self, outcome: Value) {
        self.sender.send_replace(Some(outcome));
        _ = timeout(RETURN, self.sender.closed()).await;
    }
}

/// What `/api/outcome` gives of a run that is over.
pub(crate) fn describe(run: &LiveRun, summary: &Result<Summary, Error>) -> Value {
    let secrets = run.secrets();
    let report = Some(run.handle.folder.join(files::REPORT)).filter(|path| path.is_file());
    let (summary, error) = match summary.as_ref().cloned() {
        Ok(mut summary) => {
            summary.hide(&secrets);
            (Some(summary), None)
        }
        Err(error) => (None, Some(secrets.hide(&error.to_string()))),
    };
    json!({
        "summary": summary,
        "error": error,
        "report": report.as_ref().map(|path| path.to_string_lossy()),
        "state": run.state(),
    })
}
