//! A hardware-in-the-loop emulator and benchmark suite for mobile ad-hoc networks.
//!
//! A [`Run`] does from Rust what `emud up` and the live commands do from a shell:
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let run = emud::Run::scenario("hello").backend("sim").out(folder.path()).start()?;
//! let summary = run.wait()?;
//! assert_eq!(summary.status, emud::Status::Passed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`protocol`] has all that a protocol of one's own needs, and [`with_protocols`] makes a program
//! that is `emud` with such protocols in it.

mod backends;
mod bench;
mod build;
mod cli;
mod command_files;
mod commands;
mod owner;
mod planning;
mod program;
pub mod protocol;
mod run;
mod slurm;
mod sweep;
mod terminal;

pub use emud_control::messages::{Drops, LinkReport};
pub use emud_core::AnswerRecord;
pub use emud_report::{Status, Summary, Verdict};
pub use emud_runner::Applied;
pub use emud_runner::status::Error;
pub use {schemars, serde};

#[doc(hidden)]
pub use crate::program::{controller, field_node};
pub use crate::program::{init, with_protocols};
pub use crate::run::{Run, RunBuilder};
