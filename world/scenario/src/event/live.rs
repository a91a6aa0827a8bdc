//! An event that is given while the run goes on. It joins the written ones, so that the scenario
//! repeats what was done.

use std::sync::Arc;

use emud_world::{Fault, Period, Time};

use crate::files::Location;
use crate::tree::{self, Source};
use crate::{Event, Located, Scenario, Setting, document};

/// A scenario with one more event.
pub struct Amendment {
    /// The scenario.
    pub scenario: Scenario,
    /// What the event came to: one for each direction of a link, or each node of a group.
    pub added: Vec<Event>,
    /// Why later events have been dropped, such as a `kill` of a node that this one kills.
    pub dropped: Vec<String>,
}

impl Scenario {
    /// Adds the event in `text`, at `now` unless it names a later time. Faults are laid at the
    /// door of `source`.
    pub fn amended(&self, source: &str, text: &str, now: Time) -> Result<Amendment, Fault> {
        let parse = |text: &str| {
            let (name, folder, files) =
                (source.into(), Location::working_directory(), self.files.clone());
            tree::parse(&Arc::new(Source { name, text: text.into(), folder, files }))
        };
        let mut event =
            parse(if matches!(text.trim(), "heal" | "heal:") { "heal: true" } else { text })?;
        if event.entries().is_none() {
            return Err(event.fault("an event is a map, such as `cut: [a, b]`"));
        }
        match event.get("at").map(Setting::decode::<Located<Period>>).transpose()? {
            Some(at) if Time::ZERO + at.0 < now => {
                return Err(at
                    .fault(format!("the run is at {now} already"))
                    .help("leave `at` out"));
            }
            Some(at) if at.0 > self.duration => {
                return Err(at.fault(format!("the run ends at {}", Period(self.duration))));
            }
            Some(_) => {}
            None if now >= self.end() => return Err(Fault::new("the run is ending")),
            None => event.merge(parse(&format!("at: {}", Period(now - Time::ZERO)))?),
        }

        let listed = self.tree.get("events").and_then(Setting::items).unwrap_or_default();
        let mut list: Vec<Setting> = listed.iter().cloned().chain([event]).collect();
        // An ask's id follows from its place in the list, which dropping another would change.
        for (index, event) in list.iter_mut().enumerate() {
            if event.get("ask").is_some() && event.get("id").is_none() {
                event.merge(parse(&format!("id: ask-{index}"))?);
            }
        }
        let mut dropped = Vec::new();
        let timeline = loop {
            let written: Vec<Located<document::event::Event>> =
                list.iter().map(Setting::decode).collect::<Result<_, _>>()?;
            match self.timeline(&written) {
                Ok(timeline) => break timeline,
                Err((index, fault)) if index + 1 == list.len() || written[index].ask.is_some() => {
                    return Err(fault);
                }
                Err((index, fault)) => {
                    list.remove(index);
                    let at = &*written[index].at;
                    dropped.push(format!("the event at {at} is dropped: {}", fault.cause()));
                }
            }
        };
        let mut scenario = self.clone();
        scenario.tree.set_list("events", list);
        scenario.adopt(timeline.events);
        Ok(Amendment { scenario, added: timeline.of_last, dropped })
    }
}
