//! Tells a path from a name in a registry, and completes either.

use std::fmt;
use std::path::{Path, PathBuf};

use emud_world::{Fault, cite};

use crate::files::Location;

const SCHEME: &str = "docker://";
const DEFAULT_REGISTRY: &str = "docker.io";
const ARCHIVE_ENDINGS: [&str; 7] = [".tar", ".tgz", ".gz", ".zst", ".bz2", ".xz", ".oci"];

/// Where an image comes from.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The full path of an archive or a folder, and the name of one of the images in it.
    Path(PathBuf, Option<String>),
    /// `REGISTRY/NAME:TAG` or `REGISTRY/NAME@DIGEST`.
    Registry(String),
}

impl Source {
    /// Reads what is written on a command line.
    pub fn from_here(written: &str) -> Result<Self, Fault> {
        Self::find(written, &Location::working_directory())
    }

    pub(crate) fn find(written: &str, folder: &Location) -> Result<Self, Fault> {
        if let Some(name) = written.strip_prefix(SCHEME) {
            return complete(name).map(Self::Registry);
        } else if written.trim().is_empty() {
            return Err(Fault::new("an image is a path, or a name in a registry"));
        }
        let existing = |name: &str| folder.on_disk(name).canonicalize().ok();
        if let Some(path) = existing(written) {
            return Ok(Self::Path(path, None));
        }
        for (at, _) in written.match_indices(':') {
            let before = &written[..at];
            let may_hold_several = |path: &PathBuf| is_path(before) || is_layout(path);
            if let Some(path) = existing(before).filter(may_hold_several) {
                return Ok(Self::Path(path, Some(written[at + 1..].into())));
            }
        }
        if is_path(written) {
            let fault = Fault::new(format!("there is no file or folder `{written}`"));
            return Err(fault.help("a path starts from the folder of the file that names it"));
        }
        complete(written).map(Self::Registry)
    }
}

fn is_layout(folder: &Path) -> bool {
    folder.join("oci-layout").exists()
}

/// Whether it is meant as one, so that no registry is asked about a misspelt path.
fn is_path(written: &str) -> bool {
    let untagged = written.split(':').next().unwrap_or_default();
    let is_archive = |name: &str| ARCHIVE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    written.starts_with(['.', '/', '~'])
        || written.ends_with('/')
        || is_archive(written)
        || is_archive(untagged)
}

/// Fills in what Docker would: the default registry, `library/` and `:latest`.
fn complete(written: &str) -> Result<String, Fault> {
    let (rest, digest) = written.split_once('@').map_or((written, None), |(a, b)| (a, Some(b)));
    let (registry, rest) = match rest.split_once('/') {
        Some(("index.docker.io", rest)) => (DEFAULT_REGISTRY, rest),
        Some((first, rest)) if first.contains(['.', ':']) || first == "localhost" => (first, rest),
        _ => (DEFAULT_REGISTRY, rest),
    };
    let (name, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
    let is_made_of = |text: &str, marks: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    let is_part = |part: &str| {
        is_made_of(part, "._-")
            && part.starts_with(char::is_alphanumeric)
            && !part.contains(char::is_uppercase)
    };
    let is_digest = |digest: &str| {
        let digits = digest.strip_prefix("sha256:").unwrap_or_default();
        digits.len() == 64 && digits.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'))
    };
    let is_valid = is_made_of(registry, ".-:[]")
        && name.split('/').all(is_part)
        && is_made_of(tag, "._-")
        && digest.is_none_or(is_digest);
    if !is_valid {
        let cause = format!("{} is neither a file, a folder nor an image's name", cite(written));
        let help = "a name is `[REGISTRY/]NAME[:TAG][@sha256:DIGEST]`, with NAME in lower case";
        return Err(Fault::new(cause).help(help));
    }
    let library = if registry == DEFAULT_REGISTRY && !name.contains('/') { "library/" } else { "" };
    Ok(match digest {
        Some(digest) => format!("{registry}/{library}{name}@{digest}"),
        None => format!("{registry}/{library}{name}:{tag}"),
    })
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path, None) => path.display().fmt(f),
            Self::Path(path, Some(tag)) => write!(f, "{}:{tag}", path.display()),
            Self::Registry(name) => f.write_str(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_completed_as_docker_completes_it() {
        let digest = format!("sha256:{}", "0a".repeat(32));
        for (written, whole) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("docker://ann/app:1.2", "docker.io/ann/app:1.2"),
            ("localhost:5000/app", "localhost:5000/app:latest"),
            ("[::1]:5000/a/b:V1", "[::1]:5000/a/b:V1"),
            (&format!("r.example/app:1@{digest}"), &format!("r.example/app@{digest}")),
        ] {
            assert_eq!(Source::from_here(written).unwrap(), Source::Registry(whole.into()));
        }
    }

    #[test]
    fn a_misspelt_path_or_name_is_not_left_to_a_registry() {
        for path in ["app.tar", "out/app.tar.gz", "./app", "rootfs/", "app.tar:v1"] {
            let fault = Source::from_here(path).unwrap_err();
            assert!(fault.cause().starts_with("there is no file"), "{fault}");
        }
        for name in ["App", "a b", "-x", "a//b", "app:", "app@sha256:12", "https://r.example/a"] {
            assert!(Source::from_here(name).unwrap_err().cause().contains("neither"), "{name}");
        }
    }
}
