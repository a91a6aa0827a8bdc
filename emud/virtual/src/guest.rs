//! What runs inside the guest: its process 1, and under that the run's controller.

mod controller;
mod init;

use emud_linux::roles::EntryPoint;
use emud_runner::status::Error;
use emud_scenario::BuiltIns;
use emud_world::Fault;

use crate::job::{Job, Message, paths};

pub(crate) fn serve(entry_point: EntryPoint, built_ins: BuiltIns) -> Result<(), Error> {
    if std::env::args_os().next().is_none_or(|program| program != paths::PROGRAM) {
        return Err(Fault::new("only `emud up` starts guests").into());
    }
    emud_host::ignore_broken_pipes();
    let job = std::fs::read(paths::JOB).and_then(|job| Ok(serde_json::from_slice::<Job>(&job)?));
    let job = job.map_err(Error::trying("read the guest's job"))?;
    if std::process::id() == 1 {
        return init::run(entry_point, &job);
    }
    conclude(if job.has_run { controller::run(job, built_ins) } else { Ok(()) });
    Ok(())
}

fn conclude(outcome: Result<(), Error>) {
    match outcome {
        Ok(()) => Message::Done.send(),
        Err(Error::Input(fault)) => Message::Faulty(fault.unplaced().to_string()).send(),
        Err(error) => Message::Failed(error.status(), error.to_string()).send(),
    }
}
