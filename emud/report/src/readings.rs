//! The metrics that users' programs append to the files named in `EMUD_METRICS`.

mod line;
mod unit;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use emud_core::{Better, Unit};
use emud_world::{NodeId, cite};

use self::line::Line;
use crate::metrics::Metrics;
use crate::{Evidence, Measurement, files};

const LONGEST_LINE: u64 = 64 << 10;
const MOST_NAMES: usize = 1000;
const MOST_WARNINGS: usize = 10;
/// What follows a name in the metrics that are made of all its readings, beside their mean.
pub(crate) const STATISTICS: [&str; 4] = ["min", "max", "sum", "count"];

struct Readings {
    unit: Unit,
    /// What the first count that said so counts.
    counted: Option<String>,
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
    let mut all = BTreeMap::new();
    let mut line_warnings = LineWarnings::default();
    let early = BTreeMap::from_iter(evidence.warm_readings.iter().copied());
    for (id, node) in (0..).map(NodeId).zip(&evidence.nodes) {
        let name = Path::new(files::NODES).join(&node.name).join(files::READINGS);
        // A program may have put anything there, such as a pipe that would never end.
        let path = dir.join(&name);
        if !path.is_file() {
            continue;
        }
        let Ok(mut file) = File::open(path).map(BufReader::new) else { continue };
        let mut offset = 0;
        let mut line = Vec::new();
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
            if offset <= early.get(&id).copied().unwrap_or(0) {
                continue;
            }
            let left_out = |cause| vec![format!("{cause}, so that line is left out")];
            for cause in add(&mut all, &line, &is_taken).unwrap_or_else(left_out) {
                line_warnings.add(&name, number, cause);
            }
        }
    }
    line_warnings.warn(warnings);

    let mut metrics = Metrics::new();
    for (name, &Readings { unit, better, figures, .. }) in &all {
        for (suffix, value) in STATISTICS.into_iter().zip(figures) {
            let (unit, better) =
                if suffix == "count" { (Unit::Count, None) } else { (unit, better) };
            metrics.insert(format!("{name}.{suffix}"), Measurement { value, unit, better });
        }
    }
    // A program's own `rtt.max` goes before the one that is made of its `rtt`.
    for (name, Readings { unit, better, figures: [.., sum, count], .. }) in all {
        metrics.insert(name, Measurement { value: sum / count, unit, better });
    }
    metrics.retain(|_, measured| measured.value.is_finite());
    metrics
}

/// Returns what is doubtful about the line, or else why it is left out.
fn add(
    all: &mut BTreeMap<String, Readings>,
    line: &[u8],
    is_taken: impl Fn(&str) -> bool,
) -> Result<Vec<String>, String> {
    let text = String::from_utf8_lossy(line);
    let text = text.trim_start_matches('\u{feff}').trim();
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let Line { name, value, scale, better, mut doubts } = Line::read(text)?;
    if is_taken(&name) {
        return Err(format!("`{name}` begins as emud's own metrics do"));
    } else if all.len() == MOST_NAMES && !all.contains_key(&name) {
        return Err(format!("a run has at most {MOST_NAMES} metrics from programs"));
    }
    let unit = scale.unit;
    let fresh = Readings { unit, counted: None, better, figures: [value, value, 0.0, 0.0] };
    let readings = all.entry(name.clone()).or_insert(fresh);
    if readings.unit != unit {
        return Err(format!("in `{name}`, the unit measures something else than the one before"));
    }
    if let Some(counted) = scale.counted {
        let first = readings.counted.get_or_insert_with(|| counted.clone());
        if *first != counted {
            doubts.push(format!("{} is counted as if it were {}", cite(&counted), cite(first)));
        }
    }
    if readings.better.zip(better).is_some_and(|(first, this)| first != this) {
        doubts.push("`better` differs from the one before, which stands".into());
    }
    let [least, most, sum, count] = readings.figures;
    readings.figures = [least.min(value), most.max(value), sum + value, count + 1.0];
    readings.better = readings.better.or(better);
    Ok(doubts.into_iter().map(|doubt| format!("in `{name}`, {doubt}")).collect())
}

/// The lines that are left out or doubtful, with one warning for each cause.
#[derive(Default)]
struct LineWarnings {
    /// Each cause, with the first line that has it and the number of those that do.
    causes: Vec<(String, String, u64)>,
    /// The lines with yet other causes.
    unlisted: u64,
}

impl LineWarnings {
    fn add(&mut self, file: &Path, line: u64, cause: String) {
        if let Some((.., count)) = self.causes.iter_mut().find(|(known, ..)| *known == cause) {
            *count += 1;
        } else if self.causes.len() < MOST_WARNINGS {
            self.causes.push((cause, format!("{}:{line}", file.display()), 1));
        } else {
            self.unlisted += 1;
        }
    }

    fn warn(self, warnings: &mut Vec<String>) {
        for (cause, place, count) in self.causes {
            warnings.push(match count {
                1 => format!("{place}: {cause}"),
                _ => format!("{place}: {cause} ({count} lines in all)"),
            });
        }
        if self.unlisted > 0 {
            let count = self.unlisted;
            warnings.push(format!("{count} more lines of metrics are left out or doubtful"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of `w`, and what is said of the last line.
    fn read(lines: &[&str]) -> (Option<f64>, String) {
        let mut all = BTreeMap::new();
        let mut said = String::new();
        for line in lines {
            let outcome = add(&mut all, line.as_bytes(), |_| false);
            said = outcome.map_or_else(|cause| cause, |doubts| doubts.join("; "));
        }
        (all.get("w").map(|Readings { figures: [.., sum, count], .. }| sum / count), said)
    }

    #[test]
    fn a_comma_that_can_only_mark_decimals_does() {
        for (line, value) in [
            ("{name: w, value: 1,5}", 1.5),
            ("{name: w, value: -0,25, unit: s}", -0.25),
            ("{value: 0,125, name: w}", 0.125),
            ("{name: w, value: 1,050000}", 1.05),
            ("{name: w, value: 2,5e3}", 2500.0),
            (r#"{"name": "w", "value": 1,5}"#, 1.5),
            (r#"{"name":"w","value":1,5,"unit":"s"}"#, 1.5),
            (r#"{"name": "w", "value": "1,5"}"#, 1.5),
            (r#"{"name":"w","value":1500,"unit":"msec"}"#, 1.5),
        ] {
            assert_eq!(read(&[line]), (Some(value), String::new()), "{line}");
        }
    }

    #[test]
    fn a_line_that_could_mean_two_things_is_left_out_by_name() {
        for (rest, cause) in [
            ("value: 1,500", "the comma in `1,500`"),
            ("value: '1,500'", "the comma in `1,500`"),
            ("value: 1,234,567", "the comma in `1,234,567`"),
            ("value: 1,234.5", "the comma in `1,234.5`"),
            ("value: 1.234,5", "the comma in `1.234,5`"),
            ("value: 1 234", "`1 234` is not a number"),
            ("value: 1, 5", "`5` has no key"),
            ("value: 15, ms", "`ms` has no key"),
            ("value: 15ms", "`15ms` is not a number"),
            ("value: 15, units: ms", "the key `units` may be meant as `unit`"),
            ("value: 15, Unit: ms", "the key `Unit` may be meant as `unit`"),
        ] {
            let (value, said) = read(&[&format!("{{name: w, {rest}}}")]);
            assert!(value.is_none() && said.starts_with(&format!("in `w`, {cause}")), "{said}");
        }
    }

    #[test]
    fn a_line_that_is_used_in_spite_of_a_doubt_says_so() {
        let (value, said) = read(&["{name: w, value: 95, unit: ratio}"]);
        assert!(value == Some(95.0) && said.contains("above 1"), "{said}");
        let (value, said) = read(&["{name: w, value: 2, scale: 1000}"]);
        assert!(value == Some(2.0) && said.contains("`scale` is unknown"), "{said}");
        let (value, said) =
            read(&["{name: w, value: 2, unit: km}", "{name: w, value: 4, unit: ft}"]);
        assert!(
            value == Some(3.0) && said.contains("`ft` is counted as if it were `km`"),
            "{said}"
        );
    }
}
