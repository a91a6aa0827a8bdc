//! The end of the page: every metric, and how the run was made.

use emud_core::{Better, Unit};
use maud::{Markup, html};

use super::{Page, count, figure};
use crate::{Summary, format_value};

const SHOWN_IN_SCENARIO: usize = 1000;

pub(super) fn metrics(summary: &Summary, applies: impl Fn(&str) -> bool) -> Markup {
    let all: Vec<_> = summary.metrics.iter().filter(|(name, _)| applies(name)).collect();
    let families = all.chunk_by(|a, b| a.0.split('.').next() == b.0.split('.').next());
    html! {
        p.note { "An arrow marks the better direction. Exact values are in " code { "summary.json" } "." }
        .card.columns {
            @for family in families {
                table {
                    @for (name, measurement) in family {
                        tr {
                            td { code { (name) } }
                            td.number title=(measurement.value) { (measurement) }
                            td.arrow {
                                @match measurement.better {
                                    Some(Better::Lower) => "↓",
                                    Some(Better::Higher) => "↑",
                                    None => {}
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

pub(super) fn section(Page { run, evidence, secrets, .. }: &Page<'_>) -> Markup {
    let size = |bytes: u64| format_value(bytes as f64, Unit::Bytes);
    let mut scenario = run.scenario.clone();
    let mut scenario_title = "The resolved scenario".to_owned();
    if let Some(events) = scenario.get_mut("events").and_then(|events| events.as_array_mut())
        && events.len() > SHOWN_IN_SCENARIO
    {
        events.truncate(SHOWN_IN_SCENARIO);
        let shown = count(SHOWN_IN_SCENARIO as u64);
        scenario_title += &format!(", with its first {shown} events; run.json has them all");
    }
    secrets.mask(&mut scenario);
    let host = &run.host;
    let facts = [
        ("Started", run.started.clone()),
        ("Release", format!("emud {}", run.version)),
        ("Backend", run.backend.clone()),
        ("Seed", run.seed.to_string()),
        ("Kernel", host.kernel.clone()),
        ("Processor", host.cpu.clone()),
        ("Cores", host.cores.to_string()),
        ("Memory", size(host.memory)),
    ];
    html! {
        .grid {
            (figure("Run and host", "", pairs(facts)))
            @if evidence.networks.is_empty() {
                (figure("Medium", "", pairs(evidence.medium_settings.iter().map(|(a, b)| (a, b)))))
            }
            @for (_, network) in evidence.networks.in_use() {
                @let settings = network.settings.iter().map(|(a, b)| (a, b));
                (figure(&format!("Network {}", network.name), "", pairs(settings)))
            }
            @if !run.inputs.is_empty() {
                (figure("Input files", "With the start of each file's SHA-256.", html! {
                    table {
                        @for input in &run.inputs {
                            tr {
                                td { (secrets.hide(&input.path)) }
                                td.number { (size(input.bytes)) }
                                td.number title=(input.sha256) {
                                    code { (input.sha256.get(..12).unwrap_or(&input.sha256)) }
                                }
                            }
                        }
                    }
                }))
            }
        }
        details.card { summary { (scenario_title) } pre { (format!("{scenario:#}")) } }
    }
}

fn pairs(pairs: impl IntoIterator<Item = (impl maud::Render, impl maud::Render)>) -> Markup {
    html! { table.pairs { @for (label, value) in pairs { tr { th { (label) } td { (value) } } } } }
}
