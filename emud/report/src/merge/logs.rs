//! Interleaves the machines' captures, histograms and answers, and gathers their nodes' logs.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use emud_scenario::Capture;
use emud_world::ByteSize;
use emud_world::Time;

use super::Machine;
use crate::traffic::{Frames, Kind};
use crate::{
    AnswerLog, Evidence, LatencyLog, MediumCounts, Recorder, ReportError, Sampler, Tally, answers,
    files, latency,
};

/// `epoch` is the time of day at the merged run's time 0.
pub(super) fn combine(
    machines: &[Machine],
    out: &Path,
    epoch: SystemTime,
    evidence: &mut Evidence,
) -> Result<(), ReportError> {
    let mut intervals = Vec::new();
    let mut all_answers = Vec::new();
    evidence.warm_readings.clear();
    for machine in machines {
        evidence.warm_readings.extend(&machine.evidence.warm_readings);
        latency::each_interval(&machine.folder, &mut evidence.warnings, |mut interval| {
            interval.start = machine.merged(interval.start);
            intervals.push(interval);
            Ok(())
        })?;
        for mut answer in answers::read(&machine.folder, &mut evidence.warnings)? {
            for time in [&mut answer.asked, &mut answer.answered] {
                *time = machine.merged(Time::from_seconds(*time)).seconds();
            }
            all_answers.push(answer);
        }
        // A name that came from a damaged file must not lead out of the folder.
        for name in machine.names().filter(|name| !name.contains(['/', '\0']) && *name != "..") {
            let log = files::log(name);
            let readings = Path::new(files::NODES).join(name).join(files::READINGS);
            for file in [log, readings].iter().filter(|file| machine.folder.join(file).is_file()) {
                write(&out.join(file), |path| {
                    if let Some(folder) = path.parent() {
                        std::fs::create_dir_all(folder)?;
                    }
                    std::fs::copy(machine.folder.join(file), path)
                })?;
            }
        }
    }
    intervals.extend(super::flows::latencies(machines, evidence));
    intervals.sort_by_key(|interval| interval.start);
    all_answers.sort_by(|a, b| a.answered.total_cmp(&b.answered));
    write(&out.join(files::LATENCY), |path| {
        let mut log = LatencyLog::create(path, epoch)?;
        intervals.iter().try_for_each(|i| log.write(&i.tag, i.start, i.length, &i.samples))?;
        log.finish()
    })?;
    write(&out.join(files::ANSWERS), |path| {
        let mut log = AnswerLog::create(path)?;
        all_answers.iter().try_for_each(|answer| log.write(answer))?;
        log.finish()
    })?;
    evidence.tally =
        write(&out.join(files::CAPTURE), |path| capture(machines, path, epoch, evidence))?;
    // A controller also counts the frames of an external node on a cable, as that node does itself.
    evidence.medium.frames_sent = evidence.tally.total().frames;
    Ok(())
}

fn write<T>(path: &Path, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T, ReportError> {
    work(path).map_err(|source| ReportError::Write { path: path.into(), source })
}

/// Each frame is taken from the machine that ran its sender, so that none comes twice.
fn capture(
    machines: &[Machine],
    path: &Path,
    epoch: SystemTime,
    evidence: &mut Evidence,
) -> io::Result<Tally> {
    let names = evidence.interface_names();
    let whole = Capture { limit: ByteSize(u64::MAX), ..Capture::default() };
    let mut recorder = Recorder::create(path, &names, epoch, whole)?;
    let mut sources = Vec::new();
    for machine in machines {
        let frames =
            Frames::open(&machine.folder.join(files::CAPTURE), machine.evidence.tally.epoch());
        sources.push((frames.peekable(), machine, 0));
    }
    evidence.overhead_bytes = 0;
    let mut sampler = Sampler::new(names.len());
    loop {
        let heads = sources
            .iter_mut()
            .filter_map(|source| Some((source.1.merged(source.0.peek()?.0), source)));
        let Some((merged, (frames, machine, count))) = heads.min_by_key(|(time, _)| *time) else {
            break;
        };
        let is_own = |sender| machine.part.nodes.contains(&evidence.networks.node_of(sender));
        let own = frames.next().filter(|(_, sender, _)| is_own(*sender));
        if let Some((time, sender, frame)) = own {
            while let due = sampler.next_due()
                && due <= merged.min(evidence.end())
            {
                sampler.read(due, MediumCounts::default(), recorder.tally());
            }
            recorder.record(merged, sender, &frame)?;
            // Each machine's warm-up and drain go by its own clock, as its flows do.
            let measured = machine.evidence.measured;
            let is_measured = measured.is_none_or(|stay| (stay.from..stay.until).contains(&time));
            if is_measured && Kind::of(&frame) != Kind::TRAFFIC {
                evidence.overhead_bytes += frame.len() as u64;
            }
        }
        *count += 1;
    }
    let last = sampler.next_due().min(evidence.end());
    sampler.read(last, MediumCounts::default(), recorder.tally());
    evidence.activity = sampler.finish();
    for (_, machine, count) in sources {
        evidence
            .activity
            .absorb_receptions(&machine.evidence.activity, |time| machine.merged(time));
        let folder = machine.folder.display();
        let sent = machine.evidence.tally.total().frames;
        if count != sent {
            evidence.warnings.push(format!(
                "the capture in {folder} has {count} of its {sent} frames, and the traffic figures lack the rest"
            ));
        }
    }
    recorder.finish()
}
