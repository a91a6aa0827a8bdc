//! The scripts of a run's page, and the data that they are given.

use emud_core::Unit;
use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Page, breakdown, recording, timeline};

/// The modules of `assets`, each after those that it imports.
const MODULES: &[&str] = &[
    include_str!("../../assets/dom.js"),
    include_str!("../../assets/quantities.js"),
    include_str!("../../assets/recording.js"),
    include_str!("../../assets/lanes.js"),
    include_str!("../../assets/strokes.js"),
    include_str!("../../assets/buildings.js"),
    include_str!("../../assets/coverage.js"),
    include_str!("../../assets/links.js"),
    include_str!("../../assets/camera.js"),
    include_str!("../../assets/pen.js"),
    include_str!("../../assets/map.js"),
    include_str!("../../assets/legend-key.js"),
    include_str!("../../assets/partition.js"),
    include_str!("../../assets/replay.js"),
    include_str!("../../assets/results.js"),
    include_str!("../../assets/time-chart.js"),
    include_str!("../../assets/timeline.js"),
    include_str!("../../assets/sorted-table.js"),
    include_str!("../../assets/result-tables.js"),
    include_str!("../../assets/chooser.js"),
    include_str!("../../assets/report.js"),
];

/// The `Results` of `results.js`.
#[derive(Serialize)]
struct Results {
    timeline: timeline::Timeline,
    flows: Value,
    nodes: Value,
    outages: Value,
}

pub(super) fn scripts(page: &Page<'_>) -> Markup {
    let results = Results {
        timeline: timeline::data(page),
        flows: breakdown::flows(page),
        nodes: breakdown::nodes(page),
        outages: breakdown::outages(page),
    };
    // Joined into one module, they need no imports.
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n'));
    let program: String = lines.filter(|line| !line.starts_with("import ")).collect();
    html! {
        (data("recording", &recording(page.evidence)))
        (data("results", &results))
        script type="module" { (PreEscaped(program)) }
    }
}

fn data(id: &str, value: &impl Serialize) -> Markup {
    let text = serde_json::to_string(value).expect("every key is a number or text");
    // `<` occurs only within strings, where the escape keeps users' text from ending the element.
    let text = text.replace('<', "\\u003c");
    html! { script id=(id) type="application/json" { (PreEscaped(text)) } }
}

/// A number in no more digits than a reader is shown: its whole part, or four figures.
pub(super) fn short(value: Option<f64>, unit: Unit) -> Value {
    let Some(value) = value else { return Value::Null };
    if value.abs() < 1e15 && (value.fract() == 0.0 || value.abs() >= 1000.0) {
        return json!(value.round() as i64);
    }
    let rounded = format!("{value:.3e}").parse().unwrap_or(value);
    // A share that is short of everything must not read as everything.
    json!(if unit == Unit::Ratio && value < 1.0 { f64::min(rounded, 0.9999) } else { rounded })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_keeps_its_whole_part_and_never_rounds_a_share_up_to_all() {
        for (value, unit, text) in [
            (1_234_567.0, Unit::Count, "1234567"),
            (0.001_234_56, Unit::Seconds, "0.001235"),
            (0.999_999, Unit::Ratio, "0.9999"),
            (1.0, Unit::Ratio, "1"),
            (f64::NAN, Unit::Count, "null"),
        ] {
            assert_eq!(short(Some(value), unit).to_string(), text);
        }
    }
}
