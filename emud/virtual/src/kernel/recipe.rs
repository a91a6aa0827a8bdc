//! What makes the guest's kernel of Linux's source. This executable carries it.

use std::path::Path;
use std::{fs, io};

use sha2::{Digest, Sha256};

/// The series of Linux that the patch is for.
pub(super) const SERIES: &str = "6.12";
/// Where the files go in the source.
pub(super) const FOLDER: &str = "arch/um/kernel/emud";
pub(super) const CONFIG: &str = "config";
pub(super) const PATCH: &str = "hooks.patch";

const OPTIONS: &str = include_str!("../../kernel/config");
const FILES: [(&str, &str); 12] = [
    (CONFIG, OPTIONS),
    (PATCH, include_str!("../../kernel/hooks.patch")),
    ("Makefile", include_str!("../../kernel/Makefile")),
    ("claims_user.c", include_str!("../../kernel/claims_user.c")),
    ("clock.c", include_str!("../../kernel/clock.c")),
    ("emud.h", include_str!("../../kernel/emud.h")),
    ("files.c", include_str!("../../kernel/files.c")),
    ("host_user.c", include_str!("../../kernel/host_user.c")),
    ("instructions.c", include_str!("../../kernel/instructions.c")),
    ("polling.c", include_str!("../../kernel/polling.c")),
    ("status.c", include_str!("../../kernel/status.c")),
    ("vdso.c", include_str!("../../kernel/vdso.c")),
];

/// The name of a kernel's folder. It changes with the recipe, so no emud takes another's kernel.
pub(super) fn name() -> String {
    let mut digest = Sha256::new();
    for (_, content) in FILES {
        digest.update(content);
    }
    let digits = digest.finalize().into_iter().take(6).map(|byte| format!("{byte:02x}"));
    format!("kernel-{}", String::from_iter(digits))
}

/// How the release of a kernel ends that speaks with the host as this emud does.
pub(super) fn release_ending() -> &'static str {
    let setting = OPTIONS.lines().find_map(|line| line.strip_prefix("CONFIG_LOCALVERSION="));
    setting.unwrap_or_default().trim_matches('"')
}

/// Writes its files into a new folder, with `more` options after its own.
pub(super) fn write(folder: &Path, more: &str) -> io::Result<()> {
    fs::create_dir(folder)?;
    for (name, content) in FILES {
        fs::write(folder.join(name), content)?;
    }
    fs::write(folder.join(CONFIG), [OPTIONS, more].concat())
}

/// The lines of `wanted` that switch an option on which the finished configuration lacks.
pub(super) fn unmet<'a>(wanted: &'a str, found: &str) -> Vec<&'a str> {
    let options = wanted.lines().map(str::trim).filter(|line| line.starts_with("CONFIG_"));
    options.filter(|line| !line.ends_with("=n") && !found.lines().any(|has| has == *line)).collect()
}
