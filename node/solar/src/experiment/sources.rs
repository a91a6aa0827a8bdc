//! What each source is to publish.

use std::time::Duration;

use emud_scenario::{FileName, Located, Node, Scenario, Setting};
use emud_world::{Fault, Table, Time, Value, cite};

use super::settings;
use crate::inputs::{Source, Supply};
use crate::names::{Term, parse_name};

const MAX_REPORTS: f64 = 1_000_000.0;

type Rows = Vec<(Time, Vec<Value>)>;

pub(super) fn read(
    name: &Located<String>,
    setting: &Setting,
    node: &Node,
    scenario: &Scenario,
    warnings: &mut Vec<String>,
) -> Result<Source, Fault> {
    let own = parse_name(&name.replace("{node}", &node.name)).map_err(|cause| name.fault(cause))?;
    let written: settings::Source = match setting.text() {
        Some(_) => settings::Source { file: Some(setting.decode()?), ..Default::default() },
        None => setting.decode()?,
    };
    let term = |(name, text): (&String, &Located<String>)| {
        Ok((name.clone(), Term::parse(text).map_err(|cause| text.fault(cause))?))
    };
    let attributes = written.attributes.iter().map(term).collect::<Result<_, Fault>>()?;
    if let Some(every) = written.every.as_ref().filter(|it| it.0 < Duration::from_nanos(100)) {
        return Err(every.fault("this must be at least 100ns"));
    }
    let every = written.every.as_ref().map(|it| it.0);
    let words = |all: &[&str]| Vec::from_iter(all.iter().map(|it| it.to_string()));
    let (columns, mut rows) = match (&written.file, &written.senses[..], every) {
        (Some(file), [], _) => table(file, every)?,
        (None, [_, ..], _) => {
            (words(&["sensor", "report", "badge"]), sightings(&written, node, scenario)?)
        }
        (None, [], Some(every)) => {
            return Ok(Source {
                name: own,
                attributes,
                columns: words(&["n", "value"]),
                supply: Supply::Ticks(every),
            });
        }
        (None, [], None) => (Vec::new(), Vec::new()),
        (Some(_), ..) => {
            return Err(setting.fault("a source has a `file` or `senses` badges, and not both"));
        }
    };
    rows.sort_by_key(|row| row.0);
    if let Some(file) =
        written.file.filter(|_| rows.first().is_some_and(|row| row.0 > scenario.end()))
    {
        let warning = format!("solar: every row of {} comes after the run's end", file.written());
        if !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }
    rows.retain(|row| row.0 <= scenario.end());
    rows.reverse();
    Ok(Source { name: own, attributes, columns, supply: Supply::Rows(rows) })
}

fn table(file: &FileName, every: Option<Duration>) -> Result<(Vec<String>, Rows), Fault> {
    let input = file.read()?;
    let Table { columns, rows } = Table::read(&input)?;
    let time = columns.iter().position(|column| column.eq_ignore_ascii_case("time"));
    let timed = |(number, row): (u32, emud_world::Row)| match (every, time) {
        (Some(every), _) => Ok((
            Time::ZERO + every.saturating_mul(number).min(Duration::from_secs(1 << 32)),
            row.values,
        )),
        (None, Some(at)) => Ok((row.arrival(at, &input)?, row.values)),
        (None, None) => {
            let cause = format!(
                "{} has no `time` column, which says when each row is published",
                cite(file.written())
            );
            Err(file
                .place()
                .fault(cause)
                .help("add one, in seconds, or write `{file: …, every: 1s}`"))
        }
    };
    Ok((columns, (1..).zip(rows).map(timed).collect::<Result<_, _>>()?))
}

/// Each report is an event for each badge in reach, or one without a badge.
fn sightings(
    written: &settings::Source,
    sensor: &Node,
    scenario: &Scenario,
) -> Result<Rows, Fault> {
    let mut badges = Vec::new();
    for name in &written.senses {
        let group = scenario.groups.iter().find(|group| group.name == *name);
        let unknown = || {
            name.fault(format!("there is no group {}", cite(name)))
                .suggest(name, scenario.groups.iter().map(|it| it.name.as_str()))
        };
        badges.extend(group.ok_or_else(unknown)?.members.iter().map(|id| scenario.node(*id)));
    }
    if let Some(every) = written
        .every
        .as_ref()
        .filter(|it| scenario.duration.as_secs_f64() > it.0.as_secs_f64() * MAX_REPORTS)
    {
        return Err(every.fault(format!("this would make more than {MAX_REPORTS} reports")));
    }
    let every = written.every.as_ref().map_or(Duration::from_secs(1), |it| it.0);
    let reach = written.within.map_or(5.0, |it| it.0);
    let mut rows = Vec::new();
    for (report, at) in (1..)
        .map(|report| (report, Time::ZERO + every * report))
        .take_while(|it| it.1 <= scenario.end())
    {
        let here = sensor.trajectory.position(at);
        let near = badges.iter().filter(|it| {
            it.presence.holds(at) && it.trajectory.position(at).distance(here) <= reach
        });
        let mut seen = Vec::from_iter(near.map(|badge| Value::Text(badge.name.as_str().into())));
        if seen.is_empty() {
            seen.push(Value::Null);
        }
        rows.extend(seen.into_iter().map(|badge| {
            (at, vec![Value::Text(sensor.name.as_str().into()), Value::Int(report.into()), badge])
        }));
    }
    Ok(rows)
}
