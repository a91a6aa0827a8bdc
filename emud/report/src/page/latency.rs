//! Percentile curves of the protocols' latency and of the emulator's own errors.

use emud_core::Unit;
use hdrhistogram::Histogram;
use maud::{Markup, html};

use super::{count, figure};
use crate::chart::{Axis, Curve, Plot};
use crate::format_value;
use crate::latency::{Latencies, quantile};
use crate::summary::LAG_LIMITS;

const POINTS_PER_NINE: u8 = 24;
const MOST_NINES: u32 = 5;

type Tagged<'a> = (&'a String, &'a Histogram<u64>);

pub(super) fn section(all: &Latencies, applies: impl Fn(&str) -> bool) -> Markup {
    let (errors, latencies): (Vec<Tagged<'_>>, Vec<_>) = all
        .iter()
        .filter(|(tag, _)| applies(tag))
        .partition(|(tag, _)| tag.starts_with("fidelity."));
    let limits = LAG_LIMITS
        .map(|(tag, limit, _)| format!("{} for {}", format_value(limit, Unit::Seconds), name(tag)));
    let caption = format!(
        "How far the host was behind the model. A good run's 99th percentile is within {}.",
        limits.join(", ")
    );
    html! {
        @if !errors.is_empty() || !latencies.is_empty() {
            .grid {
                (card("Latency by percentile", "Every sample, from merged histograms.", "Latency", &latencies))
                (card("Emulation error by percentile", &caption, "Error", &errors))
            }
        }
    }
}

pub(super) fn name(tag: &str) -> String {
    tag.trim_start_matches("fidelity.").replace(['_', '.'], " ")
}

fn card(title: &str, caption: &str, measure: &str, tags: &[Tagged<'_>]) -> Markup {
    let Some(most_samples) = tags.iter().map(|(_, samples)| samples.len()).max() else {
        return html! {};
    };
    let nines = (most_samples.saturating_sub(1).max(1).ilog10() + 1).min(MOST_NINES) as u8;
    let at = |share| tags.iter().map(move |(_, samples)| quantile(samples, share));
    let least = at(0.1).fold(f64::MAX, f64::min);
    let most = at(1.0).fold(0.0, f64::max);
    let plot = Plot {
        title,
        x: Axis::percentiles(nines),
        y: Axis::logarithmic_time(measure, least, most),
        curves: tags.iter().map(|tagged| curve(*tagged, nines)).collect(),
    };
    let content = html! {
        (plot.lines())
        table {
            tr { th {} @for label in ["Samples", "Median", "p99", "Maximum"] { th.number { (label) } } }
            @for (tag, samples) in tags {
                tr {
                    td { (name(tag)) }
                    td.number { (count(samples.len())) }
                    @for share in [0.5, 0.99, 1.0] {
                        td.number { (format_value(quantile(samples, share), Unit::Seconds)) }
                    }
                }
            }
        }
    };
    figure(title, caption, content)
}

/// The curve ends at the maximum: so few samples say nothing about anything rarer.
fn curve((tag, samples): Tagged<'_>, nines: u8) -> Curve {
    let rarest = samples.len() as f64;
    let mut points: Vec<_> = (0..=nines * POINTS_PER_NINE)
        .map(|step| 10_f64.powf(f64::from(step) / f64::from(POINTS_PER_NINE)))
        .take_while(|rarity| *rarity < rarest)
        .map(|rarity| (rarity, quantile(samples, 1.0 - 1.0 / rarity)))
        .collect();
    points.push((rarest, quantile(samples, 1.0)));
    Curve { name: name(tag), points }
}
