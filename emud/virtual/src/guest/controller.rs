//! The run itself. It repeats the `run.json` that the host has written, into the same folder.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use emud_linux::guest::Provisions;
use emud_report::{RunFile, files};
use emud_runner::folder::Folder;
use emud_runner::progress::Progress;
use emud_runner::site::Site;
use emud_runner::status::Error;
use emud_runner::{Context, Interrupt, Plan, Purpose, RunHandle, machine};
use emud_scenario::BuiltIns;

use crate::Virtual;
use crate::job::{Job, Message, paths};

pub(super) fn run(job: Job, built_ins: BuiltIns) -> Result<(), Error> {
    let began = Instant::now();
    let interrupt = Interrupt::by_signals()?;
    let folder = Folder::claimed(Path::new(paths::RESULTS));
    let record = folder.path().join(files::RUN);
    let scenario = emud_scenario::load(&record.to_string_lossy(), &[], built_ins)?;
    let site = Site::controller(&scenario)?;
    let plan =
        Arc::new(Plan { warnings: job.warnings, ..Plan::new(scenario, site, Purpose::Run)? });

    let mut run_file = RunFile::in_folder(folder.path());
    run_file.add_sysctls(machine::node_sysctls()).map_err(Error::writing(&record))?;
    run_file.add_guest_kernel(machine::describe().kernel).map_err(Error::writing(&record))?;
    let handle =
        RunHandle::new(plan.clone(), plan.engine()?, &Virtual, &folder, run_file, interrupt)?;
    let context = Context {
        plan: &plan,
        handle: &Arc::new(handle),
        folder: &folder,
        progress: &Progress::passed_to(|notice| Message::Progress(notice).send()),
        began,
        start_at: None,
    };
    let provisions = Provisions {
        images: job.images,
        layers: paths::LAYERS.into(),
        renamed: job.renamed.into_iter().map(|(host, guest)| (host.into(), guest)).collect(),
    };
    // The host folds the evidence from the records, as it must if the guest fails.
    emud_linux::guest::run(context, provisions).map(drop)
}
