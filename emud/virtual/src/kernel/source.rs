//! Gets the source of Linux onto the disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use emud_host::HostError;
use emud_runner::status::Error;
use emud_world::{Fault, printable};

use super::recipe::SERIES;
use super::steps::Steps;

/// A third of the source by size, and no part of any kernel's configuration.
const UNNEEDED: [&str; 2] = ["*/drivers/gpu/drm/amd/include", "*/arch/*/boot/dts"];

/// Fetches Debian's tarball into a folder. Returns it, and words for where it comes from.
pub(super) fn fetch(steps: &Steps<'_>, folder: &Path) -> Result<(PathBuf, String), Error> {
    let package = format!("linux-source-{SERIES}");
    let remedy = format!(
        "on Debian 12 or 13, run `sudo apt-get update` and try again; elsewhere, download a \
         linux-{SERIES}.N.tar.xz from kernel.org and name it with `--source`"
    );
    // apt checks the package against the archive's signature.
    let mut download = Command::new("apt-get");
    download.args(["download", "-qq", &package]).current_dir(folder);
    steps.run(&format!("fetch Debian's {package}"), &mut download).map_err(
        |error| match error {
            Error::Host(HostError { cause, .. }) => HostError::new(cause, remedy).into(),
            other => other,
        },
    )?;
    let deb =
        only_entry(folder).ok_or_else(|| Error::Broke(format!("apt fetched no {package}")))?;
    steps.run("open that package", Command::new("dpkg-deb").arg("-x").arg(&deb).arg(folder))?;
    let origin = format!("Debian's package {}", deb.file_name().unwrap_or_default().display());
    Ok((folder.join(format!("usr/src/{package}.tar.xz")), origin))
}

/// Unpacks a tarball into a folder, and returns the top of the source.
pub(super) fn unpack(steps: &Steps<'_>, tarball: &Path, folder: &Path) -> Result<PathBuf, Error> {
    let unfit = |cause: String| {
        let help = format!(
            "name a linux-{SERIES}.N.tar.xz from kernel.org, or Debian's linux-source-{SERIES}.tar.xz"
        );
        Error::from(Fault::new(cause).in_file(printable(&tarball.to_string_lossy())).help(help))
    };
    let mut tar = Command::new("tar");
    tar.args(["--extract", "--no-same-owner", "--force-local", "--file"]).arg(tarball);
    tar.arg("--directory").arg(folder).args(UNNEEDED.map(|path| format!("--exclude={path}")));
    let unpacked = steps.run("unpack the source", &mut tar);
    let top = only_entry(folder);
    match unpacked {
        // If tar got anywhere, the disk may be at fault.
        Err(Error::Host(error)) if top.is_none() => {
            let said =
                error.cause.lines().nth(1).unwrap_or_default().trim_start_matches([' ', '|']);
            return Err(unfit(format!("cannot unpack the source: {said}")));
        }
        other => other?,
    }
    let makefile = top.as_ref().and_then(|top| fs::read_to_string(top.join("Makefile")).ok());
    match (top, makefile.as_deref().and_then(series)) {
        (Some(top), Some(found)) if found == SERIES => Ok(top),
        (_, Some(found)) => {
            Err(unfit(format!("this is Linux {found}, and emud's additions are for {SERIES}")))
        }
        (_, None) => Err(unfit("this is not the source of Linux".into())),
    }
}

fn only_entry(folder: &Path) -> Option<PathBuf> {
    let mut entries = fs::read_dir(folder).ok()?.flatten();
    let first = entries.next()?;
    entries.next().is_none().then(|| first.path())
}

fn series(makefile: &str) -> Option<String> {
    let value = |name| makefile.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    Some(format!("{}.{}", value("VERSION =")?, value("PATCHLEVEL =")?))
}
