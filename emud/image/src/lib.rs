//! Container images, from an archive, a folder or a registry to a root folder in the [`Cache`].
//!
//! An image is known by the digest of its configuration, which covers its layers' content and is
//! the id that Docker shows. Its layers are applied once, to one folder that all runs share.
//!
//! The files keep their owners, so they are written and removed by a worker: this same executable,
//! with the ids and rights that a run's hub has.

mod accounts;
mod cache;
mod compression;
mod config;
mod credentials;
mod digest;
mod error;
mod import;
mod layer;
mod manifest;
mod names;
mod platform;
mod registry;
mod root_folder;
mod scratch;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod worker;

pub use cache::{Cache, Image, Listing};
pub use config::Config;
pub use error::Error;
pub use import::Description;
pub use platform::check_executable;
pub use registry::client_version;
pub use scratch::Scratch;
pub use tree::resolve;
pub use worker::serve;
