//! The commands that look after the kernel of the `virtual` backend.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Build it into the cache, unless it is there
    Build {
        /// The source of Linux 6.12. By default Debian's is fetched, with apt
        #[arg(long, value_name = "TARBALL")]
        source: Option<PathBuf>,
        /// More of the kernel's options, as lines of CONFIG_NAME=y
        #[arg(long, value_name = "FILE", requires = "out")]
        config: Option<PathBuf>,
        /// A new folder for it, in place of the cache. EMUD_KERNEL can then name that
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Build it again, though it is in the cache
        #[arg(long, conflicts_with = "out")]
        force: bool,
    },
    /// Print the path of the one that runs would use
    Path,
}
