//! Who had the air on a shared channel.

use std::cmp::Reverse;

use emud_core::{Series, Unit};
use emud_world::InterfaceId;
use maud::{Markup, html};

use super::{count, figure};
use crate::{Evidence, chart};

const BUSIEST: usize = 12;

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
    let title = "Airtime by node";
    let series = Series { name: "Airtime".into(), values };
    let caption = format!(
        "The share of the run for which the busiest transmitted, with preambles, repeats and acknowledgements. {} transmissions were repeats, and {} frames were given up.",
        count(contention.retries),
        count(contention.retry_limit_drops),
    );
    html! { .grid { (figure(title, &caption, chart::bars(title, &names, &[series], Unit::Ratio))) } }
}
