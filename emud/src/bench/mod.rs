//! A benchmark job's life: checked as a whole, run in turns, and collected from its folder.
//!
//! Each run is `emud up` on a stored scenario, so another build can be given the very same work.

mod against;
mod calibration;
mod folder;
mod job;
mod run;

use std::collections::BTreeSet;
use std::ffi::OsString;

use emud_report::bench::{COMMAND_TIME, CPU_TIME, Threshold};
use emud_scenario::suite::Suite;
use emud_world::{Fault, printable};

use self::against::Against;
pub(crate) use self::folder::{JobFolder, finished};
pub(crate) use self::job::Job;
use crate::planning;
use crate::terminal::counted;
use emud_runner::{Plan, Purpose};

/// A suite in which nothing has been found wrong.
pub(crate) struct Checked {
    pub(crate) suite: Suite,
    /// For each case.
    plans: Vec<Plan>,
    /// The suite's, and then the command line's.
    thresholds: Vec<Threshold>,
    against: Option<Against>,
}

impl Checked {
    /// Prepares every case that `only` leaves in, so that a fault is found before the first run.
    pub(crate) fn new(
        mut suite: Suite,
        only: &[String],
        more: &[Threshold],
    ) -> Result<Self, Fault> {
        let names = Vec::from_iter(suite.cases.iter().map(|case| case.name.clone()));
        if let Some(unknown) = only.iter().find(|name| !names.contains(name)) {
            let fault = Fault::new(format!("the suite has no case `{unknown}`")).in_file("--only");
            return Err(fault.suggest(unknown, names.iter().map(String::as_str)));
        }
        suite.cases.retain(|case| only.is_empty() || only.contains(&case.name));
        let plans = suite.cases.iter().map(|case| planning::of_job(case.check()?, Purpose::Check));
        let mut checked = Self {
            plans: plans.collect::<Result<_, _>>()?,
            suite,
            thresholds: Vec::new(),
            against: None,
        };
        for (pattern, tolerance) in &checked.suite.thresholds {
            let tolerance = tolerance.value.parse().map_err(|why: String| tolerance.fault(why))?;
            let threshold = Threshold { pattern: pattern.value.clone(), tolerance };
            // It may be meant for a case that has been left out.
            if only.is_empty() {
                checked.check_threshold(&threshold).map_err(|fault| pattern.place.locate(fault))?;
            }
            checked.thresholds.push(threshold);
        }
        for threshold in more {
            checked.check_threshold(threshold).map_err(|fault| fault.in_file("--threshold"))?;
            checked.thresholds.push(threshold.clone());
        }
        Ok(checked)
    }

    /// A threshold that can match nothing is a slip, and would leave its metric at the default.
    fn check_threshold(&self, threshold: &Threshold) -> Result<(), Fault> {
        let mut all = BTreeSet::new();
        let cases = self.suite.cases.iter().zip(&self.plans);
        for (case, plan) in cases.filter(|(case, _)| threshold.covers(&case.name)) {
            let known = [plan.metrics(), vec![COMMAND_TIME.into(), CPU_TIME.into()]].concat();
            if plan.may_yield(&known, threshold.metric())
                || known.iter().any(|metric| threshold.matches(&case.name, metric))
            {
                return Ok(());
            }
            all.extend(known);
        }
        Err(unmatched(threshold, all.iter().map(String::as_str)))
    }

    /// Takes the values of `--against`, if there are any.
    pub(crate) fn set_against(&mut self, values: &[OsString]) -> Result<(), Fault> {
        self.against = Against::read(values, &self.plans)?;
        Ok(())
    }

    /// The other side's plan of a case, if the two sides differ in their programs.
    fn other_plan(&self, case: usize) -> Option<&Plan> {
        match &self.against {
            Some(Against::Programs(plans)) => plans.get(case),
            _ => None,
        }
    }

    /// That of each case.
    pub(crate) fn backends(&self) -> impl Iterator<Item = emud_scenario::Backend> {
        self.plans.iter().map(|plan| plan.scenario.backend)
    }

    /// The suite in one line.
    pub(crate) fn outline(&self) -> String {
        let Suite { name, cases, .. } = &self.suite;
        let runs = counted(cases.iter().map(|case| case.runs() as usize).sum(), "run");
        printable(&format!("{name}: {runs} of {}", counted(cases.len(), "case")))
    }
}

/// For a threshold that matches none of the `known` metrics.
pub(crate) fn unmatched<'a>(threshold: &Threshold, known: impl Iterator<Item = &'a str>) -> Fault {
    let known = Vec::from_iter(known);
    if known.is_empty() {
        return Fault::new(format!("no case matches `{}`", threshold.pattern));
    }
    Fault::new(format!("no metric matches `{}`", threshold.pattern))
        .suggest(threshold.metric(), known)
}
