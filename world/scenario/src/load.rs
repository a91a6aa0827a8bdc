//! Finds a scenario, and lays it over what it extends and under the command line.

use std::sync::Arc;

use emud_world::{Fault, Period, Time};

use crate::document::VERSION;
use crate::files::{Files, Location};
use crate::tree::{self, Source};
use crate::{BuiltIns, Override, Place, Scenario, Setting, unused};

/// The `format` of the `run.json` files that can be run again.
const RUN_RECORD_FORMAT: &str = "1";

/// Loads a path; failing that, a file in `topologies/`; failing that, a built-in scenario.
pub fn load(name: &str, overrides: &[Override], built_ins: BuiltIns) -> Result<Scenario, Fault> {
    let files = Arc::new(Files::new(built_ins));
    let location = find_from_here(name, &files)?;
    let (tree, recorded_name) = read(&location, &files, &mut Vec::new())?;
    finish(recorded_name.unwrap_or_else(|| location.stem()), tree, overrides, &files)
}

/// Loads a scenario from text. Its paths start from the working directory.
pub fn load_text(name: &str, text: &str, overrides: &[Override]) -> Result<Scenario, Fault> {
    load_text_with(name, text, overrides, BuiltIns::default())
}

/// The same for one that may extend built-in scenarios.
pub fn load_text_with(
    name: &str,
    text: &str,
    overrides: &[Override],
    built_ins: BuiltIns,
) -> Result<Scenario, Fault> {
    let files = Arc::new(Files::new(built_ins));
    let location = Location::working_directory().join(&format!("{name}.yaml"));
    let tree =
        inherit(as_scenario(parse(text.into(), &location, &files)?)?, &location, &mut Vec::new())?;
    finish(name.into(), tree, overrides, &files)
}

/// Reads YAML that is no scenario, with the same anchors, merges and limits.
pub fn read_yaml(text: &str) -> Result<serde_json::Value, Fault> {
    let files = Arc::new(Files::new(BuiltIns::default()));
    Ok(parse(text.into(), &Location::working_directory().join("text"), &files)?.to_json())
}

fn finish(
    name: String,
    mut tree: Setting,
    overrides: &[Override],
    files: &Arc<Files>,
) -> Result<Scenario, Fault> {
    for change in overrides {
        change.apply(&mut tree, files)?;
    }
    check_version(&tree)?;
    Scenario::check(name, tree)
}

pub(crate) fn find_from_here(name: &str, files: &Files) -> Result<Location, Fault> {
    let here = Location::working_directory();
    find(name, &[here.join("topologies"), here], None, files)
}

/// Looks in `folders` from last to first, then among the built-ins, taking `except` only if
/// there is no other.
fn find(
    name: &str,
    folders: &[Location],
    except: Option<&Location>,
    files: &Files,
) -> Result<Location, Fault> {
    let built_in = Location::BuiltIn(Default::default());
    let spellings = [name.to_owned(), format!("{name}.yaml"), format!("{name}.yml")];
    let candidates = (folders.iter().rev().chain([&built_in]))
        .flat_map(|folder| spellings.iter().map(|spelling| folder.join(spelling)));
    let except = except.map(Location::absolute);
    let found: Vec<_> = candidates.filter(|path| files.exists(path)).collect();
    let other = found.iter().find(|path| Some(path.absolute()) != except);
    other.or(found.first()).cloned().ok_or_else(|| {
        let fault = Fault::new(format!("there is no file or built-in scenario `{name}`"));
        let on_disk = folders.iter().flat_map(|folder| std::fs::read_dir(folder.absolute().path()));
        let on_disk: Vec<_> = on_disk.flatten().flatten().map(|entry| entry.file_name()).collect();
        let on_disk = on_disk.iter().filter_map(|name| name.to_str()?.strip_suffix(".yaml"));
        let mut known: Vec<&str> = files.built_ins.scenarios().collect();
        known.extend(on_disk);
        known.sort_unstable();
        known.dedup();
        fault.suggest(name.trim_end_matches(".yaml"), known)
    })
}

/// Reads a scenario. If the file is the record of a run, that has a name too.
pub(crate) fn read(
    location: &Location,
    files: &Arc<Files>,
    chain: &mut Vec<Location>,
) -> Result<(Setting, Option<String>), Fault> {
    let tree = as_scenario(read_tree(location, files)?)?;
    match (tree.get("format"), tree.get("scenario")) {
        (Some(format), Some(_)) if format.text() != Some(RUN_RECORD_FORMAT) => {
            Err(format.fault("this record of a run comes from a newer emud"))
        }
        (Some(_), Some(recorded)) if recorded.entries().is_some() => {
            for input in tree.get("inputs").and_then(Setting::items).unwrap_or_default() {
                if let [Some(path), Some(digest)] =
                    ["path", "sha256"].map(|key| input.get(key)?.text())
                {
                    files.expect_digest(path, digest);
                }
            }
            let ended = tree.get("ended").map(Setting::decode::<Period>).transpose()?;
            unused::note_record(recorded, ended.map(|period| Time::ZERO + period.0));
            let mut recorded = recorded.clone();
            recorded.migrate();
            Ok((recorded, tree.get("name").and_then(Setting::text).map(String::from)))
        }
        _ => Ok((inherit(tree, location, chain)?, None)),
    }
}

pub(crate) fn read_tree(location: &Location, files: &Arc<Files>) -> Result<Setting, Fault> {
    parse(files.read(location)?.text()?, location, files)
}

/// The file that `name` finds, if there is one and it is YAML.
pub(crate) fn peek(name: &str, built_ins: BuiltIns) -> Option<Setting> {
    let files = Arc::new(Files::new(built_ins));
    find_from_here(name, &files).and_then(|found| read_tree(&found, &files)).ok()
}

fn parse(text: String, location: &Location, files: &Arc<Files>) -> Result<Setting, Fault> {
    let name = location.to_string();
    let folder = location.folder();
    tree::parse(&Arc::new(Source { name, text, folder, files: files.clone() }))
}

/// The record of a run has a `scenario` too, but that is a map.
pub(crate) fn is_sweep(tree: &Setting) -> bool {
    tree.get("nodes").is_none() && tree.get("scenario").is_some_and(|named| named.text().is_some())
}

pub(crate) fn is_suite(tree: &Setting) -> bool {
    tree.get("nodes").is_none() && tree.get("scenarios").is_some()
}

fn as_scenario(tree: Setting) -> Result<Setting, Fault> {
    if is_suite(&tree) {
        return Err(tree.fault("this is a suite, not a scenario").help("run it with `emud bench`"));
    }
    if is_sweep(&tree) {
        return Err(tree.fault("this is a sweep, not a scenario").help("run it with `emud sweep`"));
    }
    if tree.entries().is_none() {
        let source = tree.place().source.clone();
        let fault = Place { source, line: 1, column: 1 }.fault("a scenario needs a `nodes:` key");
        return Err(fault.help("`emud new hello` writes a small one to start from"));
    }
    Ok(tree)
}

/// Merges one file's tree over its ancestors. `chain` holds the files that extend it.
fn inherit(
    mut tree: Setting,
    location: &Location,
    chain: &mut Vec<Location>,
) -> Result<Setting, Fault> {
    check_version(&tree)?;
    let Some(parent) = tree.take("extends").filter(|parent| !parent.is_null()) else {
        return Ok(tree);
    };
    let (mut merged, _) = read_named(&parent, location, chain)?;
    unused::note(&merged);
    merged.move_to(tree.place().clone());
    merged.merge(tree);
    Ok(merged)
}

/// Reads the scenario that the file at `location` names in `parent`, and returns its name too.
pub(crate) fn read_named(
    parent: &Setting,
    location: &Location,
    chain: &mut Vec<Location>,
) -> Result<(Setting, String), Fault> {
    let source = &parent.place().source;
    let files = &source.files;
    let here = Location::working_directory();
    let folders = match location {
        Location::Disk(_) => vec![here.join("topologies"), source.folder.clone()],
        Location::BuiltIn(_) => vec![source.folder.clone()],
    };
    let located = |fault| parent.place().locate(fault);
    let found =
        find(&parent.decode::<String>()?, &folders, Some(location), files).map_err(located)?;
    chain.push(location.absolute());
    if chain.contains(&found.absolute()) {
        return Err(parent.fault(format!("`{found}` ends up extending itself")));
    }
    let (tree, recorded_name) = read(&found, files, chain).map_err(located)?;
    Ok((tree, recorded_name.unwrap_or_else(|| found.stem())))
}

/// Comes before all other checks, since a newer file's keys would be blamed instead.
pub(crate) fn check_version(tree: &Setting) -> Result<(), Fault> {
    let Some(written) = tree.get("version") else { return Ok(()) };
    match written.decode()? {
        None | Some(VERSION) => Ok(()),
        Some(other) => Err(written
            .fault(format!("this emud reads version {VERSION} scenarios, not version {other}"))),
    }
}
