//! `job.json`: what a job is to run. How far it has come is told by its runs' folders alone.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use emud_host::Interrupts;
use emud_report::bench;
use emud_report::bench::{AGAINST, Build, Case, Comparison, Record};
use emud_report::sweep::{RUNS, RunStatus, slug};
use emud_runner::Plan;
use emud_runner::folder::out_flag;
use emud_runner::progress::Progress;
use emud_runner::results;
use emud_runner::status::Error;
use emud_scenario::suite::Subject;
use emud_world::{Fault, printable};
use serde::{Deserialize, Serialize};

use super::against::Against;
use super::run::Run;
use super::{Checked, JobFolder};
use crate::build;
use crate::cli::bench::Bench;
use crate::command_files::{self, Digests, Snapshot};
use crate::slurm::{Slurm, Task};

pub(super) const JOB: &str = "job.json";
/// The folder of each case's scenario, as the record of a run that `emud up` can repeat.
pub(super) const SCENARIOS: &str = "scenarios";

#[derive(Serialize, Deserialize)]
pub(crate) struct Job {
    /// Its record, without cases.
    pub(super) head: Record,
    pub(super) work: Work,
    /// How many rounds have been added to each case that was a close call.
    pub(super) rechecks: BTreeMap<String, u32>,
    /// Whether a run that stays degraded is a sample. Each command says so anew.
    #[serde(skip)]
    count_degraded: bool,
}

/// All that must be the same for a job to go on from where another has stopped.
#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Work {
    suite: String,
    build: Build,
    against: Option<(PathBuf, Build)>,
    #[serde(default)]
    ignores_emud: bool,
    cases: Vec<Planned>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Planned {
    name: String,
    /// What its folders are called.
    stem: String,
    repeats: u32,
    seed: u64,
    /// Of its scenario and the files that it names.
    digest: String,
    /// The same of the other side's scenario, if that has its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    other_digest: Option<String>,
    #[serde(default)]
    has_programs: bool,
}

/// One round of one case, for each build.
#[derive(Clone, Copy)]
struct Turn<'a> {
    case: &'a Planned,
    round: u32,
}

impl Job {
    pub(crate) fn new(checked: &Checked, options: &Bench) -> Result<Self, Fault> {
        let digest = build::digest(Path::new(build::OWN)).unwrap_or_default();
        let build = Build { version: env!("CARGO_PKG_VERSION").into(), digest };
        let against = checked.against.as_ref().map(|against| match against {
            Against::Build(program, other) => (program.clone(), other.clone()),
            Against::Programs(_) => (build::OWN.into(), build.clone()),
        });
        let mut cases: Vec<Planned> = Vec::new();
        for (number, (case, plan)) in checked.suite.cases.iter().zip(&checked.plans).enumerate() {
            let mut stem = slug(&case.name);
            while stem.is_empty() || cases.iter().any(|other| other.stem == stem) {
                stem.push('x');
            }
            let name = case.name.clone();
            let repeats = case.runs();
            let seed = plan.scenario.seed.0;
            cases.push(Planned {
                name,
                stem,
                repeats,
                seed,
                digest: digest_of(plan),
                other_digest: checked.other_plan(number).map(digest_of),
                has_programs: plan.has_programs(),
            });
        }
        let suite = checked.suite.name.clone();
        let now = jiff::ZonedDateTime::now();
        let head = Record {
            suite: suite.clone(),
            job: format!("{:.9}-{}", now.timestamp(), std::process::id()),
            started: results::time(&now),
            label: options.label.clone(),
            build: build.clone(),
            thresholds: checked.thresholds.clone(),
            ..Record::default()
        };
        let compares_builds = matches!(checked.against, Some(Against::Build(..)));
        let ignores_emud = checked.suite.subject != Subject::Emud && !compares_builds;
        let work = Work { suite, build, against, ignores_emud, cases };
        Ok(Self { head, work, rechecks: BTreeMap::new(), count_degraded: options.count_degraded })
    }

    pub(crate) fn read(folder: &Path) -> Result<Self, Fault> {
        bench::read_json(&folder.join(JOB))
    }

    /// Writes the job, and then its scenarios.
    pub(super) fn write(&self, checked: &Checked, folder: &Path) -> Result<(), Error> {
        bench::write_json(folder, JOB, self)?;
        for (number, case) in self.work.cases.iter().enumerate() {
            let own = (folder.to_owned(), &checked.plans[number]);
            let other = checked.other_plan(number).map(|plan| (folder.join(AGAINST), plan));
            for (side, plan) in [own].into_iter().chain(other) {
                let path = side.join(SCENARIOS).join(&case.stem);
                fs::create_dir_all(&path).map_err(Error::writing(&path))?;
                results::write_record(&plan.scenario, "", &jiff::ZonedDateTime::now(), &path)?;
            }
        }
        Ok(())
    }

    /// Each case's rounds are spread evenly over the job, so that a slow spell of the machine
    /// widens every interval and shifts no one case. Rechecks follow, and renumber nothing.
    fn turns(&self) -> Vec<Turn<'_>> {
        let cases = self.work.cases.iter();
        let rounds =
            cases.flat_map(|case| (1..=self.rounds(case)).map(move |round| Turn { case, round }));
        let mut turns = Vec::from_iter(rounds);
        let place = |turn: &Turn<'_>| (f64::from(turn.round) - 0.5) / f64::from(turn.case.repeats);
        turns.sort_by(|a, b| place(a).total_cmp(&place(b)));
        turns
    }

    fn rounds(&self, case: &Planned) -> u32 {
        case.repeats + self.rechecks.get(&case.name).unwrap_or(&0)
    }

    /// Adds rounds to the cases in which the two builds are a close call. Returns their names.
    ///
    /// It does so once at most, and for every change that noise alone might have made into an alarm.
    /// So such alarms come only from the full number of rounds, and two looks raise no more than one.
    pub(crate) fn recheck(
        &mut self,
        folder: &Path,
        rounds: Option<u32>,
    ) -> Result<Vec<&str>, Error> {
        if self.work.against.is_none() || !self.rechecks.is_empty() || rounds == Some(0) {
            return Ok(Vec::new());
        }
        if let (own, Some(other)) = self.collect(folder, true) {
            let findings = Comparison::of(&other, &own, &[], false).findings;
            for case in &self.work.cases {
                let mut all = findings.iter().flat_map(bench::Finding::with_others);
                if all.any(|it| it.case == case.name && it.is_close_call) {
                    self.rechecks.insert(case.name.clone(), rounds.unwrap_or(2 * case.repeats));
                }
            }
        }
        bench::write_json(folder, JOB, self)?;
        Ok(self.rechecks.keys().map(String::as_str).collect())
    }

    /// This build's run of a turn, and the other's.
    fn runs<'a>(&'a self, Turn { case, round }: Turn<'_>, folder: &Path) -> Vec<Run<'a>> {
        let own = (Path::new(build::OWN), folder.to_owned());
        let other = self.work.against.iter().map(|(program, _)| (&**program, folder.join(AGAINST)));
        let run = |(program, side): (&'a Path, PathBuf)| {
            let name = format!("{RUNS}/{}-{round}", case.stem);
            let above = if case.other_digest.is_some() { &side } else { folder };
            let scenario = above.join(SCENARIOS).join(&case.stem);
            Run {
                program,
                scenario,
                path: side.join(&name),
                name,
                seed: case.seed,
                has_programs: case.has_programs,
            }
        };
        [own].into_iter().chain(other).map(run).collect()
    }

    /// The folders of the runs whose programs have changed since, each with what has.
    pub(crate) fn outdated(&self, folder: &Path) -> Result<Vec<(PathBuf, String)>, Fault> {
        let mut digests = Digests::default();
        let mut scenarios = Vec::new();
        for case in self.work.cases.iter().filter(|case| case.has_programs) {
            let rounds = 1..=self.rounds(case);
            let turns = Vec::from_iter(rounds.map(|round| self.runs(Turn { case, round }, folder)));
            for (side, first) in turns[0].iter().enumerate() {
                let now = Snapshot::take(&first.load()?, &mut digests);
                scenarios
                    .push((now, Vec::from_iter(turns.iter().map(|runs| runs[side].path.clone()))));
            }
        }
        Ok(command_files::outdated(&scenarios))
    }

    /// The numbers of the turns that are not done.
    fn pending(&self, folder: &Path) -> Vec<usize> {
        let turns = self.turns().into_iter().enumerate();
        let pending = turns
            .filter(|(_, turn)| self.runs(*turn, folder).iter().any(|run| run.pending().is_some()));
        pending.map(|(number, _)| number).collect()
    }

    /// Does the runs of one turn. Returns whether it was interrupted.
    pub(crate) fn take(
        &self,
        number: usize,
        folder: &Path,
        lock: Option<&fs::File>,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        let turn = self.turns().get(number).copied();
        let turn = turn.ok_or_else(|| Fault::new(format!("the job has no turn {number}")))?;
        let mut runs = self.runs(turn, folder);
        // Each build goes first in every other round, since the first warms caches for the second.
        if turn.round % 2 == 0 {
            runs.reverse();
        }
        for run in runs {
            if run.complete(lock, interrupts).map_err(Error::writing(&run.path))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes the turns that are left, one at a time. Returns whether it was interrupted.
    pub(crate) fn run_here(
        &self,
        folder: &JobFolder,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        let turns = self.turns();
        let pending = self.pending(&folder.path);
        let progress = Progress::on_terminal();
        let began = Instant::now();
        let before = turns.len() - pending.len();
        for (done, &number) in pending.iter().enumerate() {
            let left =
                (done > 0).then(|| began.elapsed() * (pending.len() - done) as u32 / done as u32);
            progress.measuring(before + done, turns.len(), left);
            if self.take(number, &folder.path, Some(&folder.lock), interrupts)? {
                return Ok(true);
            }
            let Turn { case, round } = turns[number];
            let status = self.runs(turns[number], &folder.path)[0].read().0.status.name();
            let name = printable(&case.name);
            let all = turns.len();
            progress
                .tell(format_args!("[{}/{all}] {name}, run {round}: {status}", before + done + 1));
        }
        Ok(false)
    }

    /// The same on a cluster, where each turn has a node to itself.
    pub(crate) fn run_on(
        &self,
        slurm: &Slurm<'_>,
        folder: &Path,
        interrupts: &Interrupts,
    ) -> Result<bool, Error> {
        let task = |&number: &usize| {
            let out = out_flag(folder);
            let arguments = vec!["bench".into(), format!("--turn={number}").into(), out];
            Task { number, arguments, log: None, is_exclusive: true }
        };
        let pending = self.pending(folder);
        if slurm.run(&Vec::from_iter(pending.iter().map(task)), None, interrupts)? {
            return Ok(true);
        }
        slurm.tidy();
        let turns = self.turns();
        let is_lost = |number: &&usize| {
            self.runs(turns[**number], folder)
                .iter()
                .any(|run| run.read().0.status == RunStatus::Pending)
        };
        let lost = Vec::from_iter(pending.iter().filter(is_lost));
        let Some(&&first) = lost.first() else { return Ok(false) };
        let count = lost.len();
        let why = printable(&slurm.cause_of_loss(first));
        let help = "the same command does them again";
        Err(Error::Broke(format!("{count} of Slurm's tasks left no result: {why}\n  help: {help}")))
    }

    /// This build's record, and the other's.
    pub(crate) fn collect(&self, folder: &Path, finished: bool) -> (Record, Option<Record>) {
        let builds = [&self.work.build].into_iter().chain(self.work.against.iter().map(|it| &it.1));
        let record = |build: &Build| Record { build: build.clone(), finished, ..self.head.clone() };
        let mut records = Vec::from_iter(builds.map(record));
        for case in &self.work.cases {
            let count_degraded = self.count_degraded;
            let ignores_emud = self.work.ignores_emud;
            let empty =
                Case { name: case.name.clone(), count_degraded, ignores_emud, ..Case::default() };
            let mut sides = vec![empty; records.len()];
            for round in 1..=self.rounds(case) {
                for (side, run) in sides.iter_mut().zip(self.runs(Turn { case, round }, folder)) {
                    let (trial, sampled) = run.read();
                    side.push(trial, sampled.as_ref());
                }
            }
            records.iter_mut().zip(sides).for_each(|(record, side)| record.cases.push(side));
        }
        let own = records.remove(0);
        (own, records.pop().map(|other| Record { label: None, ..other }))
    }
}

fn digest_of(plan: &Plan) -> String {
    let inputs = plan.scenario.used_files().into_iter().map(|file| file.sha256);
    build::mark(format!("{}{}", plan.scenario.resolved(), String::from_iter(inputs)).as_bytes())
}
