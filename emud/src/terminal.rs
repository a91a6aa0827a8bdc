//! What people read: results on standard output, and everything else on standard error.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::Path;

use emud_report::{Status, Summary, files};
pub(crate) use emud_runner::terminal::{counted, quoted, tell, warn};
use emud_world::printable;
use nix::poll::{PollFd, PollFlags, poll};

use emud_runner::status::Error;

/// The figures that follow the protocols' own, as label and metric.
const FIGURES: [(&str, &str); 9] = [
    ("Frames sent", "medium.frames_sent"),
    ("Frames received", "medium.frames_delivered"),
    ("Delay error, median", "fidelity.delay_error.p50"),
    ("Delay error, p99", "fidelity.delay_error.p99"),
    ("Radio signal, mean", "radio.signal.mean"),
    ("Radio retries", "radio.retries"),
    ("Clock offset, greatest", "field.clock_offset.max"),
    ("Ready in", "run.setup_time"),
    ("Peak memory", "run.peak_memory"),
];
/// The report has the rest.
const FAILURES_SHOWN: usize = 5;

/// Prints a result. A reader that has gone away, such as `head`, is no error.
pub(crate) fn print(line: impl Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::writing(Path::new("standard output"))(error))
        }
        _ => Ok(()),
    }
}

/// Whether standard output is a pipe whose reader has gone away.
pub(crate) fn has_no_reader() -> bool {
    let output = io::stdout();
    poll(&mut [PollFd::new(output.as_fd(), PollFlags::empty())], 0u8) == Ok(1)
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<(), Error> {
    let json = serde_json::to_string_pretty(value).map_err(|error| Error::Broke(error.to_string()));
    print(escape_controls(&json?))
}

/// The same JSON, with those control characters escaped that it may hold as they are.
pub(crate) fn escape_controls(json: &str) -> String {
    let escape = |c: char| match c.is_control() && c != '\n' {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    json.chars().map(escape).collect()
}

/// Prints users' text in columns.
pub(crate) fn table<'a>(
    heads: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = Vec<String>>,
) -> Result<(), Error> {
    /// A longer cell pushes its own row out of line, and no other.
    const WIDEST: usize = 80;
    let mut lines = vec![Vec::from_iter(heads.into_iter().map(printable))];
    lines.extend(rows.map(|row| row.iter().map(|cell| printable(cell)).collect()));
    let width = |column: usize| {
        let cells = lines.iter().filter_map(|line| line.get(column));
        cells.map(|cell| cell.chars().count().min(WIDEST)).max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..lines[0].len()).map(width));
    lines.iter().try_for_each(|line| {
        let cells = line.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        print(Vec::from_iter(cells).join("  ").trim_end())
    })
}

/// Prints a summary, for people or as JSON.
pub(crate) fn present(summary: &Summary, folder: &Path, json: bool) -> Result<(), Error> {
    if let Some(error) = &summary.error {
        tell(format_args!(
            "error: {}",
            error.lines().map(printable).collect::<Vec<_>>().join("\n")
        ));
    }
    if json {
        print_json(summary)?;
    } else {
        print(digest(summary).join("\n"))?;
        print(format_args!(
            "\nReport: {}",
            printable(&folder.join(files::REPORT).to_string_lossy())
        ))?;
    }
    Ok(())
}

fn digest(summary: &Summary) -> Vec<String> {
    let Summary { scenario, status, fidelity, metrics, expectations, failures, .. } = summary;
    let mut lines =
        vec![format!("{}: {status}, fidelity {}", printable(scenario), fidelity.verdict)];
    let doubts = fidelity.reasons.iter().chain(&summary.warnings);
    lines.extend(doubts.map(|doubt| format!("  ! {}", printable(doubt))));
    lines.push(String::new());

    let headlines = summary.headlines.iter().map(|headline| (&*headline.label, &*headline.metric));
    let figures =
        headlines.chain(FIGURES).filter_map(|(label, name)| Some((label, summary.figure(name)?)));
    lines.extend(figures.map(|(label, value)| format!("  {label:<28}{value:>12}")));

    if !expectations.is_empty() {
        lines.push(String::new());
    }
    for checked in expectations {
        let measured = metrics
            .get(&checked.metric)
            .map_or("not measured".into(), |value| format!("measured {value}"));
        let outcome = match (checked.passed, status) {
            (true, _) => "met    ",
            (false, Status::Interrupted) => "not yet",
            (false, _) => "NOT MET",
        };
        lines.push(format!("  {outcome} {} ({measured})", printable(&checked.expectation)));
    }
    for failure in failures.iter().take(FAILURES_SHOWN) {
        let what = printable(&format!("{}: {}", failure.node, failure.cause));
        lines.push(format!("\n{what}{}", quoted(&failure.log_tail)));
    }
    if failures.len() > FAILURES_SHOWN {
        lines.push(format!("\n… and {}", counted(failures.len() - FAILURES_SHOWN, "more failure")));
    }
    lines
}
