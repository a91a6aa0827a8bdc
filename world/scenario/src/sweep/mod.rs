//! A sweep: one scenario, run at every point of a grid of settings with several seeds.

mod grid;
mod plot;

use std::path::PathBuf;
use std::sync::Arc;

use emud_world::Fault;
use indexmap::IndexMap;
use serde::Deserialize;
use sha2::{Digest, Sha256};

pub use self::grid::{Axis, Choices, Point};
pub use self::plot::{Marks, Plot};
use crate::document::Document;
use crate::duration::RunLength;
use crate::files::Files;
use crate::{BuiltIns, Located, Override, Scenario, Secrets, Setting, UsedFile, load};

/// The most runs in a sweep, counted before `only`.
const MAX_RUNS: u32 = 10_000;
const DEFAULT_SEEDS: u64 = 3;
const DEFAULT_REPEATS: u32 = 2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(default, rename = "version")]
    _version: Option<u32>,
    scenario: Setting,
    #[serde(default)]
    set: IndexMap<Located<String>, Setting>,
    #[serde(default)]
    vary: IndexMap<Located<String>, Setting>,
    #[serde(default)]
    only: Vec<Setting>,
    seeds: Option<Setting>,
    repeats: Option<u32>,
    #[serde(default)]
    plots: Vec<Located<plot::Written>>,
}

/// A sweep file that has been read, with the scenario that it names.
#[derive(Debug)]
pub struct Sweep {
    /// The file's name without its ending.
    pub name: String,
    /// The scenario's.
    pub scenario: String,
    /// What varies.
    pub axes: Vec<Axis>,
    /// The points to run, with the last axis changing fastest.
    pub points: Vec<Point>,
    /// Every point is run with each of these.
    pub seeds: Vec<u64>,
    /// How many times a degraded run is tried again.
    pub repeats: u32,
    /// What to draw.
    pub plots: Vec<Plot>,
    /// Those of all its runs.
    pub secrets: Secrets,
    base: Setting,
    files: Arc<Files>,
}

/// One run, before its scenario is checked.
pub struct Draft {
    /// The same for the same settings and seed, wherever in whichever sweep they come.
    pub digest: String,
    /// What carries its frames.
    pub backend: crate::Backend,
    name: String,
    tree: Setting,
}

impl Sweep {
    /// Whether `name` finds a file that is meant as a sweep, and not as a scenario.
    pub fn is_named(name: &str, built_ins: BuiltIns) -> bool {
        load::peek(name, built_ins).is_some_and(|tree| load::is_sweep(&tree))
    }

    /// Loads a sweep from where a scenario would be found. `seeds` replaces the file's.
    pub fn load(
        name: &str,
        changes: &[Override],
        seeds: Option<u64>,
        built_ins: BuiltIns,
    ) -> Result<Self, Fault> {
        let files = Arc::new(Files::new(built_ins));
        let location = load::find_from_here(name, &files)?;
        let tree = load::read_tree(&location, &files)?;
        if load::is_suite(&tree) {
            return Err(tree
                .fault("this is a suite, not a sweep")
                .help("run it with `emud bench`"));
        }
        if tree.entries().is_none() || (tree.get("nodes").or(tree.get("extends"))).is_some() {
            let fault = tree.fault("a sweep needs the keys `scenario` and `vary`");
            return Err(
                fault.help("`emud up` runs a scenario; `emud new cqp-paper` writes a sweep")
            );
        }
        load::check_version(&tree)?;
        let mut written: Written = tree.decode()?;
        let (mut base, scenario) = load::read_named(&written.scenario, &location, &mut Vec::new())?;
        for (key, value) in &written.set {
            grid::set(&mut base, key, value)?;
        }
        for change in changes {
            change.apply(&mut base, &files)?;
        }
        if base.get("capture").is_none() {
            Override::new("emud sweep", "capture", "none").apply(&mut base, &files)?;
        }

        let as_axis = written.vary.shift_remove("seed");
        if let (Some(_), Some(twice)) = (&written.seeds, &as_axis) {
            return Err(twice.fault("the seeds are given twice").help("keep `seeds:` alone"));
        }
        let mut axes = grid::axes(&written.vary)?;
        let mut secrets = Secrets::of(&base.to_json());
        axes.iter().for_each(|axis| axis.add_secrets_to(&mut secrets));
        axes.iter_mut().for_each(|axis| axis.hide(&secrets));
        let is_varied = |key| key == "seed" || axes.iter().any(|axis| axis.replaces(key));
        if let Some(change) = changes.iter().find(|change| is_varied(change.key())) {
            return Err(change.fault(format!("the sweep varies `{}`", change.key())));
        }
        let listed = written.seeds.or(as_axis).filter(|_| seeds.is_none());
        let count = match &listed {
            Some(listed) => {
                listed.items().map_or_else(|| listed.decode(), |all| Ok(all.len() as u64))?
            }
            None => seeds.unwrap_or(DEFAULT_SEEDS),
        };
        check_size(&axes, count)
            .map_err(|fault| tree.get("vary").unwrap_or(&tree).place().locate(fault))?;
        let seeds = read_seeds(listed.as_ref(), count)?;
        let plots = written.plots.into_iter().map(|plot| Plot::read(plot, &axes));
        let sweep = Self {
            name: location.stem(),
            scenario,
            points: grid::points(&axes, &written.only)?,
            plots: plots.collect::<Result<_, _>>()?,
            axes,
            seeds,
            repeats: written.repeats.unwrap_or(DEFAULT_REPEATS),
            secrets,
            base,
            files,
        };
        // A setting that has an effect at any point may lack one at others. Drafting notes which do.
        for point in &sweep.points {
            sweep.draft(point, sweep.seeds[0])?;
        }
        Ok(sweep)
    }

    /// The run at one point with one seed. Take all digests before any scenario is checked, since
    /// a path that has been read counts in its full form.
    pub fn draft(&self, point: &Point, seed: u64) -> Result<Draft, Fault> {
        let mut tree = self.base.clone();
        for (axis, value) in self.axes.iter().zip(point) {
            axis.apply(*value, &mut tree)?;
        }
        Override::new("seeds", "seed", &seed.to_string()).apply(&mut tree, &self.files)?;
        Ok(Draft {
            digest: digest(&tree.to_json().to_string()),
            backend: tree.get("backend").and_then(|it| it.decode().ok()).unwrap_or_default(),
            name: self.scenario.clone(),
            tree,
        })
    }

    /// A few points that between them have every value that is run.
    pub fn sample(&self) -> Vec<&Point> {
        let mut unseen: Vec<_> =
            self.axes.iter().map(|axis| vec![true; axis.labels.len()]).collect();
        let mut sample = Vec::new();
        loop {
            let news =
                |point: &&Point| point.iter().zip(&unseen).filter(|(v, all)| all[**v]).count();
            let best = self.points.iter().rev().max_by_key(news);
            let Some(best) = best.filter(|best| news(best) > 0 || sample.is_empty()) else {
                return sample;
            };
            best.iter().zip(&mut unseen).for_each(|(value, all)| all[*value] = false);
            sample.push(best);
        }
    }

    /// The maps, traces and data that its scenarios have read so far.
    pub fn inputs(&self) -> Vec<UsedFile> {
        self.files.used()
    }

    /// Has its scenarios list this file among the changed ones, unless it still has this digest.
    pub fn expect_input(&self, path: &str, sha256: &str) {
        self.files.expect_digest(path, sha256);
    }

    /// Of all the inputs.
    pub fn inputs_digest(&self) -> String {
        digest(&String::from_iter(
            self.files.used().into_iter().map(|UsedFile { sha256, .. }| sha256),
        ))
    }

    /// The built-in files that it has read so far, itself included.
    pub fn built_ins_read(&self) -> Vec<PathBuf> {
        self.files.built_ins_read()
    }
}

impl Draft {
    /// The scenario in full.
    pub fn check(self) -> Result<Scenario, Fault> {
        Scenario::check(self.name, self.tree)
    }

    /// Its first second, which has the same keys and files and takes no time to prepare.
    pub fn check_briefly(mut self) -> Result<Scenario, Fault> {
        let files = self.tree.place().source.files.clone();
        if self
            .tree
            .decode::<Document>()?
            .duration
            .is_some_and(|time| matches!(*time, RunLength::Finite(time) if time.as_secs() > 1))
        {
            Override::new("emud sweep", "duration", "1s").apply(&mut self.tree, &files)?;
        }
        self.check()
    }
}

fn digest(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn check_size(axes: &[Axis], seeds: u64) -> Result<(), Fault> {
    let factors = || axes.iter().map(|axis| axis.labels.len() as u128).chain([seeds.into()]);
    let size = match factors().try_fold(1_u128, u128::checked_mul) {
        Some(runs) if runs <= MAX_RUNS.into() => return Ok(()),
        Some(runs) => runs.to_string(),
        None => format!("about 10^{:.0}", factors().map(|n| (n as f64).log10()).sum::<f64>()),
    };
    let factors = Vec::from_iter(factors().map(|factor| factor.to_string())).join(" × ");
    let cause = format!("the grid has {size} runs ({factors} seeds), and the limit is {MAX_RUNS}");
    Err(Fault::new(cause).help("vary fewer keys at once, or use fewer values or seeds"))
}

/// A number stands for the seeds from 1 up to it.
fn read_seeds(listed: Option<&Setting>, count: u64) -> Result<Vec<u64>, Fault> {
    if count == 0 {
        let fault = Fault::new("a sweep needs at least one seed");
        return Err(listed.map_or(fault.clone(), |listed| listed.place().locate(fault)));
    }
    let Some(items) = listed.and_then(Setting::items) else { return Ok((1..=count).collect()) };
    let mut seeds = Vec::new();
    for item in items {
        let seed = item.decode()?;
        if seeds.contains(&seed) {
            return Err(item.fault("this seed is listed twice, and would count as two runs"));
        }
        seeds.push(seed);
    }
    Ok(seeds)
}
