//! An image's configuration: how its program is started, and which layers it has.

use serde::{Deserialize, Deserializer, Serialize};

use crate::platform::Platform;

/// How an image's program is started.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    /// What the command is handed to.
    #[serde(rename = "Entrypoint", deserialize_with = "or_default")]
    pub entrypoint: Vec<String>,
    /// The command.
    #[serde(rename = "Cmd", deserialize_with = "or_default")]
    pub command: Vec<String>,
    /// Variables, each as `NAME=VALUE`.
    #[serde(rename = "Env", deserialize_with = "or_default")]
    pub environment: Vec<String>,
    /// `USER` or `USER:GROUP`, by name or by number. Empty for root.
    #[serde(rename = "User", deserialize_with = "or_default")]
    pub user: String,
    /// The working directory. Empty for `/`.
    #[serde(rename = "WorkingDir", deserialize_with = "or_default")]
    pub directory: String,
}

/// The whole file.
#[derive(Deserialize)]
pub(crate) struct ConfigFile {
    #[serde(flatten)]
    pub(crate) platform: Platform,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) config: Config,
    pub(crate) rootfs: Layers,
}

#[derive(Deserialize)]
pub(crate) struct Layers {
    /// The digest of each, uncompressed.
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) diff_ids: Vec<String>,
}

/// Tools that are written in Go give an empty list as `null`.
pub(crate) fn or_default<'de, D, T>(from: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + Deserialize<'de>,
{
    Option::deserialize(from).map(Option::unwrap_or_default)
}
