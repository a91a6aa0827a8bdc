//! A sweep's folder: its record, its tables, its plots and its page.
//!
//! A plot goes from `curves` through `plot` to a drawing, which is written as SVG and as PDF.

mod curves;
mod estimate;
mod key_units;
mod page;
mod plot;
mod quantities;
mod spacing;
mod status;
mod tables;
mod tries;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use emud_core::Registry;
use emud_scenario::sweep::{Point, Sweep};
use serde::{Deserialize, Serialize};

use self::curves::Figure;
pub(crate) use self::estimate::Estimate;
use self::key_units::KeyUnits;
pub use self::status::RunStatus;
pub use self::tries::RetryReason;
pub(crate) use self::tries::is_try_of;
pub use self::warnings::Warning;
use crate::bounds::Bounds;
use crate::store::{self, Versioned};
use crate::{Measurement, ReportError, authorship, files};

/// What the sweep is, and how each run went.
pub const RECORD: &str = "sweep.json";
/// A row for each run.
pub const RUNS_TABLE: &str = "runs.csv";
/// A row for each point and metric.
pub const MEANS_TABLE: &str = "means.csv";
/// The folder of the plots.
pub const PLOTS: &str = "plots";
/// The folder of the runs' own results folders.
pub const RUNS: &str = "runs";
/// All that a sweep writes.
pub const ALL: [&str; 6] = [RECORD, RUNS_TABLE, MEANS_TABLE, files::REPORT, PLOTS, RUNS];

/// One run of a sweep.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Run {
    /// For each axis, the number of its value.
    pub point: Point,
    /// Its seed.
    pub seed: u64,
    /// Its results folder, from the sweep's.
    pub folder: String,
    /// How it has ended.
    pub status: RunStatus,
    /// Why, unless it passed.
    pub cause: Option<String>,
    /// How many tries were degraded.
    pub degraded_tries: u32,
    /// Its reasons to distrust its results.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What it measured. That is in its own summary, and not in the record.
    #[serde(skip)]
    pub metrics: BTreeMap<String, Measurement>,
}

/// The content of `sweep.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    /// The sweep's name.
    pub sweep: String,
    /// Its scenario's.
    pub scenario: String,
    /// A mark of each build of emud that has worked on it.
    pub builds: BTreeSet<String>,
    /// Each axis's name and values.
    pub axes: Vec<(String, Vec<String>)>,
    /// In order of point, and then of seed.
    pub runs: Vec<Run>,
    /// Whether runs that stayed degraded are in the means.
    #[serde(default)]
    pub count_degraded: bool,
    /// The files that it has put among the plots.
    #[serde(default)]
    pub plots: BTreeSet<String>,
}

impl Record {
    /// Of these runs of a sweep.
    pub fn new(sweep: &Sweep, build: String, runs: Vec<Run>) -> Self {
        let axes = sweep.axes.iter().map(|axis| (axis.name.value.clone(), axis.labels.clone()));
        Self {
            sweep: sweep.name.clone(),
            scenario: sweep.scenario.clone(),
            builds: [build].into(),
            axes: axes.collect(),
            runs,
            count_degraded: false,
            plots: BTreeSet::new(),
        }
    }

    /// Reads the one in a sweep's folder.
    pub fn read(folder: &Path) -> Result<Self, emud_world::Fault> {
        store::read_json(&folder.join(RECORD))
    }

    /// As it is in the file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&Versioned::new(self)).unwrap_or_default()
    }

    /// Replaces the file.
    pub fn write(&self, folder: &Path) -> Result<(), ReportError> {
        store::publish(folder, &[(RECORD, (self.to_json() + "\n").as_bytes())])
    }

    /// How many runs have this status.
    pub fn count(&self, status: RunStatus) -> usize {
        self.runs.iter().filter(|run| run.status == status).count()
    }

    /// The runs by status, in words.
    pub fn tally(&self) -> String {
        RunStatus::tally(
            self.runs.iter().map(|run| (run.status, run.degraded_tries)),
            self.count_degraded,
        )
    }

    /// Whether a run's metrics go into the means.
    pub(crate) fn counts(&self, run: &Run) -> bool {
        run.status.counts(self.count_degraded)
    }

    /// The points, in words, whose runs have all ended without one that counts.
    pub fn empty_points(&self) -> impl Iterator<Item = String> {
        let is_lost = |run: &Run| run.status != RunStatus::Pending && !self.counts(run);
        self.by_point().filter(move |runs| runs.iter().all(is_lost)).map(|runs| {
            let settings =
                self.settings(&runs[0].point).map(|(name, value)| format!("{name} {value}"));
            let words = Vec::from_iter(settings).join(", ");
            if words.is_empty() { "the only point".into() } else { words }
        })
    }

    /// Each warning of its runs, once, with how many gave it.
    pub fn warnings(&self) -> Vec<String> {
        let mut all = Vec::new();
        for run in &self.runs {
            Warning::add(&mut all, &run.warnings);
        }
        all.iter().map(|warning| warning.describe(self.runs.len())).collect()
    }

    /// A run's settings and seed, in words.
    pub fn describe(&self, run: &Run) -> String {
        let settings = self.settings(&run.point).map(|(name, value)| format!("{name} {value}, "));
        format!("{}seed {}", String::from_iter(settings), run.seed)
    }

    /// Each axis's name, and its value at a point.
    pub fn settings(&self, point: &[usize]) -> impl Iterator<Item = (&str, &str)> {
        self.axes.iter().zip(point).map(|((name, labels), value)| (&**name, &*labels[*value]))
    }

    /// The values that a metric can take, by the runs at every point.
    fn bounds(&self, metric: &str) -> Bounds {
        let unit = self.runs.iter().find_map(|run| Some(run.metrics.get(metric)?.unit));
        let figures = |name: &str| {
            self.runs.iter().filter_map(|run| Some(run.metrics.get(name)?.value)).collect()
        };
        unit.map_or(Bounds::NONE, |unit| Bounds::of(metric, unit, figures))
    }

    /// For each point, its runs.
    pub(crate) fn by_point(&self) -> impl Iterator<Item = &[Run]> {
        self.runs.chunk_by(|a, b| a.point == b.point)
    }

    /// Writes the record, the tables, the plots and the page. Returns reasons to doubt the plots.
    pub fn publish(
        &mut self,
        sweep: &Sweep,
        folder: &Path,
        registry: Registry<'_>,
    ) -> Result<Vec<String>, ReportError> {
        self.write(folder)?;
        let axes = tables::AxisCells::of(&sweep.axes, &KeyUnits::of(registry));
        let runs = tables::runs(self, &axes);
        let means = tables::means(self, &axes);
        store::publish(folder, &[(RUNS_TABLE, &runs), (MEANS_TABLE, &means)])?;

        let plots = folder.join(PLOTS);
        fs::create_dir_all(&plots)
            .map_err(|source| ReportError::Write { path: plots.clone(), source })?;
        let mut drawn = Vec::new();
        let mut warnings = Vec::new();
        let mut written = BTreeSet::new();
        for (number, figure) in (1..).zip(Figure::all(sweep, self)) {
            warnings.extend(figure.doubts.iter().map(|doubt| format!("plot {number}: {doubt}")));
            let name = format!("{number}-{}", slug(&figure.title));
            let drawing = plot::draw(&figure);
            if !drawing.has_all_glyphs() {
                warnings.push(format!(
                    "plot {number}: the PDF's font lacks some of its characters; the SVG has them"
                ));
            }
            let svg = drawing.to_svg();
            let file = format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", svg.0);
            for (ending, content) in [("svg", file.into_bytes()), ("pdf", drawing.to_pdf())] {
                let name = format!("{name}.{ending}");
                match store::publish(&plots, &[(&name, &content)]) {
                    Ok(()) => _ = written.insert(name),
                    // A plot that the user has reworked is no reason to withhold the others.
                    Err(ReportError::Input(fault)) => {
                        warnings.push(format!("plot {number}: {}", fault.cause()));
                    }
                    Err(error) => return Err(error),
                }
            }
            drawn.push(page::Drawn { name, figure, svg });
        }
        // A plot from before the sweep was edited would pass for one of these runs.
        for stale in self.plots.difference(&written).filter(|name| !name.contains('/')) {
            authorship::remove(&plots.join(stale));
        }
        self.plots = written;
        self.write(folder)?;
        store::publish(folder, &[(files::REPORT, page::render(self, &drawn).as_bytes())])?;
        Ok(warnings)
    }
}

/// Some of a text, as part of a file's name.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let whole = Vec::from_iter(words).join("-").to_lowercase();
    whole[..whole.len().min(60)].trim_end_matches('-').into()
}
