//! What live commands need of the hub, which only the director's thread can talk to.

use std::os::fd::AsFd;

use emud_report::Record;
use emud_scenario::Secrets;

use super::Director;
use crate::live::Errand;

impl Director<'_> {
    /// Whatever goes wrong is told to the one who asked, and the run goes on.
    pub(super) fn run_errand(&mut self, errand: Errand) {
        match errand {
            Errand::Exec { node, program, streams, started, ended } => {
                let words = program.arguments.iter().map(|word| word.to_string_lossy().into());
                let line = Secrets::hide_in_command(words.collect());
                let visit = format!("{} is given {line}", self.plan.scenario.node(node).name);
                let streams = Vec::from_iter(streams.iter().map(AsFd::as_fd));
                let admitted = self.admit_program(node);
                let process =
                    admitted.and_then(|()| self.fleet.admit(node, program, &streams, ended));
                if process.is_ok() {
                    self.journal.pen().record(Record::Happened(self.clock.now(), visit));
                }
                _ = started.send(process);
            }
            // If the hub is gone, the run finds that out by itself.
            Errand::HangUp(process) => _ = self.fleet.hub.hang_up(process),
            Errand::Tap(node, opened) => {
                _ = opened.send(self.fleet.hub.open_node_tap(node).map_err(Into::into))
            }
        }
    }
}
