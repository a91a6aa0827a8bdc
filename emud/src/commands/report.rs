//! `emud report`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use emud_node::REGISTRY;
use emud_report::{FieldTest, files};

use crate::cli::Report;
use crate::folder::{Folder, missing, occupied};
use crate::status::{Error, Status};
use crate::{caller, terminal};

pub(crate) fn report(options: &Report) -> Result<Status, Error> {
    let paths: Vec<PathBuf> = options.paths.iter().map(|path| results_folder(path)).collect();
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

/// Makes one new results folder out of those of a field test's machines.
fn merge(paths: &[PathBuf], options: &Report) -> Result<Status, Error> {
    options.out.as_deref().map(Folder::check).transpose()?;
    let test = FieldTest::open(paths)?;
    let name = format!("{}-merged", test.name());
    let folder = Folder::claim(options.out.as_deref(), &name, &jiff::ZonedDateTime::now())?;
    if let Err(error) = test.merge(folder.path()) {
        folder.abandon();
        return Err(error.into());
    }
    folder.mark_latest();
    redo(folder.path(), folder.path(), options)
}

fn redo(path: &Path, out: &Path, options: &Report) -> Result<Status, Error> {
    if out.join(files::RUN).exists() && out.canonicalize().ok() != path.canonicalize().ok() {
        return Err(occupied(&out.join(files::RUN)).into());
    }
    let made =
        missing(out).into_iter().chain([files::SUMMARY, files::REPORT].map(|name| out.join(name)));
    let summary = emud_report::reduce(path, out, REGISTRY)?;
    made.for_each(|path| caller::hand_over(&path));
    terminal::present(&summary, out, options.verdict.json)?;
    Ok(Status::of(&summary, options.verdict.strict))
}

/// A scenario's folder stands for its latest run, and a run's file for its folder.
fn results_folder(path: &Path) -> PathBuf {
    match path.parent() {
        Some(folder) if path.is_file() && folder.join(files::RUN).exists() => {
            Path::new(".").join(folder)
        }
        _ if path.join("latest").is_dir() => path.join("latest"),
        _ => path.to_owned(),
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
