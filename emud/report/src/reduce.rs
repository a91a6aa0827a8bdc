//! From a results folder to its summary, page and tables.

use std::path::Path;

use emud_core::{AnswerRecord, Headline, Metric, Outcome, Registry, Score};
use emud_scenario::Secrets;
use emud_world::Fault;

use crate::page::Page;
use crate::tables::{Sources, Tables, step_within};
use crate::traffic::Traffic;
use crate::{
    Ending, Evidence, Measurement, ProtocolRecord, ReportError, RunRecord, Summary, answers,
    authorship, files, latency, metrics, readings, store,
};

/// So many of programs' own metrics are put first.
const OWN_HEADLINES: usize = 6;

/// Reads the results folder `dir`, and writes `summary.json`, `report.html` and the tables into `out`.
///
/// The same folder always gives the same files.
pub fn reduce(dir: &Path, out: &Path, registry: Registry<'_>) -> Result<Summary, ReportError> {
    reduce_amended(dir, out, registry, |_| {})
}

/// As [`reduce`], with changes to the evidence once it is read.
pub fn reduce_amended(
    dir: &Path,
    out: &Path,
    registry: Registry<'_>,
    amend: impl FnOnce(&mut Evidence),
) -> Result<Summary, ReportError> {
    let run = RunRecord::read(dir)?;
    let mut evidence = Evidence::read(dir)?;
    amend(&mut evidence);
    let secrets = Secrets::of(&run.scenario);
    evidence.events.iter_mut().for_each(|(_, text)| *text = secrets.hide(text));
    let mut warnings = evidence.warnings.clone();
    let (latencies, latency_series) = latency::read(dir, &evidence, &mut warnings)?;
    let mut answers = answers::read(dir, &mut warnings)?;
    if matches!(evidence.ending, Ending::CutShort | Ending::Broke(_)) {
        // Answers are written at once, and so may be ahead of the last checkpoint.
        answers.retain(|answer| answer.asked <= evidence.end().seconds());
    }
    answers.sort_by(|a, b| a.protocol.cmp(&b.protocol));
    let traffic = Traffic::read(dir, &evidence, &mut warnings);
    let flows = traffic.flows(registry);

    let names: Vec<&str> = evidence.protocols.iter().map(|protocol| &*protocol.name).collect();
    let mut metrics = metrics::measure(&evidence, &names, &flows, &latencies);
    if run.backend == "virtual" && evidence.ending == Ending::CutShort {
        // The records are the guest's, which knows nothing of real time or of the host's memory.
        metrics.retain(|name, _| !name.starts_with("run."));
    }
    metrics.extend(evidence.networks.measure(&traffic.tally));
    let mut headlines = Vec::new();
    let mut figures = Vec::new();
    for protocol in &evidence.protocols {
        let score = score(protocol, &evidence, &answers, registry)
            .map_err(|fault| fault.in_file(dir.join(files::EVIDENCE).display().to_string()))?;
        for Metric { name, value, unit, better } in score.metrics {
            if value.is_finite() {
                metrics.insert(name, Measurement { value, unit, better });
            }
        }
        warnings.extend(node_warnings(protocol, &evidence));
        headlines.extend(score.headlines);
        figures.push((&*protocol.name, score.figures));
    }
    headlines.extend(crate::flows::headlines());
    let (readings, breakdown) = readings::read(
        dir,
        &evidence,
        step_within(&evidence, usize::MAX),
        |name| metrics::is_reserved(name, registry),
        &mut warnings,
    );
    let counted = readings.keys().filter_map(|name| name.strip_suffix(".count"));
    let own = counted.filter(|name| readings.contains_key(*name)).take(OWN_HEADLINES);
    headlines.extend(own.map(|name| Headline::from((name, name))));
    metrics.extend(readings);
    let tables = Tables::new(Sources {
        evidence: &evidence,
        tally: &traffic.tally,
        answers: &answers,
        latencies: latency_series,
        readings: &breakdown,
        metrics: &metrics,
    });
    let mut csv_files = Vec::new();
    if !evidence.omits_tables {
        csv_files.extend(tables.csv_files(&evidence));
    }
    if !evidence.link_samples.is_empty() {
        csv_files.push((files::LINKS, crate::link_trace::csv(&evidence).into_bytes()));
    }
    // A user may have worked such a table out before emud did.
    csv_files.retain(|(name, _)| match authorship::destination(&out.join(name)) {
        Ok(_) => true,
        Err(_) => {
            warnings.push(format!("{name} is not a file that emud wrote, so it stays as it is"));
            false
        }
    });
    let mut summary = Summary::judge(&run, &evidence, metrics, headlines, warnings);
    summary.hide(&secrets);

    let page = Page {
        summary: &summary,
        run: &run,
        evidence: &evidence,
        traffic: &traffic,
        flows: &flows,
        latencies: &latencies,
        figures: &figures,
        tables: &tables,
        answers: &answers,
        secrets: &secrets,
    };
    write(out, &summary, &page.render(), &csv_files)?;
    Ok(summary)
}

/// Whether a folder has all that a run leaves when it comes to its end.
pub fn is_complete(dir: &Path) -> bool {
    RunRecord::read(dir).is_ok()
        && store::read_json::<serde::de::IgnoredAny>(&dir.join(files::EVIDENCE)).is_ok()
        && [files::LATENCY, files::ANSWERS].iter().all(|name| dir.join(name).exists())
}

/// What a protocol's nodes have warned of, each line once with the first node that did.
fn node_warnings(protocol: &ProtocolRecord, evidence: &Evidence) -> Vec<String> {
    let mut lines = std::collections::BTreeMap::<&str, Vec<&str>>::new();
    for (node, counters) in evidence.nodes.iter().zip(&protocol.counters) {
        for line in counters.keys().filter_map(|name| name.strip_prefix(emud_core::WARNING_MARK)) {
            lines.entry(line).or_default().push(&node.name);
        }
    }
    let spell = |(line, nodes): (&str, Vec<&str>)| match nodes.len() - 1 {
        0 => format!("{} on {}: {line}", protocol.name, nodes[0]),
        more => format!("{} on {} and {more} more: {line}", protocol.name, nodes[0]),
    };
    lines.into_iter().map(spell).collect()
}

/// `answers` must be in order of protocol.
fn score(
    protocol: &ProtocolRecord,
    evidence: &Evidence,
    answers: &[AnswerRecord],
    registry: Registry<'_>,
) -> Result<Score, Fault> {
    let ProtocolRecord { name, key, counters, .. } = protocol;
    let experiment = registry.iter().find(|known| known.name() == name).ok_or_else(|| {
        Fault::new(format!("the run has the protocol `{name}`, which this program does not know"))
            .help("use the program that made the run")
    })?;
    let answers =
        answers.chunk_by(|a, b| a.protocol == b.protocol).find(|own| own[0].protocol == *name);
    let outcome =
        Outcome { key, end: evidence.end(), answers: answers.unwrap_or_default(), counters };
    experiment.score(outcome).map_err(|error| Fault::new(error.to_string()))
}

pub(crate) fn write(
    out: &Path,
    summary: &Summary,
    page: &str,
    tables: &[(&str, Vec<u8>)],
) -> Result<(), ReportError> {
    let unwritten = |source| ReportError::Write { path: out.to_owned(), source };
    let json =
        serde_json::to_string_pretty(summary).map_err(|error| unwritten(error.into()))? + "\n";
    std::fs::create_dir_all(out).map_err(unwritten)?;
    let mut all = vec![(files::SUMMARY, json.as_bytes()), (files::REPORT, page.as_bytes())];
    all.extend(tables.iter().map(|(name, table)| (*name, &table[..])));
    store::publish(out, &all)
}
