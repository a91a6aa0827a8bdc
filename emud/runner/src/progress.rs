//! The progress bar, which shows only on a terminal.

use std::time::Duration;

use emud_world::Time;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};

use crate::terminal;

/// Tells the user how a run, a sweep or a job is getting on.
pub struct Progress(Audience);

enum Audience {
    Terminal(ProgressBar),
    Log,
    OtherProcess(fn(Notice)),
}

/// One thing that a [`Progress`] has to say.
#[derive(Serialize, Deserialize)]
pub enum Notice {
    /// A line above the bar.
    Line(String),
    /// A warning there.
    Warning(String),
    /// The bar itself.
    Stage {
        /// One word for what is being done.
        name: String,
        /// How much of the whole is.
        done: [u64; 2],
        /// The same in words.
        detail: String,
    },
}

const RUNNING: &str = "running";

impl Notice {
    /// Whether it is of a run that has come to time 0.
    pub fn is_of_running(&self) -> bool {
        matches!(self, Self::Stage { name, .. } if name == RUNNING)
    }
}

impl Progress {
    /// One for the command line.
    pub fn on_terminal() -> Self {
        let style = ProgressStyle::with_template("{prefix:>9.bold} {wide_bar:.cyan/blue} {msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self(Audience::Terminal(ProgressBar::new(1).with_style(style)))
    }

    /// One that prints nothing. Its lines go to `tracing`.
    pub fn quiet() -> Self {
        Self(Audience::Log)
    }

    /// One whose notices are for another process to [give](Self::give).
    pub fn passed_to(send: fn(Notice)) -> Self {
        Self(Audience::OtherProcess(send))
    }

    /// Nodes are being set up.
    pub fn starting(&self, done: usize, nodes: usize) {
        self.show("starting", done as u64, nodes as u64, format!("{done} of {nodes} nodes"));
    }

    /// Time 0 waits for commands to be ready.
    pub fn getting_ready(&self, done: usize, nodes: usize) {
        self.show("waiting", done as u64, nodes as u64, format!("{done} of {nodes} ready"));
    }

    /// Time 0 is yet to come.
    pub fn waiting(&self, left: Duration) {
        self.show("waiting", 0, 1, format!("{}s until time 0", left.as_secs()));
    }

    /// The run is going on.
    pub fn running(&self, now: Time, end: Time, frames: u64, answers: u64) {
        let minutes =
            |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
        let elapsed = minutes(now - Time::ZERO);
        let whole = if end < Time::NEVER {
            format!(" of {}", minutes(end - Time::ZERO))
        } else {
            String::new()
        };
        let detail = format!("{elapsed}{whole}, {frames} frames, {answers} answers");
        self.show(RUNNING, now.nanos(), end.nanos(), detail);
    }

    /// So many runs of a sweep are done.
    pub fn sweeping(&self, done: usize, runs: usize, left: Option<Duration>) {
        self.counting("sweeping", done, runs, left);
    }

    /// So many runs of a benchmark job are done.
    pub fn measuring(&self, done: usize, runs: usize, left: Option<Duration>) {
        self.counting("measuring", done, runs, left);
    }

    /// So many runs on a cluster are done.
    pub fn queued(&self, done: usize, runs: usize) {
        self.counting("on Slurm", done, runs, None);
    }

    fn counting(&self, stage: &'static str, done: usize, runs: usize, left: Option<Duration>) {
        let left = left.map(|left| format!(", about {} left", HumanDuration(left)));
        let detail = format!("{done} of {runs} runs{}", left.unwrap_or_default());
        self.show(stage, done as u64, runs as u64, detail);
    }

    /// The results are being reduced.
    pub fn reporting(&self) {
        self.show("reporting", 1, 1, String::new());
    }

    /// So many of about so many files are compiled.
    pub fn compiling(&self, done: usize, files: usize) {
        self.show("compiling", done as u64, files as u64, format!("{}%", 100 * done / files));
    }

    /// Prints a line above the bar.
    pub fn tell(&self, line: impl std::fmt::Display) {
        self.give(Notice::Line(line.to_string()));
    }

    /// Prints a warning there.
    pub fn warn(&self, warning: impl std::fmt::Display) {
        self.give(Notice::Warning(warning.to_string()));
    }

    fn show(&self, stage: &str, done: u64, whole: u64, detail: String) {
        self.give(Notice::Stage { name: stage.into(), done: [done, whole], detail });
    }

    /// Says any of those.
    pub fn give(&self, notice: Notice) {
        match (&self.0, notice) {
            (Audience::OtherProcess(send), notice) => send(notice),
            (Audience::Log, Notice::Line(line)) => tracing::info!("{line}"),
            (Audience::Log, Notice::Warning(warning)) => tracing::warn!("{warning}"),
            (Audience::Log, Notice::Stage { .. }) => {}
            (Audience::Terminal(bar), Notice::Line(line)) => bar.suspend(|| terminal::tell(line)),
            (Audience::Terminal(bar), Notice::Warning(text)) => {
                bar.suspend(|| terminal::warn(text))
            }
            (Audience::Terminal(bar), Notice::Stage { name, done: [done, whole], detail }) => {
                bar.update(|state| {
                    state.set_len(whole);
                    state.set_pos(done);
                });
                bar.set_prefix(name);
                bar.set_message(detail);
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Audience::Terminal(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
