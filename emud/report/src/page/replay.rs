//! The map that replays the run, and its controls.

use maud::{Markup, html};

use super::recording::{MOST_DRAWN_CONTACTS, groups, network_colour};
use super::{Page, count, moment};
use crate::chart::colour;

const SPEEDS: [u32; 7] = [1, 2, 5, 10, 30, 100, 300];
/// At the speed first chosen, a replay lasts at most this many seconds.
const PLAYING_TIME: f64 = 60.0;
const LISTED_GROUPS: usize = 16;
/// What the legend names while the map shows it, as class and label.
const KEYS: [(&str, &str); 3] =
    [("lossy", "10% loss or more"), ("oneWay", "one way"), ("cut", "cut")];

pub(super) fn section(Page { evidence, .. }: &Page<'_>) -> Markup {
    let end = evidence.elapsed.as_secs_f64();
    let chosen = SPEEDS.into_iter().find(|speed| end / f64::from(*speed) <= PLAYING_TIME);
    let chosen = chosen.unwrap_or(SPEEDS[SPEEDS.len() - 1]);
    let groups = groups(evidence);
    let default_label = if evidence.networks.is_empty() { "links" } else { "default" };
    html! {
        .card.replay {
            .viewport.tall[!evidence.streets.is_empty() || evidence.coverage.as_ref().is_some_and(|it| !it.buildings.is_empty())] {
                canvas #map role="img" aria-label="The nodes, and the links between them" {}
                ul.legend {
                    @for (index, (name, size)) in groups.iter().enumerate().take(LISTED_GROUPS) {
                        li {
                            i style={ "background:" (colour(index)) } {}
                            (name)
                            @if *size > 1 { small { (count(*size as u64)) } }
                        }
                    }
                    @if groups.len() > LISTED_GROUPS { li { small { "and more" } } }
                    li { i.link {} (default_label) small #links {} }
                    @for (id, network) in evidence.networks.in_use().filter(|(id, _)| !id.is_default()) {
                        li { i.link style={ "background:" (network_colour(id)) } {} (network.name) }
                    }
                    @for (kind, label) in KEYS {
                        li.part[kind != "cut"] id={ "key-" (kind) } hidden { i.link.(kind) {} (label) small id={ "count-" (kind) } {} }
                    }
                    li #key-down hidden { i.down {} "down" small #count-down {} }
                    li #key-flow hidden { i.link.chosen {} "the flow's ends" }
                }
                .zoom {
                    button #zoom-in aria-label="Zoom in" { "+" }
                    button #zoom-out aria-label="Zoom out" { "−" }
                    button #zoom-fit { "Fit" }
                }
                .happenings { p.doubtful #partition {} p #event {} }
                @if let Some(credit) = &evidence.map_credit { p.credit { (credit) } }
            }
            .controls {
                button #play { "Play" }
                input #scrub type="range" min="0" max=(end) step="any" value="0" aria-label="Time";
                output #clock {}
                select #speed aria-label="Speed" {
                    @for speed in SPEEDS { option value=(speed) selected[speed == chosen] { (speed) "×" } }
                }
            }
            p.note {
                span.hint {
                    "Click a node to choose it, and a chart to go to that time. Drag to pan. \
                     Double-click, pinch, or hold Ctrl and scroll to zoom."
                }
                @if let Some(full) = evidence.link_history.full_at.filter(|at| *at < evidence.end()) {
                    " Links changed too often to record after " (moment(full)) ". From then on they \
                     are worked out from positions, without loss, shadowing or jamming."
                }
                @if let Some((_, unseen)) = evidence.listed.get(MOST_DRAWN_CONTACTS) {
                    " Listed links that begin after " (moment(unseen.from)) " are too many to draw."
                }
                @if let Some((.., unseen)) = evidence.networks.contacts.get(MOST_DRAWN_CONTACTS) {
                    " Links on named networks that begin after " (moment(unseen.from)) " are too many to draw."
                }
                noscript { " The replay, its charts and the tables by flow and by node need JavaScript." }
            }
        }
    }
}
