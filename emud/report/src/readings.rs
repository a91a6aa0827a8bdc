//! The metrics that users' programs append to the files named in `EMUD_METRICS`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use emud_core::{Better, Unit};
use emud_world::{BitRate, ByteSize, Joules, NodeId, Period, cite};
use serde::Deserialize;

use crate::metrics::Metrics;
use crate::{Evidence, Measurement, files};

const LONGEST_LINE: u64 = 64 << 10;
const LONGEST_NAME: usize = 100;
const MOST_NAMES: usize = 1000;
/// What follows a name in the metrics that are made of all its readings, beside their mean.
pub(crate) const STATISTICS: [&str; 4] = ["min", "max", "sum", "count"];

#[derive(Deserialize)]
struct Line {
    name: String,
    value: serde_json::Value,
    unit: Option<String>,
    better: Option<Better>,
}

struct Readings {
    unit: Unit,
    better: Option<Better>,
    /// In the order of [`STATISTICS`].
    figures: [f64; 4],
}

/// The readings after the warm-up. Those whose names `is_taken` holds are left out, with a warning.
pub(crate) fn read(
    dir: &Path,
    evidence: &Evidence,
    is_taken: impl Fn(&str) -> bool,
    warnings: &mut Vec<String>,
) -> Metrics {
    if !dir.join(files::NODES).exists() {
        return Metrics::new();
    }
    let (mut all, mut first_fault, mut faults) = (BTreeMap::new(), None, 0);
    let early = BTreeMap::from_iter(evidence.warm_readings.iter().copied());
    for (id, node) in (0..).map(NodeId).zip(&evidence.nodes) {
        let name = Path::new(files::NODES).join(&node.name).join(files::READINGS);
        // A program may have put anything there, such as a pipe that would never end.
        let file = dir.join(&name).is_file().then(|| File::open(dir.join(&name)));
        let Some(Ok(mut file)) = file.map(|file| file.map(BufReader::new)) else { continue };
        let (mut offset, mut line) = (0, Vec::new());
        for number in 1.. {
            line.clear();
            let Ok(length @ 1..) = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)
            else {
                break;
            };
            if !line.ends_with(b"\n") {
                offset += file.skip_until(b'\n').unwrap_or(0) as u64;
            }
            offset += length as u64;
            if offset > early.get(&id).copied().unwrap_or(0)
                && let Err(cause) = add(&mut all, &line, &is_taken)
            {
                faults += 1;
                first_fault.get_or_insert_with(|| format!("{}:{number}: {cause}", name.display()));
            }
        }
    }
    warnings.extend(first_fault.map(|first| match faults {
        1 => format!("{first}, so that line is left out"),
        _ => format!("{first}, so that line is left out, as are {} more", faults - 1),
    }));

    let mut metrics = Metrics::new();
    for (name, &Readings { unit, better, figures }) in &all {
        for (suffix, value) in STATISTICS.into_iter().zip(figures) {
            let (unit, better) =
                if suffix == "count" { (Unit::Count, None) } else { (unit, better) };
            metrics.insert(format!("{name}.{suffix}"), Measurement { value, unit, better });
        }
    }
    // A program's own `rtt.max` goes before the one that is made of its `rtt`.
    for (name, Readings { unit, better, figures: [.., sum, count] }) in all {
        metrics.insert(name, Measurement { value: sum / count, unit, better });
    }
    metrics.retain(|_, measured| measured.value.is_finite());
    metrics
}

fn add(
    all: &mut BTreeMap<String, Readings>,
    line: &[u8],
    is_taken: impl Fn(&str) -> bool,
) -> Result<(), String> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(());
    }
    let parse = |json| serde_json::from_value(json).map_err(|error| error.to_string());
    let Line { name, value, unit, better } = serde_json::from_str(text)
        .or_else(|_| emud_scenario::read_yaml(text).map_err(|fault| fault.cause().to_owned()))
        .and_then(parse)
        .map_err(|cause| format!("this is no `{{name, value, unit}}`: {cause}"))?;
    let is_plain = |c: char| c.is_alphanumeric() || "._-/".contains(c);
    if !name.starts_with(char::is_alphabetic)
        || !name.chars().all(is_plain)
        || name.len() > LONGEST_NAME
    {
        return Err(format!(
            "{} is not a name of letters, digits, `.`, `_`, `-` and `/`",
            cite(&name)
        ));
    } else if is_taken(&name) {
        return Err(format!("`{name}` begins as emud's own metrics do"));
    } else if all.len() == MOST_NAMES && !all.contains_key(&name) {
        return Err(format!("a run has at most {MOST_NAMES} metrics from programs"));
    }
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    let number = number.filter(|number| number.is_finite());
    let number = number.ok_or_else(|| format!("{} is not a number", cite(&value.to_string())))?;
    let (worth, unit) = worth(unit.as_deref().unwrap_or_default().trim())?;
    let value = number * worth;
    let fresh = Readings { unit, better, figures: [value, value, 0.0, 0.0] };
    let readings = all.entry(name).or_insert(fresh);
    if readings.unit != unit {
        return Err("its unit measures something else than the one before".into());
    }
    let [least, most, sum, count] = readings.figures;
    readings.figures = [least.min(value), most.max(value), sum + value, count + 1.0];
    readings.better = readings.better.or(better);
    Ok(())
}

/// What one of a unit is in the metrics' own. A word that names none, such as `routes`, is a count.
fn worth(unit: &str) -> Result<(f64, Unit), String> {
    let one = format!("1{unit}");
    Ok(match &*unit.to_lowercase() {
        // In a scenario this is a minute, and here it is more likely a metre.
        "m" | "" => (1.0, Unit::Count),
        "ratio" => (1.0, Unit::Ratio),
        "%" | "percent" => (0.01, Unit::Ratio),
        "dbm" => (1.0, Unit::Dbm),
        "joules" => (1.0, Unit::Joules),
        "milliseconds" => (1e-3, Unit::Seconds),
        "microseconds" => (1e-6, Unit::Seconds),
        "nanoseconds" => (1e-9, Unit::Seconds),
        "bits_per_second" => (1.0, Unit::BitsPerSecond),
        lower if lower.starts_with(|c: char| c.is_ascii_digit() || c == '.') => {
            return Err(format!("{} is not a unit", cite(unit)));
        }
        lower => {
            let bytes_a_second = unit.strip_suffix("B/s").or(unit.strip_suffix("Bps"));
            let bytes_a_second =
                bytes_a_second.and_then(|prefix| format!("1{prefix}B").parse().ok());
            let bits_a_second = one
                .replace("bits/sec", "bit")
                .parse()
                .ok()
                .filter(|_| lower.contains('/') || lower.ends_with("ps"));
            (bytes_a_second.map(|ByteSize(bytes)| (8.0 * bytes as f64, Unit::BitsPerSecond)))
                .or(bits_a_second.map(|BitRate(bits)| (bits as f64, Unit::BitsPerSecond)))
                .or(one.parse().ok().map(|Period(time)| (time.as_secs_f64(), Unit::Seconds)))
                .or(one.parse().ok().map(|ByteSize(bytes)| (bytes as f64, Unit::Bytes)))
                .or(one.parse().ok().map(|Joules(joules)| (joules, Unit::Joules)))
                .unwrap_or((1.0, Unit::Count))
        }
    })
}
