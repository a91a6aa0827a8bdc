//! Tells the files that emud has written from a user's files of the same name.
//!
//! It goes by their content, so it needs no list that could be lost, and holds for every release.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use emud_world::Fault;
use serde_json::Value;

use crate::bench::{
    BASELINE, BENCHER, COMPARISON, GITHUB_BIGGER, GITHUB_SMALLER, JUNIT, MARKDOWN, RECORD,
};
use crate::files;
use crate::sweep::{self, MEANS_TABLE, RUNS_TABLE};

/// Only a page or a table is longer, and those are told by their beginnings.
const MOST_READ: u64 = 16 << 20;

/// Whether there is a file at this path, and emud has written it.
pub fn is_own(path: &Path) -> bool {
    let mut bytes = Vec::new();
    // A pipe would never end.
    if !path.is_file()
        || File::open(path).and_then(|file| file.take(MOST_READ).read_to_end(&mut bytes)).is_err()
    {
        return false;
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    has_own_form(&name, &String::from_utf8_lossy(&bytes))
}

/// Where a file is to be written. That is the path itself, unless the user has made it a link to
/// one of emud's. Anything else that is there is a fault.
pub fn destination(path: &Path) -> Result<PathBuf, Fault> {
    match path.symlink_metadata() {
        Err(_) => Ok(path.into()),
        Ok(_) if !is_own(path) => {
            let path = path.display();
            let cause =
                format!("`{path}` is not a file that emud wrote, so it is never overwritten");
            Err(Fault::new(cause).help("move it away, or choose another folder"))
        }
        Ok(found) if found.is_symlink() => {
            path.canonicalize().map_err(|error| Fault::reading(&path.to_string_lossy(), &error))
        }
        Ok(_) => Ok(path.into()),
    }
}

/// Finds out before some long work that its files could not be written.
pub fn check(folder: &Path, names: &[&str]) -> Result<(), Fault> {
    names.iter().try_for_each(|name| destination(&folder.join(name)).map(drop))
}

/// Removes a file, if emud has written it.
pub fn remove(path: &Path) {
    if !path.is_symlink() && is_own(path) {
        _ = std::fs::remove_file(path);
    }
}

fn has_own_form(name: &str, text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    let json = || serde_json::from_str::<Value>(text).unwrap_or_default();
    match (name, name.rsplit('.').next().unwrap_or_default()) {
        (RUNS_TABLE, _) => first_line.contains("seed,status,counted,degraded_tries,folder"),
        (MEANS_TABLE, _) => first_line.contains("metric,unit,runs,mean,sd,ci95_low,ci95_high"),
        (files::LINKS, _) => first_line == crate::link_trace::HEADER,
        _ if crate::tables::header(name).is_some_and(|header| first_line == header) => true,
        (MARKDOWN, _) => text.contains("\n## Figures\n\n| Case | Backend | Metric |"),
        (JUNIT, _) => text.contains(" name=\"runs\" time=") && text.contains(" runs count"),
        (BENCHER, _) => json().as_object().is_some_and(|all| all.iter().all(is_benchmark)),
        (GITHUB_SMALLER | GITHUB_BIGGER, _) => json().as_array().is_some_and(|all| {
            all.iter().all(|it| it["extra"].as_str().is_some_and(|it| it.starts_with("runs: ")))
        }),
        (files::SUMMARY, _) => is_versioned(text, "scenario"),
        (files::RUN, _) => is_versioned(text, "name"),
        (sweep::RECORD, _) => is_versioned(text, "sweep"),
        (RECORD | BASELINE, _) => is_versioned(text, "suite"),
        (COMPARISON, _) => is_versioned(text, "verdict"),
        (_, "json") => is_versioned(text, ""),
        (_, "html") => text.split_once("</title>").is_some_and(|(head, _)| {
            head.starts_with("<!DOCTYPE html><html lang=\"en\">") && head.contains(" · emud ")
        }),
        (_, "svg") => text.contains("role=\"img\" stroke-linejoin=\"round\" font-family="),
        (_, "pdf") => text.contains("/Producer (emud)"),
        (_, "1") => {
            text.lines().any(|line| line.starts_with(".TH emud") && line.contains("\"emud "))
        }
        _ => false,
    }
}

/// Whether it begins with its format and then with `key`, as far as it goes: it may be damaged.
fn is_versioned(text: &str, key: &str) -> bool {
    let head = String::from_iter(text.chars().filter(|c| !c.is_whitespace()).take(64));
    let Some(number) = head.strip_prefix("{\"format\":") else { return false };
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let next = format!(",\"{key}");
    rest != number && (rest == "}" || rest.starts_with(&next) || next.starts_with(rest))
}

/// Its name is `SUITE/CASE`, and it has metrics that every run has.
fn is_benchmark((name, measures): (&String, &Value)) -> bool {
    let is_metric =
        |measure: &String| measure.starts_with("medium.") || measure.starts_with("run.");
    name.contains('/') && measures.as_object().is_some_and(|all| all.keys().any(is_metric))
}
