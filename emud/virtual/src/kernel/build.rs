//! `emud kernel build`: from Linux's source to a folder with the kernel in it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use emud_host::{HostError, Interrupts};
use emud_runner::program;
use emud_runner::progress::Progress;
use emud_runner::status::Error;
use emud_world::{Fault, Input, printable};

use super::steps::Steps;
use super::{FILE, Kernel, recipe, source};

/// Each program that the build needs, and the Debian package that has it.
const TOOLS: [(&str, &str); 8] = [
    ("bc", "bc"),
    ("bison", "bison"),
    ("flex", "flex"),
    ("gcc", "build-essential"),
    ("make", "make"),
    ("patch", "patch"),
    ("perl", "perl"),
    ("xz", "xz-utils"),
];
/// These go into `uname`, which programs may print.
const IDENTITY: [(&str, &str); 5] = [
    ("KBUILD_BUILD_HOST", "emud"),
    ("KBUILD_BUILD_TIMESTAMP", "1970-01-01"),
    ("KBUILD_BUILD_USER", "emud"),
    ("KBUILD_BUILD_VERSION", "1"),
    ("LOCALVERSION", ""),
];

/// A kernel that is yet to be built.
pub struct Build<'a> {
    /// A tarball of Linux. Without one, Debian's is fetched.
    pub source: Option<&'a Path>,
    /// A file of further options.
    pub config: Option<&'a Path>,
    /// A new folder for it, in place of the cache.
    pub out: Option<&'a Path>,
    /// Whether one that is in the cache is to be replaced.
    pub replaces: bool,
    /// For telling the user.
    pub progress: &'a Progress,
    /// These end it, and leave nothing.
    pub interrupts: &'a Interrupts,
}

/// A folder that is removed when this is dropped, or else by the next build.
struct Workspace(PathBuf);

impl Drop for Workspace {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.0);
    }
}

impl Build<'_> {
    /// Builds it, unless the cache has it. Of two builds at once, the second waits.
    pub fn run(&self) -> Result<Kernel, Error> {
        super::check_machine(std::env::consts::ARCH)?;
        let more = self.check()?;
        if let Some(out) = self.out {
            // Only to see that it can be made.
            fs::create_dir_all(out)
                .and_then(|()| fs::remove_dir(out))
                .map_err(Error::writing(out))?;
        }
        let cache = super::cache()?;
        let steps = Steps { progress: self.progress, interrupts: self.interrupts };
        let _alone = steps.lock(&cache)?;
        let folder = self.out.map_or_else(|| cache.join(recipe::name()), Path::to_owned);
        if self.out.is_none()
            && !self.replaces
            && let Ok(kernel) = Kernel::open(&folder)
        {
            self.progress.tell(format_args!("Linux {} is built already", kernel.release));
            return Ok(kernel);
        }
        check_tools()?;
        let workspace = Workspace(cache.join("build"));
        _ = fs::remove_dir_all(&workspace.0);
        let [fetched, unpacked] = ["fetched", "unpacked"].map(|name| workspace.0.join(name));
        for folder in [&fetched, &unpacked] {
            fs::create_dir_all(folder).map_err(Error::writing(folder))?;
        }
        let (tarball, origin) = match self.source {
            Some(named) => {
                (named.into(), named.file_name().unwrap_or_default().display().to_string())
            }
            None => source::fetch(&steps, &fetched)?,
        };
        let top = source::unpack(&steps, &tarball, &unpacked)?;
        self.configure(&steps, &top, &more)?;
        let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get());
        steps.run("compile the kernel", make(&top).arg(format!("-j{cores}")).arg("linux"))?;
        install(&top, &folder, &origin, &more).map_err(Error::writing(&folder))?;
        let kernel = Kernel::open(&folder)?;
        self.progress.tell(format_args!("built Linux {}", kernel.release));
        Ok(kernel)
    }

    /// Finds the faults in what the user has named, and returns the further options.
    fn check(&self) -> Result<String, Fault> {
        let unreadable = |path: &Path, error| Fault::reading(&path.to_string_lossy(), &error);
        if let Some(source) = self.source {
            File::open(source).map_err(|error| unreadable(source, error))?;
        }
        if let Some(out) = self.out.filter(|out| out.symlink_metadata().is_ok()) {
            let fault = Fault::new(format!("`{}` exists", out.display())).in_file("--out");
            return Err(fault.help("name a new folder"));
        }
        let Some(config) = self.config else { return Ok(String::new()) };
        let bytes = fs::read(config).map_err(|error| unreadable(config, error))?;
        let input = Input::new(config.to_string_lossy(), bytes);
        let text = input.text()?;
        let lines = text.lines().map(str::trim);
        let mut options = String::new();
        for (number, line) in lines.enumerate().filter(|(_, line)| !line.is_empty()) {
            if !(line.starts_with('#') || line.starts_with("CONFIG_") && line.contains('=')) {
                return Err(input.fault(number + 1, "this is not like `CONFIG_NAME=y`"));
            }
            if line.ends_with("=m") {
                return Err(input
                    .fault(number + 1, "the kernel has no modules")
                    .help("write `=y`"));
            }
            options.extend([line, "\n"]);
        }
        Ok(options)
    }

    fn configure(&self, steps: &Steps<'_>, top: &Path, more: &str) -> Result<(), Error> {
        let own = top.join(recipe::FOLDER);
        recipe::write(&own, more).map_err(Error::writing(&own))?;
        let mut patch = Command::new("patch");
        patch.args(["--batch", "--forward", "--strip=1", "--input"]).arg(own.join(recipe::PATCH));
        steps.run("patch the source", patch.current_dir(top))?;
        let options = format!("KCONFIG_ALLCONFIG={}/{}", recipe::FOLDER, recipe::CONFIG);
        steps.run("configure the kernel", make(top).args([&options, "allnoconfig"]))?;
        let found = fs::read_to_string(top.join(".config"))
            .map_err(Error::trying("read the kernel's configuration"))?;
        match (&recipe::unmet(more, &found)[..], self.config) {
            ([], _) | (_, None) => Ok(()),
            (unmet, Some(config)) => {
                let fault =
                    Fault::new(format!("the kernel cannot have {}", printable(&unmet.join(", "))));
                let fault = fault.in_file(printable(&config.to_string_lossy()));
                Err(fault.help("list what an option depends on too").into())
            }
        }
    }
}

fn make(top: &Path) -> Command {
    let mut make = Command::new("make");
    // The user's own variables, such as ARCH or MAKEFLAGS, are for other builds.
    make.env_clear().env("PATH", emud_host::program_path()).envs(IDENTITY);
    make.current_dir(top).arg("ARCH=um");
    make
}

fn check_tools() -> Result<(), HostError> {
    let path = emud_host::program_path();
    let is_missing = |tool: &&(&str, &str)| program::find(tool.0, Path::new("/"), &path).is_err();
    let (tools, packages): (Vec<_>, Vec<_>) = TOOLS.iter().filter(is_missing).copied().unzip();
    if tools.is_empty() {
        return Ok(());
    }
    let cause = format!("the kernel cannot be built without {}", tools.join(", "));
    Err(HostError::new(
        cause,
        format!("on Debian, run `sudo apt-get install {}`", packages.join(" ")),
    ))
}

/// The kernel comes last, and in one step, so that no run finds a part of it.
fn install(top: &Path, folder: &Path, origin: &str, more: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    _ = fs::remove_dir_all(folder.join("recipe"));
    recipe::write(&folder.join("recipe"), more)?;
    fs::copy(top.join(".config"), folder.join("config"))?;
    fs::copy(top.join("COPYING"), folder.join("COPYING"))?;
    fs::copy(top.join("LICENSES/preferred/GPL-2.0"), folder.join("GPL-2.0"))?;
    fs::write(folder.join("origin"), format!("{origin}\n"))?;
    let draft = folder.join(format!(".{FILE}"));
    fs::copy(top.join("linux"), &draft)?;
    File::open(&draft)?.sync_all()?;
    fs::rename(draft, folder.join(FILE))
}
