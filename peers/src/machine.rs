//! Where the figures come from.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::Path;
use std::process::Command;

use serde::Serialize;

use crate::Result;
use crate::bench::{Bench, read, time};

const PACKAGES: [&str; 3] = ["mininet", "vde2", "libns3-dev"];

#[derive(Serialize)]
pub(crate) struct Machine {
    kernel: String,
    cpu: String,
    cores: usize,
    /// In bytes.
    memory: u64,
    /// The load average of the minute before the first run.
    load: f64,
    /// emud's, and those of the other tools that Debian's packages have installed.
    versions: BTreeMap<&'static str, String>,
}

pub(crate) fn describe(bench: &Bench) -> Result<Machine> {
    let first_word = |text: &str| text.split_whitespace().next().unwrap_or_default().to_owned();
    let emud = time("emud", bench.emud().arg("--version"))?.stdout;
    let mut versions = BTreeMap::from([("emud", first_word(emud.trim_start_matches("emud")))]);
    versions.extend(PACKAGES.into_iter().filter_map(|name| Some((name, installed(name)?))));
    let kilobytes: u64 = first_word(&field("/proc/meminfo", "MemTotal")?).parse()?;
    Ok(Machine {
        kernel: time("uname", Command::new("uname").arg("-srm"))?.stdout.trim().into(),
        cpu: field("/proc/cpuinfo", "model name").unwrap_or_else(|_| "an unknown processor".into()),
        cores: std::thread::available_parallelism()?.get(),
        memory: kilobytes * 1024,
        load: first_word(&read(Path::new("/proc/loadavg"))?).parse()?,
        versions,
    })
}

fn field(file: &str, label: &str) -> Result<String> {
    let text = read(Path::new(file))?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(name, _)| name.trim() == label);
    Ok(found.ok_or_else(|| format!("{file} has no {label}"))?.1.trim().into())
}

fn installed(package: &str) -> Option<String> {
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${Version}", package]);
    Some(time("dpkg-query", &mut query).ok()?.stdout).filter(|version| !version.is_empty())
}

impl Display for Machine {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let Self { kernel, cpu, cores, memory, load, versions } = self;
        let versions = versions.iter().map(|(name, version)| format!("{name} {version}"));
        writeln!(out, "{kernel}, {cores} cores of {cpu}, {} MiB, load {load}", memory >> 20)?;
        write!(out, "{}", Vec::from_iter(versions).join(", "))
    }
}
