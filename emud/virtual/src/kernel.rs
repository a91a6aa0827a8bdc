//! The guest's kernel: where it is kept, and how it is built.

mod build;
mod recipe;
mod source;
mod steps;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use emud_host::HostError;
use emud_runner::status::Error;
use emud_world::printable;

pub use self::build::Build;

/// A kernel's file, in a folder that also holds its licence and says what it was made from.
const FILE: &str = "linux";
const VARIABLE: &str = "EMUD_KERNEL";
/// Where a package puts that folder, from the one above this executable's.
const PACKAGED: &str = "lib/emud";

/// One that this emud can use.
pub struct Kernel {
    /// Its file.
    pub path: PathBuf,
    /// Such as `6.12.40-emud2`.
    pub release: String,
}

impl Kernel {
    /// The one that `EMUD_KERNEL` names, or else the cache's, or else a package's.
    pub fn find() -> Result<Self, HostError> {
        check_machine(std::env::consts::ARCH)?;
        if let Some(named) = std::env::var_os(VARIABLE).filter(|named| !named.is_empty()) {
            let remedy = "correct it, or unset it to use the kernel of `emud kernel build`";
            return Self::open(Path::new(&named))
                .map_err(|error| HostError::new(error.cause, remedy).about(VARIABLE));
        }
        let executable = std::env::current_exe().ok();
        let packaged = executable.and_then(|own| Some(own.parent()?.parent()?.join(PACKAGED)));
        let folders = cache().ok().into_iter().chain(packaged);
        match folders.map(|all| all.join(recipe::name())).find(|own| own.join(FILE).exists()) {
            Some(folder) => Self::open(&folder),
            None => Err(HostError::new(
                "the virtual backend needs a kernel of its own, which is not built yet",
                "run `emud kernel build`, which takes a few minutes, once",
            )),
        }
    }

    /// Takes a kernel's file, or its folder.
    fn open(path: &Path) -> Result<Self, HostError> {
        let file = if path.is_dir() { path.join(FILE) } else { path.into() };
        let unfit = |why: String| {
            let cause = format!("`{}` {why}", printable(&file.to_string_lossy()));
            HostError::new(cause, "`emud kernel build --force` makes one")
        };
        let unrunnable = |error| unfit(format!("cannot be run: {error}"));
        let path = std::path::absolute(&file).map_err(unrunnable)?;
        let asked = Command::new(&path).arg("--version").stdin(Stdio::null()).output();
        let release = String::from_utf8_lossy(&asked.map_err(unrunnable)?.stdout).trim().to_owned();
        if !release.trim_end_matches('+').ends_with(recipe::release_ending()) {
            return Err(unfit("is not a kernel with the additions that this emud needs".into()));
        }
        Ok(Self { path, release })
    }
}

fn check_machine(architecture: &str) -> Result<(), HostError> {
    if architecture == "x86_64" {
        return Ok(());
    }
    Err(HostError::new(
        format!(
            "the virtual backend needs an x86-64 host, since User-mode Linux does not run on {architecture}"
        ),
        "use `--backend auto`, or `--backend sim` for a scenario without programs",
    ))
}

/// The folder of the user's kernels.
fn cache() -> Result<PathBuf, Error> {
    Ok(emud_image::Cache::location()?.join("kernels"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_x86_64_host_is_taken() {
        assert!(check_machine("x86_64").is_ok());
        let refusal = check_machine("aarch64").unwrap_err().cause;
        assert!(refusal.contains("x86-64") && refusal.ends_with("aarch64"), "{refusal}");
    }
}
