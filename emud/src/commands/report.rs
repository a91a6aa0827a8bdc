//! `emud report`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use emud_report::external::{self, ExternalResults};
use emud_report::{FieldTest, authorship, files};
use emud_runner::folder::{Folder, LATEST, mark_latest, missing, occupied, stamp, usual_parent};
use emud_runner::status::{Error, Status};
use emud_runner::{caller, rescoring};
use emud_world::{Fault, Source};

use crate::cli::Report;
use crate::planning::BUILT_INS;
use crate::terminal;

pub(crate) fn report(options: &Report) -> Result<Status, Error> {
    let mut paths = Vec::new();
    let mut external_files = Vec::new();
    for path in options.paths.iter().map(|path| results_folder(path)) {
        match external_files_at(&path)? {
            found if found.is_empty() => paths.push(path),
            found => external_files.extend(found),
        }
    }
    match (external_files.first(), paths.first()) {
        (Some(_), None) => return of_external_files(&external_files, options),
        (Some(one), Some(other)) => {
            let cause = format!(
                "`{}` is no capture or histogram log, so it cannot go with `{}`",
                other.display(),
                one.name
            );
            return Err(Fault::new(cause).help("report on results folders by themselves").into());
        }
        (None, _) => {}
    }
    // A folder that cannot be read may well be a part too, and the merge says what is wrong with it.
    if paths.len() > 1 && paths.iter().any(|path| FieldTest::is_part(path)) {
        return merge(&paths, options);
    }
    let mut worst = Status::Success;
    let mut taken = BTreeSet::new();
    for path in &paths {
        let out = match (&options.out, paths.len()) {
            (None, _) => path.clone(),
            (Some(out), 1) => out.clone(),
            (Some(out), _) => out.join(distinct_name(path, &mut taken)),
        };
        // One damaged folder does not keep the others from being done.
        let status = redo(path, &out, options).unwrap_or_else(|error| {
            terminal::tell(format_args!("error: {error}"));
            error.status()
        });
        worst = worst.max(status);
    }
    Ok(worst)
}

/// A file that is in no results folder, or the captures and histogram logs of some other folder.
fn external_files_at(path: &Path) -> Result<Vec<Source>, Fault> {
    let is_results =
        [files::RUN, files::EVIDENCE, files::ANSWERS].iter().any(|name| path.join(name).exists());
    if is_results || (!path.exists() && path.extension().is_none()) {
        return Ok(Vec::new());
    }
    let mut found = Source::all_at(path)?;
    // Folders further down are other runs, which should not be added up unasked.
    found.retain(|source| {
        !path.is_dir()
            || (Path::new(&source.name).parent() == Some(path) && external::is_known(source))
    });
    Ok(found)
}

/// Makes one report of them all.
fn of_external_files(sources: &[Source], options: &Report) -> Result<Status, Error> {
    let first = Path::new(&sources[0].name).file_name().unwrap_or_default().to_string_lossy();
    let name = if sources.len() == 1 {
        first.to_string()
    } else {
        format!("{first} and {} more", sources.len() - 1)
    };
    if let Some(run) =
        options.out.as_ref().map(|out| out.join(files::RUN)).filter(|run| run.exists())
    {
        return Err(occupied(&run).into());
    }
    let findings = ExternalResults::read(&name, sources, options.unit.0)?;
    let usual = || usual_parent(&first).join(stamp(&jiff::ZonedDateTime::now()));
    let out = options.out.clone().unwrap_or_else(usual);
    let made = made_in(&out);
    let summary = findings.write(&out, emud_runner::protocols::known())?;
    made.iter().for_each(|path| caller::hand_over(path));
    if options.out.is_none() {
        mark_latest(&out);
    }
    terminal::present(&summary, &out, options.verdict.json)?;
    Ok(Status::of(&summary, options.verdict.strict))
}

/// What writing a report will make.
fn made_in(out: &Path) -> Vec<PathBuf> {
    let tables = files::TABLES.into_iter().chain([files::LINKS]).map(|name| out.join(name));
    let mut made = missing(out);
    made.extend([files::SUMMARY, files::REPORT].map(|name| out.join(name)));
    made.extend(tables.filter(|table| authorship::destination(table).is_ok()));
    made
}

/// Makes one new results folder out of those of a field test's machines.
fn merge(paths: &[PathBuf], options: &Report) -> Result<Status, Error> {
    options.out.as_deref().map(Folder::check).transpose()?;
    let test = FieldTest::open(paths)?;
    let name = format!("{}-merged", test.name());
    let folder = Folder::claim(options.out.as_deref(), &name, &jiff::ZonedDateTime::now())?;
    if let Err(error) = test.merge(folder.path()) {
        folder.discard();
        return Err(error.into());
    }
    folder.mark_latest();
    redo(folder.path(), folder.path(), options)
}

fn redo(path: &Path, out: &Path, options: &Report) -> Result<Status, Error> {
    if out.join(files::RUN).exists() && out.canonicalize().ok() != path.canonicalize().ok() {
        return Err(occupied(&out.join(files::RUN)).into());
    }
    let made = made_in(out);
    let summary =
        emud_report::reduce_amended(path, out, emud_runner::protocols::known(), |evidence| {
            rescoring::rescore_cut_short(path, evidence, BUILT_INS);
        })?;
    made.iter().for_each(|path| caller::hand_over(path));
    terminal::present(&summary, out, options.verdict.json)?;
    Ok(Status::of(&summary, options.verdict.strict))
}

/// A scenario's folder stands for its latest run, and a run's file for its folder.
fn results_folder(path: &Path) -> PathBuf {
    match path.parent() {
        Some(folder) if path.is_file() && stands_for(path, folder) => Path::new(".").join(folder),
        _ if !path.join(files::RUN).exists() && path.join(LATEST).is_dir() => path.join(LATEST),
        _ => path.to_owned(),
    }
}

/// A capture or a histogram log does only if it is the run's own, and the run has left all the rest.
fn stands_for(file: &Path, folder: &Path) -> bool {
    if !folder.join(files::RUN).exists() {
        false
    } else if file.ends_with(files::CAPTURE) || file.ends_with(files::LATENCY) {
        emud_report::is_complete(folder)
    } else {
        !Source::at(file).is_ok_and(|source| external::is_known(&source))
    }
}

/// The folder's own name, numbered if an earlier folder had the same.
fn distinct_name(path: &Path, taken: &mut BTreeSet<PathBuf>) -> PathBuf {
    let real = path.canonicalize().unwrap_or_default();
    let name = real.file_name().unwrap_or("run".as_ref()).to_string_lossy();
    let mut spellings =
        [name.to_string()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    spellings.find(|spelling| taken.insert(spelling.into())).unwrap_or_default().into()
}
