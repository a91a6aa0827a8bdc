//! From the folders of a field test's machines to one results folder, on one clock.

mod clocks;
mod comparability;
mod evidence;
mod flows;
mod logs;

use std::path::{Path, PathBuf};
use std::time::Duration;

use emud_world::{Fault, Time};

use crate::{Evidence, MachineRecord, Part, ReportError, RunFile, RunRecord, files, store};

/// One machine's folder.
struct Machine {
    folder: PathBuf,
    run: RunRecord,
    evidence: Evidence,
    part: Part,
    /// A time of its run is this many seconds later in the merged one, less `drift` each second.
    shift: f64,
    drift: f64,
}

impl Machine {
    fn merged(&self, time: Time) -> Time {
        Time::from_seconds(time.seconds() * (1.0 - self.drift) + self.shift)
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        self.part.nodes.iter().map(|id| &self.evidence.nodes[id.index()].name)
    }
}

/// The folders of one field test.
pub struct FieldTest(Vec<Machine>);

impl FieldTest {
    /// Whether a folder holds one machine's part of a run.
    pub fn is_part(folder: &Path) -> bool {
        Evidence::read(folder).is_ok_and(|evidence| evidence.part.is_some())
    }

    /// Reads the folders, and makes sure that they belong together. The first one's clock counts.
    pub fn open(folders: &[PathBuf]) -> Result<Self, Fault> {
        let mut machines: Vec<Machine> = Vec::new();
        for folder in folders {
            let run = RunRecord::read(folder)?;
            let mut evidence = Evidence::read(folder)?;
            let is_valid =
                |part: &Part| part.nodes.iter().all(|id| id.index() < evidence.nodes.len());
            let part = evidence.part.take().filter(is_valid).ok_or_else(|| {
                store::fault(&folder.join(files::EVIDENCE), "this is not a part of a field test")
            })?;
            let new =
                Machine { folder: folder.clone(), run, evidence, part, shift: 0.0, drift: 0.0 };
            machines.iter().try_for_each(|earlier| check_compatible(earlier, &new))?;
            machines.push(new);
        }
        if machines.is_empty() {
            Err(Fault::new("there are no folders to merge"))
        } else {
            Ok(Self(machines))
        }
    }

    /// The scenario's name.
    pub fn name(&self) -> &str {
        &self.0[0].run.name
    }

    /// Writes a whole results folder, less its summary and page, into one that has only `logs`.
    pub fn merge(mut self, out: &Path) -> Result<(), ReportError> {
        let (epoch, records) = self.align();
        let mut evidence = evidence::combine(&self.0, records);
        logs::combine(&self.0, out, std::time::UNIX_EPOCH + epoch, &mut evidence)?;
        // The machine that emulated a medium, if one did, says most about the run.
        let busiest = self.0.iter().rev().max_by_key(|machine| machine.part.nodes.len());
        let written = busiest.map_or(Ok(()), |machine| machine.run.write(out));
        written
            .and_then(|()| RunFile::in_folder(out).add_epoch(evidence.tally.epoch()))
            .and_then(|()| evidence.write(out))
            .map_err(|source| ReportError::Write { path: out.into(), source })
    }

    /// Sets each machine's shift, so that the earliest starts at 0. Returns the time of day then.
    fn align(&mut self) -> (Duration, Vec<MachineRecord>) {
        let machines = &self.0;
        let skews = clocks::skews(machines.len(), |receiver, sender| {
            let signals = machines[receiver].part.signals.iter().copied();
            signals.filter(|signal| signal.from == machines[sender].part.tag).collect()
        });
        let first_epoch = machines[0].evidence.tally.epoch();
        let by_the_clock = |machine: &Machine| {
            let epoch = machine.evidence.tally.epoch();
            let later = epoch.saturating_sub(first_epoch);
            let earlier = first_epoch.saturating_sub(epoch);
            later.as_secs_f64() - earlier.as_secs_f64()
        };
        for (machine, skew) in self.0.iter_mut().zip(&skews) {
            machine.shift = skew.map_or(by_the_clock(machine), |skew| -skew.lead);
            machine.drift = skew.and_then(|skew| skew.drift).unwrap_or(0.0);
        }
        let earliest = self.0.iter().map(|machine| machine.shift).fold(0.0, f64::min);
        let span = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
        let records = self.0.iter_mut().zip(skews).map(|(machine, skew)| {
            machine.shift -= earliest;
            MachineRecord {
                folder: machine.folder.display().to_string(),
                nodes: machine.names().cloned().collect(),
                clock_offset: skew.map(|skew| by_the_clock(machine) + skew.lead),
                uncertainty: skew.and_then(|skew| span(skew.uncertainty)),
                drift: skew.and_then(|skew| skew.drift),
                late_by: span(machine.shift).unwrap_or_default(),
            }
        });
        (first_epoch.saturating_sub(span(-earliest).unwrap_or_default()), records.collect())
    }
}

fn check_compatible(earlier: &Machine, new: &Machine) -> Result<(), Fault> {
    let a = &earlier.evidence;
    let b = &new.evidence;
    let node_names = |evidence: &Evidence| {
        evidence.nodes.iter().map(|node| node.name.clone()).collect::<Vec<_>>()
    };
    let other = earlier.folder.display();
    let difference = comparability::first_difference(&earlier.run, &new.run);
    if let Some(key) = difference.or((node_names(a) != node_names(b)).then(|| "nodes".into())) {
        let cause = format!("its scenario and {other}'s differ in `{key}`");
        return Err(store::fault(&new.folder, cause)
            .help("every machine needs the same scenario, files and flags"));
    }
    match new.names().find(|name| earlier.names().any(|taken| taken == *name)) {
        Some(name) => {
            Err(store::fault(&new.folder, format!("{name} ran both here and in {other}"))
                .help("name the folders of one field test at a time"))
        }
        None => Ok(()),
    }
}
