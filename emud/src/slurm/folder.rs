//! `slurm/`: the program, the tasks' scripts, what Slurm said to them, and where they have gone.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use emud_report::bench;
use emud_runner::status::Error;
use emud_runner::{caller, folder};
use emud_world::Fault;
use serde::{Deserialize, Serialize};

use super::clusters::Clusters;
use super::{FOLDER, Task};
use crate::build;

const PROGRAM: &str = "emud";
const RECORD: &str = "clusters.json";

#[derive(Serialize, Deserialize)]
struct Record {
    clusters: BTreeSet<Clusters>,
}

pub(super) struct TaskFolder {
    pub(super) path: PathBuf,
}

impl TaskFolder {
    /// That of the sweep or job in `parent`, which exists.
    pub(super) fn within(parent: &Path) -> Result<Self, Error> {
        Ok(Self { path: parent.canonicalize().map_err(Error::writing(parent))?.join(FOLDER) })
    }

    fn files(&self) -> impl Iterator<Item = PathBuf> + use<> {
        fs::read_dir(&self.path).into_iter().flatten().flatten().map(|file| file.path())
    }

    /// A user may well have a folder of this name.
    pub(super) fn is_own(&self) -> bool {
        self.files().next().is_none()
            || self.clusters().is_some()
            || self.files().any(|file| is_script(&file))
    }

    /// Whether the program is there, as it is for as long as tasks may need it.
    pub(super) fn has_program(&self) -> bool {
        self.path.join(PROGRAM).exists()
    }

    /// Those that may have its tasks, if it has a record of that.
    pub(super) fn clusters(&self) -> Option<BTreeSet<Clusters>> {
        bench::read_json(&self.path.join(RECORD)).ok().map(|record: Record| record.clusters)
    }

    pub(super) fn set_clusters(&self, clusters: BTreeSet<Clusters>) -> Result<(), Error> {
        fs::create_dir_all(&self.path).map_err(Error::writing(&self.path))?;
        Ok(bench::write_json(&self.path, RECORD, &Record { clusters })?)
    }

    /// Writes all that tasks need. No earlier one may be left in a queue.
    pub(super) fn prepare(&self, tasks: &[Task]) -> Result<(), Error> {
        let here = std::env::current_dir().map_err(Error::trying("find the working directory"))?;
        self.set_clusters(BTreeSet::new())?;
        let program = self.path.join(PROGRAM);
        // The nodes may not see the installed program, and that may be replaced while tasks wait.
        _ = fs::remove_file(&program);
        copy_program(&program).map_err(Error::writing(&program))?;
        for task in tasks {
            let path = self.path.join(format!("{}.sh", task.number));
            if is_script(&path) {
                _ = fs::remove_file(&path);
                _ = fs::remove_file(self.log(task.number));
            } else if let Some(taken) =
                [&path, &self.log(task.number)].iter().find(|it| it.exists())
            {
                return Err(not_own(taken).into());
            }
            // Its arguments have the values of `--set`.
            folder::write_private(&path, &script(&program, task, &here))
                .map_err(Error::writing(&path))?;
        }
        Ok(())
    }

    /// What Slurm and the shell have said to a task.
    pub(super) fn log(&self, number: usize) -> PathBuf {
        self.path.join(format!("{number}.log"))
    }

    /// Removes the copy of the program, once no task needs it.
    pub(super) fn tidy(&self) {
        _ = fs::remove_file(self.path.join(PROGRAM));
        if self.clusters().is_some() {
            _ = self.set_clusters(BTreeSet::new());
        }
        self.files().chain([self.path.clone()]).for_each(|path| caller::hand_over(&path));
    }
}

pub(super) fn not_own(path: &Path) -> Fault {
    let cause = format!("`{}` is not emud's, so it is never overwritten", path.display());
    Fault::new(cause).help("move it away, or choose another folder with `--out`")
}

fn copy_program(to: &Path) -> io::Result<()> {
    let mut copy = File::options().write(true).create_new(true).mode(0o777).open(to)?;
    io::copy(&mut File::open(build::OWN)?, &mut copy).map(drop)
}

fn is_script(path: &Path) -> bool {
    let has_own_form = |text: Vec<u8>| {
        text.starts_with(b"cd '") && String::from_utf8_lossy(&text).contains("/slurm/emud' '")
    };
    path.extension().is_some_and(|ending| ending == "sh") && fs::read(path).is_ok_and(has_own_form)
}

fn script(program: &Path, task: &Task, here: &Path) -> Vec<u8> {
    let mut script = [b"cd ", &*quote(here.as_os_str()), b" || exit\nexec"].concat();
    for word in [program.as_os_str()].into_iter().chain(task.arguments.iter().map(AsRef::as_ref)) {
        script.extend([b" ", &*quote(word)].concat());
    }
    script.extend(b" </dev/null >/dev/null");
    if let Some(log) = &task.log {
        script.extend([b" 2>>", &*quote(log.as_os_str())].concat());
    }
    script.push(b'\n');
    script
}

/// One word for the shell, whatever its bytes.
fn quote(word: &OsStr) -> Vec<u8> {
    let parts = Vec::from_iter(word.as_bytes().split(|byte| *byte == b'\''));
    [b"'", &*parts.join(&br"'\''"[..]), b"'"].concat()
}
