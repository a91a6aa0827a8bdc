//! Puts the written events and the traces' comings and goings in one order.

use emud_world::{Fault, Period, Time};

use super::story::Story;
use crate::{Action, Event, Located, Scenario, document};

pub(crate) struct Timeline {
    /// Those within the run, in order of time.
    pub(crate) events: Vec<Event>,
    pub(crate) warnings: Vec<String>,
    /// What the last event in the written list came to.
    pub(super) of_last: Vec<Event>,
}

impl Scenario {
    /// Checks the events. A fault comes with its event's place in the list.
    pub(crate) fn timeline(
        &self,
        written: &[Located<document::event::Event>],
    ) -> Result<Timeline, (usize, Fault)> {
        let mut in_order: Vec<_> = written.iter().enumerate().collect();
        in_order.sort_by_key(|(_, event)| event.at.0);
        let mut story = Story::new(self);
        let (mut events, mut warnings, mut of_last, mut late) = (vec![], vec![], vec![], 0);
        let mut implied = self.comings_and_goings().into_iter().peekable();
        let end = Period(self.duration);
        for (index, event) in in_order {
            let at = Time::ZERO + event.at.0;
            let is_earlier = |other: &Event| {
                other.at < at || (other.at == at && matches!(other.action, Action::Arrive(_)))
            };
            while let Some(other) = implied.next_if(is_earlier) {
                if let Action::Arrive(node) = other.action {
                    story.refresh(node);
                }
                events.push(other);
            }
            let actions = story.actions(event, index).map_err(|fault| (index, fault))?;
            for action in &actions {
                let node = action.subject().map(|node| self.node(node));
                let Some(node) = node.filter(|node| !node.presence.holds(at)) else { continue };
                let cause = format!("by its trace, `{}` is not there at {}", node.name, *event.at);
                match action {
                    Action::Ask { id, .. } => {
                        warnings.push(format!("{cause}, so `{id}` will fail"))
                    }
                    _ => return Err((index, event.at.fault(cause))),
                }
            }
            if event.at.0 <= self.duration {
                let first = events.len();
                events.extend(actions.into_iter().map(|action| Event { at, action }));
                if index + 1 == written.len() {
                    of_last = events[first..].to_vec();
                }
            } else if self.was_shortened(&event.at.place) {
                late += 1;
            } else {
                let fault = event.at.fault(format!("this comes after the end of the run at {end}"));
                return Err((index, fault.help("set a longer `duration`")));
            }
        }
        events.extend(implied);
        warnings.extend(
            (late > 0).then(|| format!("the run ends at {end}, before {late} of its events")),
        );
        Ok(Timeline { events, warnings, of_last })
    }

    /// Takes these as its events, and bends the trajectories to their moves.
    pub(crate) fn adopt(&mut self, events: Vec<Event>) {
        for (node, trajectory) in std::mem::take(&mut self.unmoved) {
            self.nodes[node.index()].trajectory = trajectory;
        }
        for event in &events {
            if let Action::Move(node, point, speed) = event.action {
                let trajectory = &mut self.nodes[node.index()].trajectory;
                self.unmoved.entry(node).or_insert_with(|| trajectory.clone());
                *trajectory = trajectory.diverted(event.at, point, speed);
            }
        }
        self.events = events;
    }

    /// Those after time 0 and before the end, in order of time, with arrivals first.
    fn comings_and_goings(&self) -> Vec<Event> {
        let mut events = Vec::new();
        for node in &self.nodes {
            for stay in node.presence.stays().iter().filter(|stay| stay.from < stay.until) {
                events.push(Event { at: stay.from, action: Action::Arrive(node.id) });
                events.push(Event { at: stay.until, action: Action::Leave(node.id) });
            }
        }
        events.retain(|event| Time::ZERO < event.at && event.at < self.end());
        events.sort_by_key(|event| (event.at, matches!(event.action, Action::Leave(_))));
        events
    }
}
