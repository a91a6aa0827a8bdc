//! The progress bar, which shows only on a terminal.

use std::time::Duration;

use emud_world::Time;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::terminal;

/// Tells the user how a run, a sweep or a job is getting on.
pub struct Progress {
    bar: ProgressBar,
    is_quiet: bool,
}

impl Progress {
    /// One for the command line.
    pub fn on_terminal() -> Self {
        let style = ProgressStyle::with_template("{prefix:>9.bold} {wide_bar:.cyan/blue} {msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        Self { bar: ProgressBar::new(1).with_style(style), is_quiet: false }
    }

    /// One that prints nothing. Its lines go to `tracing`.
    pub fn quiet() -> Self {
        Self { bar: ProgressBar::hidden(), is_quiet: true }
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
        self.show("running", now.nanos(), end.nanos(), detail);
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

    /// Prints a line above the bar.
    pub fn tell(&self, line: impl std::fmt::Display) {
        match self.is_quiet {
            true => tracing::info!("{line}"),
            false => self.bar.suspend(|| terminal::tell(line)),
        }
    }

    /// Prints a warning there.
    pub fn warn(&self, warning: impl std::fmt::Display) {
        match self.is_quiet {
            true => tracing::warn!("{warning}"),
            false => self.bar.suspend(|| terminal::warn(warning)),
        }
    }

    fn show(&self, stage: &'static str, done: u64, whole: u64, detail: String) {
        self.bar.update(|state| {
            state.set_len(whole);
            state.set_pos(done);
        });
        self.bar.set_prefix(stage);
        self.bar.set_message(detail);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
