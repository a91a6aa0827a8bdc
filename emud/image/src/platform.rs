//! Which images and programs this processor can run.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use crate::Error;

/// Each architecture as Rust and OCI name it, and its number in an ELF header.
const ARCHITECTURES: [(&str, &str, u16); 8] = [
    ("x86_64", "amd64", 62),
    ("x86", "386", 3),
    ("aarch64", "arm64", 183),
    ("arm", "arm", 40),
    ("riscv64", "riscv64", 243),
    ("powerpc64", "ppc64le", 21),
    ("s390x", "s390x", 22),
    ("loongarch64", "loong64", 258),
];

#[derive(Debug, Clone, Default, Deserialize)]
pub(crate) struct Platform {
    os: Option<String>,
    architecture: Option<String>,
    variant: Option<String>,
}

fn oci_name(architecture: &str) -> &str {
    let known = ARCHITECTURES.iter().find(|(rust, ..)| *rust == architecture);
    known.map_or(architecture, |(_, oci, _)| oci)
}

pub(crate) fn own_architecture() -> &'static str {
    oci_name(std::env::consts::ARCH)
}

/// 0 for this processor's own architecture, and 1 for the 32-bit one that it also runs.
fn distance(architecture: &str) -> Option<u8> {
    match (own_architecture(), oci_name(architecture)) {
        (own, wanted) if own == wanted => Some(0),
        ("amd64", "386") | ("arm64", "arm") => Some(1),
        _ => None,
    }
}

impl Platform {
    /// How well it suits this host, if at all. Less is better.
    pub(crate) fn rank(&self) -> Option<(u8, u8)> {
        if self.os.as_deref().is_some_and(|os| !["linux", ""].contains(&os)) {
            return None;
        }
        let architecture = self.architecture.as_deref().filter(|name| !name.is_empty());
        // The baseline of each architecture runs on all its processors.
        let variant = match self.variant.as_deref() {
            None | Some("" | "v1" | "v7" | "v8") => 0,
            Some(_) => 1,
        };
        Some((architecture.map_or(Some(0), distance)?, variant))
    }

    /// Attestations are listed among the images, as being for no platform.
    pub(crate) fn is_unknown(&self) -> bool {
        self.os.as_deref() == Some("unknown")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.os, &self.architecture, &self.variant].into_iter().flatten();
        f.write_str(&Vec::from_iter(parts.map(String::as_str)).join("/"))
    }
}

/// The refusal of an image that is only for these platforms.
pub(crate) fn foreign(platforms: &str) -> Error {
    let own = own_architecture();
    Error::with_help(
        format!("it is for {platforms}, and this host is linux/{own}"),
        format!("build or pull it with `--platform linux/{own}`"),
    )
}

/// Refuses a program for another processor, which is all that can tell of a plain root folder.
pub fn check_executable(file: &Path) -> Result<(), Error> {
    let mut header = [0; 20];
    let is_read = File::open(file).and_then(|mut file| file.read_exact(&mut header)).is_ok();
    if !is_read || !header.starts_with(b"\x7fELF") {
        return Ok(());
    }
    let decode = if header[5] == 2 { u16::from_be_bytes } else { u16::from_le_bytes };
    let machine = decode([header[18], header[19]]);
    match ARCHITECTURES.iter().find(|(.., number)| *number == machine) {
        Some((_, name, _)) if distance(name).is_none() => Err(foreign(&format!("linux/{name}"))),
        _ => Ok(()),
    }
}
