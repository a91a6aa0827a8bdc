//! `emud new`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use emud_core::Roster;
use emud_runner::protocols;
use emud_runner::status::{Error, Status};
use emud_scenario::suite::Suite;
use emud_scenario::sweep::Sweep;
use emud_world::Fault;

use crate::planning::BUILT_INS;
use crate::sweep::Checked;
use crate::{bench, terminal};

pub(crate) fn new(name: Option<&str>) -> Result<Status, Error> {
    match name {
        Some(name) => copy(name.trim_end_matches(".yaml"))?,
        None => list()?,
    }
    Ok(Status::Success)
}

/// Lists the scenarios, each with the first line of its opening comment.
fn list() -> Result<(), Error> {
    let width = BUILT_INS.scenarios().map(str::len).max().unwrap_or(0);
    for name in BUILT_INS.scenarios() {
        let text =
            String::from_utf8_lossy(BUILT_INS.get(&format!("{name}.yaml")).unwrap_or_default());
        let about =
            text.lines().next().and_then(|line| line.strip_prefix("# ")).unwrap_or_default();
        terminal::print(format_args!("{name:width$}  {about}"))?;
    }
    terminal::tell(
        "\n`emud new NAME` copies one into this folder, and `emud up`, `emud sweep`\nor `emud bench` runs it.",
    );
    Ok(())
}

fn copy(name: &str) -> Result<(), Error> {
    let scenario = format!("{name}.yaml");
    if BUILT_INS.get(&scenario).is_none() {
        let fault = Fault::new(format!("there is no built-in scenario `{name}`"));
        return Err(fault.suggest(name, BUILT_INS.scenarios()).into());
    }
    // Loading it is how to learn which files it names. One second of it names them all.
    let built_in = format!("builtin:{scenario}");
    let brief = emud_scenario::Override::new("emud new", "duration", "1s");
    let (command, used) = if Sweep::is_named(&built_in, BUILT_INS) {
        let checked = Checked::new(Sweep::load(&built_in, &[], None, BUILT_INS)?)?;
        ("sweep", checked.sweep.built_ins_read())
    } else if Suite::is_named(&built_in, BUILT_INS) {
        let suite = Suite::load(&built_in, &[brief], BUILT_INS)?;
        ("bench", bench::Checked::new(suite, &[], &[])?.suite.built_ins_read())
    } else {
        let scenario = emud_scenario::load(&built_in, &[brief], BUILT_INS)?;
        Roster::prepare(&scenario, protocols::known(), || Ok(Vec::new()))?;
        ("up", scenario.built_ins_read())
    };
    let mut files: Vec<(&Path, &[u8])> =
        used.iter().filter_map(|path| Some((&**path, BUILT_INS.get(path.to_str()?)?))).collect();
    files.retain(|(path, content)| !fs::read(path).is_ok_and(|present| present == *content));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let fault = Fault::new(format!("`{}` exists already, with other content", path.display()));
        return Err(fault.help("move it away, or work in another folder").into());
    }
    for (path, content) in files {
        let folder = path.parent().unwrap_or(Path::new(""));
        let made = emud_runner::folder::missing(path);
        let mut file = fs::create_dir_all(folder)
            .and_then(|()| File::create_new(path))
            .map_err(Error::writing(path))?;
        file.write_all(content)
            .inspect_err(|_| _ = fs::remove_file(path))
            .map_err(Error::writing(path))?;
        made.iter().for_each(|path| emud_runner::caller::hand_over(path));
        terminal::print(path.display())?;
    }
    terminal::tell(format_args!("\nRun it with `emud {command} {scenario}`."));
    Ok(())
}
