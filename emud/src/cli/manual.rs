//! The commands that describe the command line itself.

use std::path::PathBuf;

use clap::{Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the script with which a shell completes commands and flags
    Completions {
        /// The shell
        shell: Shell,
        /// For emud-node, in place of emud
        #[arg(long)]
        node: bool,
    },
    /// Write the man pages of emud, of each of its commands, and of emud-node
    Manual {
        /// The folder, such as ~/.local/share/man/man1
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Shell {
    Bash,
    Zsh,
    Fish,
}
