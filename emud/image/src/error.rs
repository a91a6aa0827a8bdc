//! Why an image cannot be used.

use std::fmt::Display;
use std::io;
use std::path::Path;

use emud_host::HostError;
use serde::{Deserialize, Serialize};

/// Why an image cannot be used.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The image, or its name, is faulty.
    #[error("{cause}")]
    Input {
        /// What is wrong with it.
        cause: String,
        /// What would fix it, if that is known.
        help: Option<String>,
    },
    /// This host cannot fetch or store it.
    #[error(transparent)]
    Host(#[from] HostError),
    /// The user has pressed Ctrl-C.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn input(cause: impl Into<String>) -> Self {
        Self::Input { cause: cause.into(), help: None }
    }

    pub(crate) fn with_help(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Input { cause: cause.into(), help: Some(help.into()) }
    }

    pub(crate) fn damaged(what: &str, reason: impl Display) -> Self {
        Self::with_help(format!("{what} is damaged: {reason}"), "save or fetch the image again")
    }

    /// For `map_err`: a file of the user's could not be read.
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self::input(format!("cannot read `{}`: {error}", path.display()))
    }

    /// For `map_err`: a part of the cache could not be written or read.
    pub(crate) fn caching(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| {
            let path = emud_world::printable(&path.to_string_lossy());
            let remedy = "make room with `emud image remove`, or name another folder in EMUD_CACHE";
            HostError::new(format!("cannot use {path} for images: {error}"), remedy).into()
        }
    }
}
