//! Other people's captures and histogram logs, reduced to a summary and a page.

mod capture;
mod dissect;
mod hlog;

use std::path::Path;
use std::time::Duration;

use emud_core::{Better, Headline, Registry, Unit};
use emud_world::{Fault, Source};

use self::capture::Packets;
use crate::latency::{Latencies, quantile};
use crate::metrics::{Metrics, QUANTILES};
use crate::traffic::Traffic;
use crate::{Fidelity, Measurement, ReportError, Status, Summary, Verdict, page, reduce, store};

/// Whether a file is a capture or a histogram log, by its content.
pub fn is_known(source: &Source) -> bool {
    capture::is_capture(source) || hlog::is_log(source)
}

fn is_empty(source: &Source) -> bool {
    source.size() == 0 || (capture::is_capture(source) && capture::breaks_at_once(source))
}

/// What some files hold between them.
pub struct ExternalResults {
    name: String,
    packets: Option<Packets>,
    latencies: Latencies,
    /// What is missing from them.
    gaps: Vec<String>,
}

impl ExternalResults {
    /// Reads them all. Each value in a histogram log stands for so many times `unit`.
    pub fn read(name: &str, sources: &[Source], unit: Duration) -> Result<Self, Fault> {
        // A writer that was killed may not have got as far as its first frame or interval.
        let (empty, sources): (Vec<_>, Vec<_>) = sources.iter().partition(|one| is_empty(one));
        if let (Some(only), None) = (empty.first(), sources.first()) {
            return Err(match only.size() {
                0 => Fault::new("the file is empty"),
                _ => Fault::new("the capture is damaged or cut short before its first frame"),
            }
            .in_file(&only.name));
        }
        let mut gaps = Vec::from_iter(
            empty.iter().map(|one| format!("{} is damaged or cut short at its start", one.name)),
        );
        let (captures, logs): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|one| capture::is_capture(one));
        let mut latencies = Latencies::new();
        for log in logs {
            if log.text().is_ok_and(|text| hlog::is_like(text.ahead())) {
                hlog::read(log, unit, &mut latencies, &mut gaps)?;
            } else {
                log.head(1)?;
                return Err(log.fault(1, "this is neither a capture nor a histogram log").help(
                    "name a results folder, a pcap or pcapng file, or an HdrHistogram interval log",
                ));
            }
        }
        let packets =
            if captures.is_empty() { None } else { Some(Packets::read(&captures, &mut gaps)?) };
        Ok(Self { name: name.into(), packets, latencies, gaps })
    }

    /// Writes `summary.json` and `report.html` into `out`.
    pub fn write(self, out: &Path, registry: Registry<'_>) -> Result<Summary, ReportError> {
        let Self { name, packets, latencies, gaps } = self;
        let mut metrics = Metrics::new();
        let mut headlines = Vec::new();
        let mut add = |metric: String, label: Option<String>, value: f64, unit, better| {
            if let Some(label) = label {
                headlines.push(Headline { label, metric: metric.clone() });
            }
            metrics.insert(metric, Measurement { value, unit, better });
        };
        let has_packets = packets.is_some();
        let Packets { tally, senders, span } = packets.unwrap_or_default();
        let traffic = Traffic { tally, source: "" };
        let flows = traffic.flows(registry);
        let total = traffic.tally.total();
        if has_packets {
            for (name, label, value, unit) in [
                ("frames", "Frames", total.frames as f64, Unit::Count),
                ("bytes", "Bytes", total.bytes as f64, Unit::Bytes),
                ("duration", "Duration", span.as_secs_f64(), Unit::Seconds),
                ("senders", "Senders", senders.len() as f64, Unit::Count),
            ] {
                add(format!("capture.{name}"), Some(label.into()), value, unit, None);
            }
        }
        for (tag, samples) in &latencies {
            add(format!("{tag}.samples"), None, samples.len() as f64, Unit::Count, None);
            for (suffix, share) in QUANTILES {
                let label =
                    (share < 1.0 && latencies.len() <= 4).then(|| format!("{tag}, {suffix}"));
                add(
                    format!("{tag}.{suffix}"),
                    label,
                    quantile(samples, share),
                    Unit::Seconds,
                    Some(Better::Lower),
                );
            }
        }
        let verdict = if gaps.is_empty() { Verdict::Good } else { Verdict::Degraded };
        let summary = Summary {
            format: store::FORMAT,
            scenario: name,
            backend: "none".into(),
            status: Status::Passed,
            nodes: senders.len(),
            fidelity: Fidelity { verdict, reasons: gaps },
            metrics,
            expectations: Vec::new(),
            failures: Vec::new(),
            warnings: Vec::new(),
            error: None,
            headlines,
        };
        let senders = senders.iter().map(String::as_str).collect();
        let view = page::TrafficView {
            tally: &traffic.tally,
            flows: &flows,
            seconds: span.as_secs_f64(),
            senders,
        };
        reduce::write(out, &summary, &page::of_findings(&summary, &view, &latencies), &[])?;
        Ok(summary)
    }
}
