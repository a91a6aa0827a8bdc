//! The metrics that users' programs append to the files named in `EMUD_METRICS`.

mod breakdown;
mod distribution;
mod line;
mod statistic;
mod timing;
mod totals;
mod unit;
mod warnings;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use emud_world::NodeId;

pub use self::breakdown::{Breakdown, Bucket};
use self::line::Line;
pub(crate) use self::statistic::{is_percentile, statistic_of};
pub use self::timing::ReadingsGrowth;
use self::timing::Timing;
use self::totals::Totals;
use self::warnings::LineWarnings;
use crate::metrics::Metrics;
use crate::{Evidence, files};

const LONGEST_LINE: u64 = 64 << 10;

/// The readings after the warm-up: as the run's metrics, by node, and in buckets that are `step`
/// wide. Those whose names `is_taken` holds are left out, with a warning.
pub(crate) fn read(
    dir: &Path,
    evidence: &Evidence,
    step: Duration,
    is_taken: impl Fn(&str) -> bool,
    warnings: &mut Vec<String>,
) -> (Metrics, Breakdown) {
    let mut totals = Totals::default();
    let mut breakdown = breakdown::Builder::new(step);
    if !dir.join(files::NODES).exists() {
        return (Metrics::new(), breakdown.finish());
    }
    let mut line_warnings = LineWarnings::default();
    let timing = Timing::of(evidence);
    let early = BTreeMap::from_iter(evidence.warm_readings.iter().copied());
    for (id, node) in (0..).map(NodeId).zip(&evidence.nodes) {
        let file = Path::new(files::NODES).join(&node.name).join(files::READINGS);
        let warm_length = early.get(&id).copied().unwrap_or(0);
        let mut add = |text: &str, bytes: Range<u64>| {
            let line = Line::read(text)?;
            if is_taken(&line.name) {
                return Err(format!("`{}` begins as emud's own metrics do", line.name));
            }
            let doubts = totals.add(&line)?;
            let middle = bytes.start.midpoint(bytes.end);
            let time = timing.as_ref().map(|timing| timing.time(id, middle));
            breakdown.add(id, &line.name, line.value, time);
            Ok(doubts)
        };
        each_line(&dir.join(&file), |number, text, bytes| {
            if text.is_empty() || bytes.end <= warm_length {
                return;
            }
            let left_out = |cause| vec![format!("{cause}, so that line is left out")];
            for cause in add(text, bytes).unwrap_or_else(left_out) {
                line_warnings.add(&file, number, cause);
            }
        });
    }
    line_warnings.warn(warnings);
    (totals.metrics(), breakdown.finish())
}

/// Gives each line's number, its trimmed text, and its place in the file.
fn each_line(path: &Path, mut take: impl FnMut(u64, &str, Range<u64>)) {
    // A program may have put anything there, such as a pipe that would never end.
    if !path.is_file() {
        return;
    }
    let Ok(mut file) = File::open(path).map(BufReader::new) else { return };
    let mut offset = 0;
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let Ok(length @ 1..) = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line) else {
            break;
        };
        let start = offset;
        offset += length as u64;
        if !line.ends_with(b"\n") {
            offset += file.skip_until(b'\n').unwrap_or(0) as u64;
        }
        let text = String::from_utf8_lossy(&line);
        take(number, text.trim_start_matches('\u{feff}').trim(), start..offset);
    }
}

#[cfg(test)]
mod tests;
