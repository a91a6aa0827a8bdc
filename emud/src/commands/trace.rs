//! `emud trace`.

mod convert;
mod info;

use emud_mobility::StreetMap;
use emud_mobility::trace::Trace;
use emud_runner::status::{Error, Status};
use emud_world::{Fault, Metres, Source, Time, printable};
use serde_json::{Map, json};

use crate::cli::trace::{Command, Reading};
use crate::terminal;

pub(crate) fn trace(command: &Command) -> Result<Status, Error> {
    match command {
        Command::Info { reading, range, json } => info::info(&read(reading)?, *range, *json)?,
        Command::At { reading, time, json } => {
            let trace = read(reading)?;
            at(
                &trace,
                trace.moment(*time, &reading.options()).map_err(|fault| fault.in_file("--time"))?,
                reading.options().heights == Some(true),
                *json,
            )?
        }
        Command::Convert { reading, out, to, range, force } => {
            convert::check(out, reading, *force)?;
            convert::convert(&read(reading)?, out, *to, *range, *force)?
        }
    }
    Ok(Status::Success)
}

fn read(reading: &Reading) -> Result<Trace, Fault> {
    let map = reading.map.as_ref().map(|path| StreetMap::read(&Source::at(path)?)).transpose()?;
    let projection = map.as_ref().and_then(StreetMap::projection);
    let sources = Source::all_at(&reading.file)?;
    let trace = Trace::read(&sources, &reading.options(), projection).map_err(|fault| {
        let file = fault.file().map_or_else(|| reading.file.display().to_string(), String::from);
        fault.in_file(file).reword_help(as_flags)
    })?;
    if map.is_some() && projection.is_none() && trace.projection.is_some() {
        return Err(
            Fault::new("this map is of no real place, so it has no projection").in_file("--map")
        );
    }
    for warning in &trace.warnings {
        terminal::warn(as_flags(warning));
    }
    Ok(trace)
}

/// Turns a hint's `columns: [a, b]` into `--columns a,b`.
fn as_flags(help: &str) -> String {
    let flag = |(index, part): (usize, &str)| match part.split_once(": ") {
        Some((key, value))
            if index % 2 == 1
                && key.chars().all(|c| c.is_ascii_lowercase() || c == '_')
                && key != "map" =>
        {
            let value =
                value.trim_matches(['[', ']', '{', '}']).replace(", ", ",").replace(": ", "=");
            let quote = if value.contains(' ') { "'" } else { "" };
            format!("--{} {quote}{value}{quote}", key.replace('_', "-"))
        }
        _ => part.into(),
    };
    Vec::from_iter(help.split('`').enumerate().map(flag)).join("`")
}

fn need_positions(trace: &Trace) -> Result<(), Fault> {
    match trace.nodes.iter().any(|node| node.trajectory.is_some()) || trace.nodes.is_empty() {
        true => Ok(()),
        false => Err(Fault::new("this trace has links, but no positions").help(
            "without a range, `emud trace info` describes them and `emud trace convert` lists them",
        )),
    }
}

/// The contacts within a range, or else those that the trace lists, if it has either.
fn contacts(
    trace: &Trace,
    range: Option<Metres>,
) -> Result<Option<Vec<emud_world::Contact>>, Fault> {
    let is_placed = need_positions(trace).is_ok();
    if range.is_some() && !is_placed {
        terminal::warn("the trace has no positions, so its own links count, and not the range");
    }
    let range = range.filter(|_| is_placed).map(|range| range.0);
    (range.is_some() || !trace.links.is_empty() || !is_placed)
        .then(|| trace.contacts(range))
        .transpose()
}

fn at(trace: &Trace, time: Time, has_heights: bool, json: bool) -> Result<(), Error> {
    need_positions(trace)?;
    let present = trace.nodes.iter().filter(|node| node.presence.touches(time));
    let axes = &["x", "y", "z"][..if has_heights { 3 } else { 2 }];
    let mut places = Vec::new();
    for node in present {
        let Some(place) = node.trajectory.as_ref().map(|path| path.waypoint(time)) else {
            continue;
        };
        places
            .push((&node.id, [place.point.x, place.point.y, place.height][..axes.len()].to_vec()));
    }
    if time > trace.end && trace.end > trace.start {
        terminal::warn(format_args!("the trace ends at {}", trace.end));
    }
    if json {
        let all: Map<_, _> =
            places.iter().map(|(id, place)| (id.to_string(), json!(place))).collect();
        return terminal::print(serde_json::Value::Object(all));
    }
    let width = places.iter().map(|(id, _)| id.chars().count()).fold(4, usize::max);
    let mut table = format!("{:width$}", "node");
    table.extend(axes.iter().map(|axis| format!(" {axis:>14}")));
    for (id, place) in places {
        table += &format!("\n{:width$}", printable(id));
        table.extend(place.iter().map(|metres| format!(" {metres:>14.3}")));
    }
    terminal::print(table)
}
