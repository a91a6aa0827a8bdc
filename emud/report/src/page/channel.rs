//! Who had the air, and what became of the scenario's own traffic.

use std::cmp::Reverse;

use emud_core::traffic::FlowRecord;
use emud_core::{Series, Unit};
use emud_world::{InterfaceId, NodeId};
use maud::{Markup, html};

use super::{count, figure};
use crate::{Evidence, chart, format_value};

const BUSIEST: usize = 12;
const LISTED_FLOWS: usize = 200;

fn name(evidence: &Evidence, node: NodeId) -> &str {
    evidence.nodes.get(node.index()).map_or("?", |node| &node.name)
}

pub(super) fn airtime(evidence: &Evidence) -> Markup {
    let Some(contention) = evidence.contention.as_ref().filter(|_| !evidence.elapsed.is_zero())
    else {
        return html! {};
    };
    let labels = evidence.interface_names();
    let stations = (0..).map(InterfaceId).zip(labels.iter().zip(contention.airtimes.clone()));
    let stations = stations.filter(|(id, _)| evidence.networks.contends(*id));
    let mut nodes = Vec::from_iter(stations.map(|(_, station)| station));
    nodes.sort_by_key(|(_, airtime)| Reverse(*airtime));
    let share = |airtime: std::time::Duration| airtime.div_duration_f64(evidence.elapsed);
    let busiest = nodes.iter().take(BUSIEST);
    let (names, values): (Vec<_>, _) =
        busiest.map(|(node, airtime)| (node.to_string(), share(*airtime))).unzip();
    let title = "Share of the run on the air";
    let series = Series { name: "Airtime".into(), values };
    let caption = format!(
        "With preambles, repeats and acknowledgements. {} transmissions were repeats, and {} frames were given up.",
        count(contention.retries),
        count(contention.retry_limit_drops),
    );
    let table = html! {
        details open[nodes.len() <= BUSIEST] {
            summary { "All " (count(nodes.len() as u64)) " nodes" }
            table {
                tr { th { "Node" } th.number { "Airtime" } th.number { "Share" } }
                @for (node, airtime) in &nodes {
                    tr {
                        td { (node) }
                        td.number { (format_value(airtime.as_secs_f64(), Unit::Seconds)) }
                        td.number { (format_value(share(*airtime), Unit::Ratio)) }
                    }
                }
            }
        }
    };
    html! {
        .grid {
            (figure(title, &caption, chart::bars(title, &names, &[series], Unit::Ratio)))
            (figure("Airtime by node", "On shared channels only.", table))
        }
    }
}

pub(super) fn flows(evidence: &Evidence) -> Markup {
    let share = |part: u64, whole: u64, unit| match whole {
        0 => "–".into(),
        _ => format_value(part as f64 / whole as f64, unit),
    };
    let table = html! {
        table {
            tr { th { "From" } th { "To" } @for label in ["Sent", "Arrived", "Share", "Hops"] { th.number { (label) } } }
            @for flow in evidence.flows.iter().take(LISTED_FLOWS) {
                @let FlowRecord { from, to, sent, delivered, hops, .. } = *flow;
                @let settled = crate::flows::settled(evidence, flow);
                tr {
                    td { (name(evidence, from)) }
                    td { (to.map_or("its neighbours", |to| name(evidence, to))) }
                    td.number { (count(sent)) }
                    td.number { (count(delivered)) }
                    td.number { (share(settled.delivered, to.map_or(0, |_| settled.sent), Unit::Ratio)) }
                    td.number { (share(hops, if evidence.tally.hides_hops { 0 } else { delivered }, Unit::Count)) }
                }
            }
        }
    };
    let caption = match evidence.flows.len() {
        0 => return html! {},
        // One machine of a field test counts only one end of a flow.
        _ if evidence.part.is_some() => return html! {},
        1..=LISTED_FLOWS => String::new(),
        all => format!("The first {LISTED_FLOWS} of {}.", count(all as u64)),
    };
    figure("Datagrams sent after the warm-up", &caption, table)
}
