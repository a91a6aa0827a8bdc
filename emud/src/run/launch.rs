//! Takes a plan to a run that goes on in a thread of its own.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use emud_control::address::Marker;
use emud_control::{Listeners, LiveRun};
use emud_runner::folder::Folder;
use emud_runner::progress::Progress;
use emud_runner::start::StartAt;
use emud_runner::status::Error;
use emud_runner::{Backend, Context, Interrupt, Plan, RunHandle, machine, results};
use emud_world::{Fault, Time};

use super::Run;
use crate::backends;

/// As much as a main thread has, since queries are evaluated on it in virtual time.
const STACK: usize = 8 << 20;

/// How a run is done, whatever its scenario.
#[derive(Default)]
pub(crate) struct Options {
    pub(crate) out: Option<PathBuf>,
    pub(crate) name: Option<String>,
    pub(crate) web: Option<u16>,
    pub(crate) start_at: Option<StartAt>,
    pub(crate) force: bool,
    pub(crate) is_strict: bool,
    /// Whether the process is there for this run alone. It then talks to the user, and live commands
    /// take its exit for the run's end.
    pub(crate) is_command: bool,
}

fn backend_of(plan: &Plan) -> &'static dyn Backend {
    backends::of(&plan.scenario, &plan.site)
}

/// Refuses what a plan and these options cannot do together.
fn check(plan: &Plan, options: &Options) -> Result<(), Fault> {
    if plan.hosted().next().is_none() {
        let fault = Fault::new("every node is external, so there is nothing to run here");
        return Err(fault.in_file(&plan.scenario.name).help("run each with `emud-node`"));
    }
    if options.web.is_some() {
        require_live(plan, "--web")?;
    }
    match options.start_at {
        Some(start) if backend_of(plan).keeps_real_time() => {
            start.check(plan.scenario.stop - Time::ZERO)
        }
        Some(_) => {
            let name = backend_of(plan).name();
            let cause =
                format!("the {name} backend keeps virtual time, so it has nothing to wait for");
            Err(Fault::new(cause).in_file("--start-at"))
        }
        None => Ok(()),
    }
}

/// Refuses a flag that is for live runs, if this cannot be one.
pub(crate) fn require_live(plan: &Plan, flag: &str) -> Result<(), Fault> {
    backend_of(plan)
        .require_live()
        .map_err(|fault| fault.in_file(flag).help("use `--backend auto`"))
}

/// Returns while the nodes are being set up. `began` is when the run was asked for.
pub(crate) fn launch(
    plan: Arc<Plan>,
    options: Options,
    interrupt: Interrupt,
    began: Instant,
) -> Result<Run, Error> {
    let started = jiff::ZonedDateTime::now();
    check(&plan, &options)?;
    let progress = if options.is_command { Progress::on_terminal() } else { Progress::quiet() };
    plan.warnings.iter().for_each(|warning| progress.warn(warning));
    if plan.is_part() && options.start_at.is_none() {
        progress.warn("without `--start-at`, this machine will not start together with the others");
    }

    let engine = plan.engine()?;
    let scenario_name = &plan.scenario.name;
    let claim = || Listeners::claim(options.name.as_deref(), scenario_name, options.web);
    let listeners = backend_of(&plan).keeps_real_time().then(claim).transpose()?;
    let mark =
        || Marker::new(options.name.as_deref(), scenario_name, backend_of(&plan).name()).ok();
    let marker = listeners.is_none().then(mark);
    let reservation = backend_of(&plan).reserve(&plan, options.force)?;
    progress.tell(format_args!("{}\n{}", plan.outline(), reservation.outline(&plan)));

    let folder = Folder::claim(options.out.as_deref(), scenario_name, &started)?;
    let open = || {
        let backend = reservation.backend();
        let mut run_file =
            results::write_record(&plan.scenario, backend.name(), &started, folder.path())?;
        if backend.keeps_real_time() {
            let path = folder.path().join(emud_report::files::RUN);
            run_file.add_sysctls(machine::node_sysctls()).map_err(Error::writing(&path))?;
        }
        let handle =
            Arc::new(RunHandle::new(plan.clone(), engine, backend, &folder, run_file, interrupt)?);
        match listeners {
            Some(listeners) => {
                listeners.serve(handle, options.is_strict).map(|(run, it)| (run, Some(it)))
            }
            None => Ok((
                LiveRun::new(handle, scenario_name.clone(), None, options.is_strict).into(),
                None,
            )),
        }
    };
    let (live, server): (Arc<LiveRun>, _) = open().inspect_err(|_| folder.discard())?;

    let results = folder.path().to_owned();
    let own = live.clone();
    let work = move || {
        let Options { start_at, is_command, .. } = options;
        let context = Context {
            plan: &plan,
            handle: &own.handle,
            folder: &folder,
            progress: &progress,
            began,
            start_at,
        };
        let evidence = reservation.run(context);
        own.handle.close();
        let summary = evidence.inspect_err(|_| folder.discard()).and_then(|evidence| {
            folder.identity().check()?;
            progress.reporting();
            results::conclude(evidence, folder.path(), began)
        });
        // Those who wait for the run go on once its sockets close, so all else comes before that.
        drop((folder, progress, marker));
        own.finish();
        if let Some(server) = &server {
            server.announce(&summary);
        }
        if is_command {
            std::mem::forget(server);
        }
        summary
    };
    let thread = std::thread::Builder::new().name("emud-run".into()).stack_size(STACK).spawn(work);
    Ok(Run { live, results, thread: Some(thread.map_err(Error::trying("start a thread"))?) })
}
