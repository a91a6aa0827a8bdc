//! The `userspace` backend as it runs inside the guest of the `virtual` one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use emud_report::Evidence;
use emud_runner::Context;
use emud_runner::program::images::Prepared;
use emud_runner::status::Error;

use crate::host::Host;
use crate::images::Images;
use crate::relay::RelayPlane;
use crate::setup;

/// What the host has made ready for a guest.
pub struct Provisions {
    /// The images, by their groups' places in the scenario.
    pub images: BTreeMap<usize, Prepared>,
    /// An empty folder for what their nodes write.
    pub layers: PathBuf,
    /// The host's paths of commands' folders, images and volumes, each with the one to use for it.
    pub renamed: BTreeMap<PathBuf, PathBuf>,
}

/// Does a run there. An error means that it never started.
pub fn run(context: Context<'_>, provisions: Provisions) -> Result<Evidence, Error> {
    let Provisions { images, layers, renamed } = provisions;
    let mut host = Host::reserve_with(context.plan, false, || Ok(Images::given(images, layers)))?;
    host.renamed = renamed;
    let session = setup::set_up(context, host, Some(RelayPlane::open))?;
    Ok(emud_runner::run(Box::new(session), context))
}
