//! HdrHistogram interval logs, as jHiccup, wrk2, cassandra-stress and emud write them.

use std::error::Error;
use std::time::Duration;

use emud_world::{Fault, Source};
use hdrhistogram::Histogram;

use crate::latency::{self, Interval, Latencies};

const MAX_TAGS: usize = 1000;

pub(super) fn is_like(head: &str) -> bool {
    head.contains(",HIST")
        || head.contains("#[Histogram log")
        || head.contains("\"StartTimestamp\"")
}

pub(super) fn is_log(source: &Source) -> bool {
    source.text().is_ok_and(|text| is_like(text.ahead()))
}

pub(super) fn read(
    source: &Source,
    unit: Duration,
    merged: &mut Latencies,
    gaps: &mut Vec<String>,
) -> Result<(), Fault> {
    // A fault on the last line is that of a writer which was stopped, if other lines were whole.
    let mut fault = None;
    let mut intervals = 0;
    source.text()?.each_line(|number, line| {
        let line = line.trim();
        if line.is_empty() || line.starts_with(['#', '"']) || line.starts_with("StartTimestamp") {
            return Ok(());
        }
        if let Some(fault) = fault.take() {
            return Err(fault);
        }
        match take(line, unit, merged) {
            Ok(()) => intervals += 1,
            Err(error) => {
                fault = Some(source.fault(number, format!("this interval cannot be read: {error}")))
            }
        }
        Ok(())
    })?;
    match fault {
        Some(_) if intervals > 0 => gaps.push(format!(
            "the last line of {} is damaged or cut short, and is left out",
            source.name
        )),
        Some(fault) => {
            return Err(fault.help("emud reads histograms of whole numbers, in the V2 encoding"));
        }
        None => {}
    }
    Ok(())
}

fn take(line: &str, unit: Duration, merged: &mut Latencies) -> Result<(), Box<dyn Error>> {
    // The times do not matter here, and writers differ in how they spell them.
    let tag = line
        .split(',')
        .next()
        .filter(|first| first.starts_with("Tag="))
        .map(|tag| format!("{tag},"));
    let line = format!(
        "{}0.0,0.0,0.0,{}\n",
        tag.unwrap_or_default(),
        line.rsplit(',').next().unwrap_or_default()
    );
    let Some(Interval { tag, mut samples, .. }) = latency::read_line(line.as_bytes())? else {
        return Err("it has no histogram".into());
    };
    if unit.as_nanos() != 1 {
        let mut scaled = Histogram::new(samples.sigfig().max(3))?;
        for step in samples.iter_recorded() {
            let nanos =
                u128::from(samples.median_equivalent(step.value_iterated_to())) * unit.as_nanos();
            scaled.record_n(nanos.try_into()?, step.count_at_value())?;
        }
        samples = scaled;
    }
    // emud's own tags are the stems of its metrics already.
    let tag = match &*tag {
        "" => "latency".into(),
        own if own.ends_with(".latency") || own.starts_with("fidelity.") => tag,
        other => format!("latency.{other}"),
    };
    latency::merge(merged, tag, samples)?;
    if merged.len() > MAX_TAGS {
        Err(format!("there are more than {MAX_TAGS} tags").into())
    } else {
        Ok(())
    }
}
