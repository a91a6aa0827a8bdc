//! `emud compare`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use emud_report::bench::{
    self, COMPARISON, Comparison, Finding, Judgement, Outcome, PUBLISHED, Record,
};
use emud_report::{files, sweep};
use emud_runner::status::{Error, Status};
use emud_runner::{caller, folder};
use emud_world::{Fault, printable};

use crate::cli::bench::Compare;
use crate::terminal;

/// Of the findings that do not fail the gate. `--all` lists the rest.
const FINDINGS_SHOWN: usize = 25;

pub(crate) fn compare(options: &Compare) -> Result<Status, Error> {
    let old = bench::gather(&options.old)?;
    let new = bench::gather(&options.new)?;
    for threshold in &options.gate.threshold {
        let cases = old.cases.iter().chain(&new.cases).filter(|case| threshold.covers(&case.name));
        let known =
            Vec::from_iter(cases.flat_map(|it| it.metrics.keys().map(|name| (&it.name, name))));
        if !known.iter().any(|(case, metric)| threshold.matches(case, metric)) {
            let names = BTreeSet::from_iter(known.iter().map(|(_, metric)| metric.as_str()));
            return Err(crate::bench::unmatched(threshold, names.into_iter())
                .in_file("--threshold")
                .into());
        }
    }
    let comparison = Comparison::of(&old, &new, &options.gate.threshold, options.force);
    if let Some(mismatch) = comparison.mismatch.as_ref().filter(|_| !options.force) {
        let fault = Fault::new(format!("these are results of different things: {mismatch}"));
        return Err(fault.help("`--force` compares them all the same").into());
    }
    if let Some(out) = &options.out {
        publish(&new, &comparison, out)?;
    }
    for (record, side) in [(&old, "old"), (&new, "new")] {
        for case in &record.cases {
            for words in case.warnings_in_words() {
                terminal::tell(printable(&format!("{}, {side}: {words}", case.name)));
            }
        }
    }
    match options.gate.json {
        true => terminal::print(terminal::escape_controls(&comparison.to_json()))?,
        false => present(&comparison, options.all)?,
    }
    Ok(status(&comparison, options.gate.strict))
}

/// It replaces an earlier comparison, and nothing else.
fn publish(new: &Record, comparison: &Comparison, out: &Path) -> Result<(), Error> {
    let own = PUBLISHED.into_iter().filter(|_| !out.join(COMPARISON).exists());
    let names = [files::RUN, sweep::RECORD, bench::RECORD].into_iter().chain(own);
    if let Some(taken) = names.map(|name| out.join(name)).find(|path| path.exists()) {
        return Err(folder::occupied(&taken).into());
    }
    let made = folder::missing(out);
    fs::create_dir_all(out).map_err(Error::writing(out))?;
    bench::publish(new, Some(comparison), out)?;
    made.into_iter()
        .chain(PUBLISHED.map(|name| out.join(name)))
        .for_each(|it| caller::hand_over(&it));
    Ok(())
}

pub(super) fn status(comparison: &Comparison, strict: bool) -> Status {
    match comparison.verdict {
        Outcome::Regression => Status::Failed,
        Outcome::Inconclusive if strict => Status::Degraded,
        Outcome::Inconclusive | Outcome::Pass => Status::Success,
    }
}

pub(super) fn present(comparison: &Comparison, all: bool) -> Result<(), Error> {
    let Comparison { old, new, failures, doubts, findings, .. } = comparison;
    let print = |line: String| terminal::print(printable(&line));
    print(format!("Old: {old}"))?;
    print(format!("New: {new}"))?;
    failures.iter().chain(doubts).try_for_each(|line| print(format!("  ! {line}")))?;
    let failing = findings.iter().filter(|finding| finding.judgement.fails()).count();
    let notable = comparison.notable().count();
    let shown = if all { findings.len() } else { notable.min(failing + FINDINGS_SHOWN) };
    if shown > 0 {
        terminal::print("")?;
        let rows: Vec<_> = match all {
            true => findings.iter().flat_map(Finding::with_others).collect(),
            false => findings[..shown].iter().collect(),
        };
        terminal::table(Finding::HEADS, rows.iter().map(|it| it.cells().into()))?;
    }
    if notable > shown {
        print(format!("… and {} more, which `emud compare --all` lists", notable - shown))?;
    }
    terminal::print(format_args!("\n{}.", comparison.tally()))?;
    comparison.method().map(print).transpose()?;
    let is_noise = |it: &Finding| it.judgement == Judgement::Inconclusive && it.note.is_none();
    if findings.iter().any(is_noise) {
        let remedy = if comparison.interleaved { "" } else { ", or `emud bench --against`," };
        print(format!("More repeats{remedy} would narrow them."))?;
    }
    print(format!("Verdict: {}", comparison.verdict.name()))
}
