//! The commands that look after the cache of images.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the images that are unpacked, with their digests and sizes
    #[command(alias = "ls")]
    List {
        /// Print JSON in place of the table
        #[arg(long)]
        json: bool,
    },
    /// Put images in the cache as their registries or files have them now
    Pull {
        /// A name in a registry, an archive or a folder
        #[arg(required = true, value_name = "IMAGE")]
        images: Vec<String>,
    },
    /// Remove images from the cache, unless a run is using them
    #[command(alias = "rm")]
    Remove {
        /// A name or a path as it was used, or the start of a digest
        #[arg(required_unless_present = "all", value_name = "IMAGE")]
        images: Vec<String>,
        /// Remove them all
        #[arg(long, conflicts_with = "images")]
        all: bool,
    },
}
