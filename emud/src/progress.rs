//! The progress bar, which shows only on a terminal.

use std::time::Duration;

use emud_world::Time;
use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use crate::terminal;

pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub(crate) fn new() -> Self {
        let style = ProgressStyle::with_template("{prefix:>9.bold} {wide_bar:.cyan/blue} {msg}");
        Self(ProgressBar::new(1).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub(crate) fn starting(&self, done: usize, nodes: usize) {
        self.show("starting", done as u64, nodes as u64, format!("{done} of {nodes} nodes"));
    }

    pub(crate) fn waiting(&self, left: Duration) {
        self.show("waiting", 0, 1, format!("{}s until time 0", left.as_secs()));
    }

    pub(crate) fn running(&self, now: Time, end: Time, frames: u64, answers: u64) {
        let minutes =
            |time: Duration| format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60);
        let (elapsed, whole) = (minutes(now - Time::ZERO), minutes(end - Time::ZERO));
        self.show(
            "running",
            now.nanos(),
            end.nanos(),
            format!("{elapsed} of {whole}, {frames} frames, {answers} answers"),
        );
    }

    pub(crate) fn sweeping(&self, done: usize, runs: usize, left: Option<Duration>) {
        self.counting("sweeping", done, runs, left);
    }

    pub(crate) fn measuring(&self, done: usize, runs: usize, left: Option<Duration>) {
        self.counting("measuring", done, runs, left);
    }

    pub(crate) fn queued(&self, done: usize, runs: usize) {
        self.counting("on Slurm", done, runs, None);
    }

    fn counting(&self, stage: &'static str, done: usize, runs: usize, left: Option<Duration>) {
        let left = left.map(|left| format!(", about {} left", HumanDuration(left)));
        let detail = format!("{done} of {runs} runs{}", left.unwrap_or_default());
        self.show(stage, done as u64, runs as u64, detail);
    }

    pub(crate) fn reporting(&self) {
        self.show("reporting", 1, 1, String::new());
    }

    /// Prints a line above the bar.
    pub(crate) fn tell(&self, line: impl std::fmt::Display) {
        self.0.suspend(|| terminal::tell(line));
    }

    fn show(&self, stage: &'static str, done: u64, whole: u64, detail: String) {
        self.0.update(|state| {
            state.set_len(whole);
            state.set_pos(done);
        });
        self.0.set_prefix(stage);
        self.0.set_message(detail);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
