//! `report.html`: one page that needs no other file and no network.

mod answers;
mod breakdown;
mod channel;
mod embedded;
mod hardware;
mod latency;
mod moment;
mod outcome;
mod record;
mod recording;
mod relevance;
mod replay;
mod timeline;
mod traffic;

use emud_core::{AnswerRecord, Chart, Figure};
use emud_scenario::Secrets;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::moment::moment;
pub use self::recording::{MOST_DRAWN_CONTACTS, recording};
pub(crate) use self::traffic::TrafficView;
use crate::chart;
use crate::latency::Latencies;
use crate::tables::Tables;
use crate::traffic::{Flow, Traffic};
use crate::{Evidence, RunRecord, Summary};

const STYLE: &str = include_str!("../assets/report.css");

/// All that goes onto the page.
pub(crate) struct Page<'a> {
    pub(crate) summary: &'a Summary,
    pub(crate) run: &'a RunRecord,
    pub(crate) evidence: &'a Evidence,
    pub(crate) traffic: &'a Traffic,
    pub(crate) flows: &'a [Flow<'a>],
    pub(crate) latencies: &'a Latencies,
    /// Each protocol's name and its own figures.
    pub(crate) figures: &'a [(&'a str, Vec<Figure>)],
    pub(crate) tables: &'a Tables,
    pub(crate) answers: &'a [AnswerRecord],
    pub(crate) secrets: &'a Secrets,
}

impl Page<'_> {
    pub(crate) fn render(&self) -> String {
        let mut sections = vec![
            (
                "Replay".to_owned(),
                html! { .study { (replay::section(self)) .stack { (timeline::section(self)) } } },
            ),
            ("Flows".to_owned(), breakdown::flows_section(self.tables)),
        ];
        for (name, figures) in self.figures {
            sections.push((name.to_uppercase(), protocol(figures)));
        }
        let rest = [
            ("Latency", latency::section(self.latencies, |tag| self.applies(tag))),
            ("Traffic", traffic::section(self)),
            ("Nodes", breakdown::nodes_section(self.tables)),
            ("Airtime", channel::airtime(self.evidence)),
            ("Hardware", hardware::section(self)),
            ("Answers", answers::section(self.answers, self.secrets)),
            ("All metrics", record::metrics(self.summary, |name| self.applies(name))),
            ("How it was run", record::section(self)),
        ];
        sections.extend(rest.map(|(title, content)| (title.to_owned(), content)));
        sections.retain(|(_, content)| !content.0.is_empty());
        let anchor = |title: &str| title.to_lowercase().replace(' ', "-");
        let body = html! {
            (outcome::heading(self))
            nav { @for (title, _) in &sections { a href={ "#" (anchor(title)) } { (title) } } }
            main {
                (outcome::notices(self))
                .overview { (outcome::figures(self.summary)) }
                @for (title, content) in &sections {
                    section id=(anchor(title)) { h2 { (title) } (content) }
                }
            }
            (embedded::scripts(self))
        };
        document(&self.summary.scenario, "report", &body)
    }
}

/// The page for other people's captures and histogram logs.
pub(crate) fn of_findings(
    summary: &Summary,
    view: &TrafficView<'_>,
    latencies: &Latencies,
) -> String {
    let sections = [
        ("Traffic", traffic::of_captures(view)),
        ("Latency", latency::section(latencies, |_| true)),
        ("All metrics", record::metrics(summary, |_| true)),
    ];
    let body = html! {
        (page_header("emud report", &summary.scenario, &html! { "Captures and histogram logs" }))
        main {
            @for gap in &summary.fidelity.reasons { p.note { (gap) } }
            (outcome::figures(summary))
            @for (title, content) in sections.iter().filter(|(_, content)| !content.0.is_empty()) {
                section { h2 { (title) } (content) }
            }
        }
    };
    document(&summary.scenario, "report", &body)
}

/// A whole page of this `kind`.
pub(crate) fn document(name: &str, kind: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (name) " · emud " (kind) }
                style { (PreEscaped(STYLE)) }
            }
            body { (body) }
        }
    };
    page.into_string()
}

/// What a page begins with, unless it has badges.
pub(crate) fn page_header(command: &str, name: &str, facts: &Markup) -> Markup {
    html! { header { div { p.kind { (command) } h1 { (name) } p.facts { (facts) } } } }
}

/// Its figures over time stand beside the replay.
fn protocol(figures: &[Figure]) -> Markup {
    let mut cards = Vec::new();
    for Figure { title, caption, unit, chart, series } in figures {
        if let Chart::Bars(categories) = chart {
            cards.push(figure(title, caption, chart::bars(title, categories, series, *unit)));
        }
    }
    html! { @if !cards.is_empty() { .grid { @for card in cards { (card) } } } }
}

/// A chart or a table on a card, with its words.
fn figure(title: &str, caption: &str, content: Markup) -> Markup {
    html! {
        figure.card {
            figcaption { h3 { (title) } @if !caption.is_empty() { p { (caption) } } }
            (content)
        }
    }
}

/// A number with its thousands marked.
fn count(number: u64) -> String {
    crate::format_value(number as f64, emud_core::Unit::Count)
}
