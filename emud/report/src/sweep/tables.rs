//! The two CSV files.

use std::collections::{BTreeMap, BTreeSet};

use emud_scenario::sweep::Axis;
use emud_world::inert_cell;

use super::Record;
use super::estimate::Estimate;
use super::key_units::KeyUnits;
use super::quantities;

/// For each axis, the cell of each of its values.
pub(super) struct AxisCells(Vec<Vec<String>>);

impl AxisCells {
    pub(super) fn of(axes: &[Axis], units: &KeyUnits) -> Self {
        Self(axes.iter().map(|axis| cells(axis, units)).collect())
    }

    fn at(&self, point: &[usize]) -> Vec<String> {
        self.0.iter().zip(point).map(|(cells, value)| cells[*value].clone()).collect()
    }
}

/// Quantities become numbers. Bare numbers stay as they are written, with all their digits.
fn cells(axis: &Axis, units: &KeyUnits) -> Vec<String> {
    let is_bare = axis.labels.iter().all(|label| label.parse::<f64>().is_ok());
    let numbers = |key| quantities::numbers(&axis.labels, units.meaning_of_m(key));
    match axis.keys_of_labels().find_map(numbers) {
        Some(numbers) if !is_bare => numbers.iter().map(f64::to_string).collect(),
        _ => axis.labels.iter().map(|label| inert_cell(label)).collect(),
    }
}

pub(super) fn runs(record: &Record, axes: &AxisCells) -> Vec<u8> {
    let names: BTreeSet<_> = record.runs.iter().flat_map(|run| run.metrics.keys()).collect();
    let own = ["seed", "status", "counted", "degraded_tries", "folder"];
    let metrics = names.iter().map(|name| name.as_str());
    let head = header(record, own.into_iter().chain(metrics).chain(["warnings"]));
    let rows = record.runs.iter().map(|run| {
        let mut row = axes.at(&run.point);
        row.extend([
            run.seed.to_string(),
            run.status.name().into(),
            record.counts(run).to_string(),
        ]);
        row.extend([run.degraded_tries.to_string(), inert_cell(&run.folder)]);
        row.extend(names.iter().map(|name| number(run.metrics.get(*name).map(|own| own.value))));
        row.push(inert_cell(&run.warnings.join("; ")));
        row
    });
    write([head].into_iter().chain(rows))
}

pub(super) fn means(record: &Record, axes: &AxisCells) -> Vec<u8> {
    let own = ["metric", "unit", "runs", "mean", "sd", "ci95_low", "ci95_high"];
    let mut rows = vec![header(record, own.into_iter())];
    let mut known_bounds = BTreeMap::new();
    for runs in record.by_point() {
        let mut samples = BTreeMap::new();
        for (name, own) in runs.iter().filter(|run| record.counts(run)).flat_map(|run| &run.metrics)
        {
            samples.entry(name).or_insert((own.unit, Vec::new())).1.push(own.value);
        }
        for (name, (unit, samples)) in samples {
            let bounds = *known_bounds.entry(name).or_insert_with(|| record.bounds(name));
            let Some(estimate) = Estimate::of(&samples, bounds) else { continue };
            let unit = serde_json::to_value(unit).unwrap_or_default();
            let mut row = axes.at(&runs[0].point);
            row.extend([
                inert_cell(name),
                inert_cell(unit.as_str().unwrap_or_default()),
                samples.len().to_string(),
            ]);
            let [low, high] = [0, 1].map(|end| estimate.interval().map(|interval| interval[end]));
            row.extend([Some(estimate.mean), estimate.deviation, low, high].map(number));
            rows.push(row);
        }
    }
    write(rows)
}

/// An axis that has the name of another column gets `vary.` in front.
fn header<'a>(record: &Record, others: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let axes = record.axes.iter().map(|(name, _)| {
        if others.clone().any(|other| other == name) {
            format!("vary.{name}")
        } else {
            inert_cell(name)
        }
    });
    axes.chain(others.clone().map(inert_cell)).collect()
}

fn number(value: Option<f64>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn write(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<u8> {
    let mut table = csv::Writer::from_writer(Vec::new());
    // Rows of one length go into memory without fail.
    for row in rows {
        _ = table.write_record(row);
    }
    table.into_inner().unwrap_or_default()
}
