//! The real cards of a run, and the machines of a field test.

use emud_core::Unit;
use maud::{Markup, html};

use super::{Page, count, figure};
use crate::{CardRecord, MachineRecord, format_value, hardware};

const UNKNOWN: &str = "–";

pub(super) fn section(Page { evidence, .. }: &Page<'_>) -> Markup {
    html! {
        @if !(evidence.cards.is_empty() && evidence.machines.is_empty()) {
            .grid { (cards(&evidence.cards)) (peers(&evidence.cards)) (machines(&evidence.machines)) }
        }
    }
}

fn cards(cards: &[CardRecord]) -> Markup {
    let table = html! {
        table {
            tr { th { "Node" } th { "Card" } th { "Cell" } }
            @for card in cards {
                tr {
                    td.name { (card.node) }
                    td { (card.card) @if let Some(at) = card.lost { " " span.bad { "lost at " (at) } } }
                    td { (card.cell.as_deref().unwrap_or("wired")) }
                }
            }
        }
    };
    html! { @if !cards.is_empty() { (figure("Cards", "As the kernel gave them back before time 0.", table)) } }
}

fn peers(cards: &[CardRecord]) -> Markup {
    let table = html! {
        table {
            tr {
                th { "Node" } th { "Peer" }
                @for label in ["Weakest", "Mean signal", "Sent", "Retries", "Failed"] { th.number { (label) } }
            }
            @for card in cards {
                @for peer in &card.peers {
                    tr {
                        td { (card.node) } td { (peer.name) }
                        @for which in [0, 1] {
                            @let signal = hardware::signal([peer]).map(|signal| signal[which]);
                            td.number { (signal.map_or(UNKNOWN.into(), |dbm| format_value(dbm, Unit::Dbm))) }
                        }
                        @for frames in [peer.sent, peer.retries, peer.failed] {
                            td.number { (frames.map_or(UNKNOWN.into(), count)) }
                        }
                    }
                }
            }
        }
    };
    let caption = "What each radio heard on the real air, whether or not the scenario let the \
        frames through. Counts are of frames for that peer alone.";
    html! { @if cards.iter().any(|card| !card.peers.is_empty()) { (figure("Signal and retries", caption, table)) } }
}

fn machines(machines: &[MachineRecord]) -> Markup {
    let seconds =
        |time: Option<f64>| time.map_or(UNKNOWN.into(), |t| format_value(t, Unit::Seconds));
    let table = html! {
        table {
            tr {
                th { "Nodes" }
                @for label in ["Clock ahead by", "Give or take", "Drift", "Started late by"] { th.number { (label) } }
            }
            @for machine in machines {
                tr {
                    td title=(machine.folder) { (machine.nodes.join(", ")) }
                    td.number { (seconds(machine.clock_offset)) }
                    td.number { (seconds(machine.uncertainty.map(|bound| bound.as_secs_f64()))) }
                    td.number { (machine.drift.map_or(UNKNOWN.into(), |drift| format!("{:.1} ppm", drift * 1e6))) }
                    td.number { (seconds(Some(machine.late_by.as_secs_f64()))) }
                }
            }
        }
    };
    let caption = "Against the first machine's clock. All times here are corrected for it.";
    html! { @if !machines.is_empty() { (figure("Machines", caption, table)) } }
}
