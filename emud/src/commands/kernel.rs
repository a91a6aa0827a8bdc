//! `emud kernel`.

use emud_host::Interrupts;
use emud_runner::progress::Progress;
use emud_runner::status::{Error, Status};
use emud_virtual::kernel::{Build, Kernel};

use crate::cli::kernel::Command;
use crate::terminal;

pub(crate) fn kernel(command: &Command) -> Result<Status, Error> {
    let kernel = match command {
        Command::Path => Kernel::find()?,
        Command::Build { source, config, out, force } => Build {
            source: source.as_deref(),
            config: config.as_deref(),
            out: out.as_deref(),
            replaces: *force || source.is_some(),
            progress: &Progress::on_terminal(),
            interrupts: &Interrupts::catch()?,
        }
        .run()?,
    };
    terminal::print(kernel.path.display()).map(|()| Status::Success)
}
