//! What each event asks of the nodes' processes. The carriers see to the links.

use emud_core::Answer;
use emud_core::fidelity::LINK_LAG;
use emud_node::control::Order;
use emud_scenario::{Action, Event};
use emud_world::{NodeId, Time};
use std::time::Duration;

use super::Director;
use crate::live::Edition;
use crate::realtime::journal::Entry;
use crate::realtime::stage::Backend;
use crate::status::Error;

impl Director<'_> {
    pub(super) fn act(
        &mut self,
        Event { at, action }: &Event,
        edition: &Edition,
    ) -> Result<(), Error> {
        if action.subject().is_some_and(|node| !self.plan.runs(node)) {
            return Ok(());
        }
        match action {
            Action::Ask { id, node, protocol, text } => self.ask(*node, protocol, id, text),
            Action::Kill(node) => {
                self.fleet.kill(*node)?;
                self.listen(Duration::ZERO)?;
                self.fail_open_asks(*node, "the node was killed");
            }
            Action::Start(node) => {
                self.fleet.switch_on(*node, self.clock)?;
                self.start_command(*node, *at)?;
            }
            Action::Pause(node) => self.fleet.pause(*node)?,
            Action::Resume(node) => self.fleet.resume(*node)?,
            Action::Run(node, command) => {
                self.admit_program(*node)?;
                match self.fleet.start_program(*node, command, false) {
                    // The host has run out of something, which is no fault of the node's.
                    Err(Error::Host(lack)) if lack.remedy.is_some() => return Err(lack.into()),
                    // A program's file may go missing during the run, which is no reason to end that.
                    Err(error) => self.fail(*node, error.to_string()),
                    Ok(()) => {}
                }
            }
            Action::Arrive(node) => {
                self.neighbours.arrive(*node);
                self.neighbours.update(&mut self.fleet, *at)?;
                self.fleet.switch_on(*node, self.clock)?;
                self.start_command(*node, *at)?;
                // Its links are of no use to it until now.
                let lag = vec![(*at, self.clock.now() - *at)];
                self.journal.pen().write(Entry::Latencies(LINK_LAG.into(), lag));
            }
            Action::Leave(node) => self.fleet.dismiss(*node)?,
            Action::Move(node, ..) if edition.number > 0 => {
                self.fleet.divert(*node, edition.scenario.node(*node).trajectory.clone());
            }
            Action::Medium(nodes, edit) if self.backend == Backend::Netem => {
                let Some(rate) = edit.rate else { return Ok(()) };
                let all = || self.plan.scenario.nodes.iter().map(|node| node.id).collect();
                for node in nodes.clone().unwrap_or_else(all) {
                    self.fleet.reshape(node, rate)?;
                }
            }
            Action::Cut(..) | Action::Restore(..) | Action::Partition(_) | Action::Heal => {}
            Action::Link(..) | Action::Medium(..) | Action::Move(..) => {}
        }
        Ok(())
    }

    /// Starts the node's command, if it has one, which was `due` by now.
    pub(super) fn start_command(&mut self, node: NodeId, due: Time) -> Result<(), Error> {
        let command = self.plan.scenario.group_of(node).command.as_ref();
        if let Some(command) = command.filter(|_| self.plan.runs(node)) {
            self.fleet.start_program(node, command, true)?;
            self.usage.started(node, due, self.clock.now());
        }
        Ok(())
    }

    /// Gets a node ready for a program that is not its own command.
    pub(super) fn admit_program(&mut self, node: NodeId) -> Result<(), Error> {
        self.neighbours.admit_program(&mut self.fleet, node, self.clock.now())?;
        let warning = self.neighbours.take_warning();
        self.warn(warning);
        Ok(())
    }

    fn ask(&mut self, node: NodeId, protocol: &str, id: &str, text: &str) {
        let now = self.clock.now();
        if self.fleet.paused().contains(&node) {
            // Its earlier asks stay open.
            return self.answer(
                node,
                protocol,
                Answer::failed(id, now, "the node was paused"),
                now,
            );
        }
        let order = Order::Ask { protocol: protocol.into(), id: id.into(), text: text.into() };
        self.memo.open_asks.insert((node, id.into()), (protocol.into(), now));
        if !(self.fleet.is_on(node) && self.fleet.order(node, &order)) {
            self.fail_open_asks(node, "the node was not running");
        }
    }
}
