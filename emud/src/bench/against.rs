//! What `--against` names: another build of emud, or other versions of the user's programs.

mod change;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use emud_report::bench::Build;
use emud_runner::{Plan, Purpose};
use emud_scenario::Override;
use emud_world::Fault;

use self::change::Change;
use crate::build;
use crate::planning::{self, BUILT_INS};

const FLAG: &str = "--against";

/// The other side of a job.
pub(super) enum Against {
    Build(PathBuf, Build),
    /// A plan for each case.
    Programs(Vec<Plan>),
}

impl Against {
    /// There is none without any `values`.
    pub(super) fn read(values: &[OsString], plans: &[Plan]) -> Result<Option<Self>, Fault> {
        if values.is_empty() {
            return Ok(None);
        }
        let mut scenarios = Vec::from_iter(plans.iter().map(|plan| plan.scenario.resolved()));
        let mut settings = Vec::new();
        for value in values {
            let path = Path::new(value);
            let pair =
                value.to_str().and_then(|text| text.split_once('=')).filter(|_| !path.exists());
            let change = match pair {
                Some((own, other)) => Change::program(Path::new(own), Path::new(other)),
                None if path.is_dir() => Change::checkout(path),
                None => Change::program(path, &find(path)),
            };
            let change =
                change.map_err(|error| fault(path, format!("cannot be found: {error}")))?;
            if change.apply(&mut scenarios).map_err(|fault| fault.in_file(FLAG))? {
                continue;
            }
            match (pair, values) {
                (Some((key, value)), _) => settings.push(Override::new(FLAG, key, value)),
                _ if path.is_dir() => return Err(unused_folder(path)),
                (None, [_]) => return identify(find(path)).map(Some),
                (None, _) => return Err(unused_file(path, "is no program that a command names")),
            }
        }
        let load = |(scenario, plan): (&serde_json::Value, &Plan)| {
            let name = &plan.scenario.name;
            let loaded =
                emud_scenario::load_text_with(name, &format!("{scenario:#}"), &settings, BUILT_INS);
            planning::of_job(loaded?, Purpose::Check)
        };
        let others = scenarios.iter().zip(plans).map(load).collect::<Result<_, _>>();
        // Where a fault is in the text that was made here would tell the user nothing.
        let blame = |fault: Fault| fault.unplaced().in_file(FLAG);
        Ok(Some(Self::Programs(others.map_err(blame)?)))
    }
}

fn fault(path: &Path, why: impl std::fmt::Display) -> Fault {
    Fault::new(format!("`{}` {why}", path.display())).in_file(FLAG)
}

fn unused_folder(path: &Path) -> Fault {
    fault(path, "would stand for the working directory, and no command or image is in that")
        .help("run this from the top of your checkout")
}

fn unused_file(path: &Path, why: &str) -> Fault {
    fault(path, why)
        .help("if your program has another name there, write `--against ./NAME=OTHER_FILE`")
}

/// Asks another program what it is, which also shows that it runs.
fn identify(program: PathBuf) -> Result<Against, Fault> {
    let output = Command::new(&program).arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(|error| fault(&program, format!("cannot be run: {error}")))?;
    let said = String::from_utf8_lossy(&output.stdout);
    let unknown =
        || unused_file(&program, "is not a build of emud, nor a program that a command names");
    let version = said.strip_prefix("emud ").ok_or_else(unknown)?.trim().into();
    let digest = build::digest(&program).unwrap_or_default();
    Ok(Against::Build(program, Build { version, digest }))
}

/// A file's full path; or, for a bare name that is no file here, that of the command.
fn find(program: &Path) -> PathBuf {
    let folders = std::env::var_os("PATH").filter(|_| program.components().count() == 1);
    let on_path = folders.iter().flat_map(std::env::split_paths).map(|folder| folder.join(program));
    let found = [program.to_owned()].into_iter().chain(on_path).find(|path| path.is_file());
    found.and_then(|path| std::path::absolute(path).ok()).unwrap_or_else(|| program.into())
}
