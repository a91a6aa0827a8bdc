//! Adds a live event to the run, and to its record.
//!
//! The links are planned anew, from time 0, just as a repeat of the run will plan them. That takes
//! a while, so the event is set for a moment by which it should be done, and else for a later one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use emud_medium::LinkPlan;
use emud_scenario::{Action, Amendment, Event, Scenario};
use emud_world::{Fault, Time};

use super::messages::{Applied, Ask};
use super::{Lab, lock};
use crate::realtime::{Backend, check_for_netem};
use crate::{program, protocols, results};

/// What faults in an event are laid at the door of.
const SOURCE: &str = "event";
/// The threads that keep the links look for news at least this often.
const LEAD_FOR_LINKS: Duration = Duration::from_millis(60);
const LEAD_FOR_OTHERS: Duration = Duration::from_millis(5);
const MILLISECOND: u64 = 1_000_000;

/// How long it took to work out the last event that bore on links, and the last that did not.
#[derive(Default)]
pub(super) struct Pace {
    pub(super) of_links: Duration,
    pub(super) of_others: Duration,
}

impl Lab {
    /// Returns once the event holds, unless it names a later time, with the id of any ask.
    pub(super) fn apply(&self, text: &str) -> Result<(Applied, Option<String>), Fault> {
        let mut pace = lock(&self.pace);
        let (clock, old) = (self.clock()?, self.editions.latest());
        let draft = old.scenario.amended(SOURCE, text, whole(clock.now()))?;
        draft
            .added
            .iter()
            .try_for_each(|event| self.check(&old.scenario, &draft.scenario, event))?;
        let bears_on_links = draft.added.iter().any(|event| event.action.bears_on_links());
        let (least, cost) = match bears_on_links {
            true => (LEAD_FOR_LINKS, &mut pace.of_links),
            false => (LEAD_FOR_OTHERS, &mut pace.of_others),
        };
        let (scenario, added, mut warnings, soonest) = loop {
            let (began, soonest) = (Instant::now(), whole(clock.now() + least + cost.mul_f32(1.5)));
            let Amendment { scenario, added, dropped } =
                old.scenario.amended(SOURCE, text, soonest)?;
            let links =
                if bears_on_links { LinkPlan::of(&scenario)?.into() } else { old.links.clone() };
            if bears_on_links && self.backend == Backend::Netem {
                check_for_netem(&scenario, &links).map_err(Fault::unplaced)?;
            }
            for event in &added {
                if let Action::Ask { id, protocol, text, .. } = &event.action {
                    self.answers
                        .expect(id, experiment(protocol).is_some_and(|it| it.is_standing(text)));
                }
            }
            // A jump takes its last microsecond.
            let (scenario, from) = (Arc::new(scenario), soonest - Duration::from_micros(1));
            let is_published = self.editions.publish((scenario.clone(), links), from, clock)?;
            *cost = began.elapsed();
            if is_published {
                break (scenario, added, dropped, soonest);
            }
        };
        self.errands.ring();
        let recorded =
            results::write_record(&scenario, self.backend.name(), &self.started, &self.folder);
        warnings.extend(recorded.err().map(|error| format!("the event is not recorded: {error}")));
        self.editions.await_followers(soonest, clock);

        let at = added.first().map_or(soonest, |event| event.at).seconds();
        let id = added.iter().find_map(|event| match &event.action {
            Action::Ask { id, .. } => Some(id.clone()),
            _ => None,
        });
        Ok((Applied { at, text: in_words(&scenario, &added), warnings }, id))
    }

    /// Puts a query to a node, and returns its id.
    pub(super) fn ask(&self, Ask { node, protocol, text }: &Ask) -> Result<String, Fault> {
        let event = serde_json::json!({"node": node, "ask": {protocol: text}});
        let (_, id) = self.apply(&event.to_string()).map_err(Fault::unplaced)?;
        id.ok_or_else(super::lab::ending)
    }

    /// Does for one event what loading a scenario does for all.
    fn check(&self, before: &Scenario, scenario: &Scenario, event: &Event) -> Result<(), Fault> {
        let action = &event.action;
        let is_part = !scenario.nodes.iter().all(|node| self.site.runs(node));
        if let Some(node) = action.subject().map(|node| scenario.node(node))
            && !self.site.runs(node)
        {
            return Err(Fault::new(format!("`{}` is run by another machine", node.name)));
        }
        match action {
            Action::Run(node, command) => program::find_for(scenario, *node, command),
            Action::Ask { protocol, .. } => {
                experiment(protocol).map_or(Ok(()), |it| it.check_query(before, &[], event))
            }
            _ if is_part => {
                Err(Fault::new("the run's other machines would not hear of this event")
                    .help("write it in the scenario"))
            }
            _ => Ok(()),
        }
    }
}

fn experiment(protocol: &str) -> Option<&'static dyn emud_core::Experiment> {
    protocols::known().iter().copied().find(|known| known.name() == protocol)
}

/// The next whole millisecond, which reads well in the record.
fn whole(time: Time) -> Time {
    Time::from_nanos(time.nanos().next_multiple_of(MILLISECOND))
}

fn in_words(scenario: &Scenario, events: &[Event]) -> String {
    const LISTED: usize = 2;
    let mut words =
        Vec::from_iter(events.iter().take(LISTED).map(|it| it.action.describe(scenario)));
    words.extend((events.len() > LISTED).then(|| format!("and {} more", events.len() - LISTED)));
    scenario.secrets().hide(&words.join("; "))
}
