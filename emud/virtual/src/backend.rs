//! The backend as the host has it: what a run needs beforehand, and what is made of its records.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use emud_report::{Ending, Evidence, files};
use emud_runner::program::images::{self, Prepared};
use emud_runner::status::Error;
use emud_runner::{Backend, Capabilities, Context, Plan, Reservation, caller};
use emud_scenario::Scenario;
use emud_world::Fault;

use crate::host::view::View;
use crate::host::watch::{Outcome, Watch};
use crate::host::{Boot, Guest};
use crate::job::{Job, UPTIME, paths};
use crate::kernel::Kernel;
use crate::refusal;

/// Time 0 is at the guest's first whole second after the set-up, which takes less than one.
const SET_UP: Duration = Duration::from_secs(1);

/// Real programs, in a kernel that keeps virtual time.
pub struct Virtual;

impl Capabilities for Virtual {
    fn name(&self) -> &'static str {
        "virtual"
    }

    fn keeps_real_time(&self) -> bool {
        false
    }

    fn check_scenario(&self, scenario: &Scenario) -> Result<(), Fault> {
        refusal::check(scenario)
    }
}

impl Backend for Virtual {
    fn check(&self, plan: &Plan) -> Result<(), Fault> {
        plan.require_end("the virtual backend has no live runs to bring down")
    }

    fn reserve(&self, plan: &Plan, _: bool) -> Result<Box<dyn Reservation>, Error> {
        emud_linux::check_protocols(plan)?;
        let mut reserved = Reserved { kernel: Kernel::find()?, images: [].into(), owned: None };
        if images::are_needed(&plan.scenario, &plan.site) {
            let cache = emud_linux::roles::open_image_cache()?;
            reserved.images = images::prepare(&plan.scenario, &plan.site, &cache, true)?;
            reserved.owned = Some(cache.images());
        }
        Ok(Box::new(reserved))
    }
}

struct Reserved {
    kernel: Kernel,
    images: BTreeMap<usize, Prepared>,
    /// The folder that holds their files.
    owned: Option<PathBuf>,
}

impl Reservation for Reserved {
    fn backend(&self) -> &'static dyn Backend {
        &Virtual
    }

    fn outline(&self, _: &Plan) -> String {
        format!("backend: {}, in Linux {}", Virtual.name(), self.kernel.release)
    }

    fn run(self: Box<Self>, context: Context<'_>) -> Result<Evidence, Error> {
        let Context { plan, folder, .. } = context;
        let scenario = &plan.scenario;
        let view = View::of(plan, &self.images, folder.path())?;
        let job = Job {
            has_run: true,
            environment: view.environment,
            renamed: view.renamed,
            images: self.images.clone(),
            warnings: plan.warnings.clone(),
        };
        let boot = Boot {
            memory: scenario.guest.memory(scenario.node_count()).0,
            time: scenario.guest.midnight() + scenario.clock.0 - SET_UP - UPTIME,
            seed: scenario.seed.0,
            paths: view.paths,
            owned: self.owned.clone().map(Into::into),
        };
        let outcome = Watch::new(context, Guest::start(&self.kernel, boot, &job)?).until_end();
        for tree in [files::NODES, emud_runner::folder::STATE] {
            caller::hand_over_all(&folder.path().join(tree));
        }
        conclude(outcome?, folder.path())
    }
}

/// Reads what the guest has recorded, and adds what only the host knows.
fn conclude(outcome: Outcome, folder: &Path) -> Result<Evidence, Error> {
    let on_host = |text: &str| text.replace(paths::RESULTS, &folder.to_string_lossy());
    let mut evidence = match (Evidence::read(folder), outcome.failure) {
        (Ok(evidence), None) => evidence,
        (Err(fault), None) => return Err(Error::Broke(fault.to_string())),
        (Err(_), Some(error)) => {
            return Err(Error::Relayed(error.status(), on_host(&error.to_string())));
        }
        (Ok(evidence), Some(error)) => Evidence { ending: ending(&error), ..evidence },
    };
    if let Ending::Broke(cause) = &mut evidence.ending {
        *cause = on_host(cause);
    }
    evidence.setup_time = outcome.setup_time;
    evidence.teardown_time = outcome.teardown_time;
    evidence.peak_memory = outcome.peak_memory + emud_host::own_peak_memory();
    Ok(evidence)
}

fn ending(failure: &Error) -> Ending {
    match failure.status() {
        emud_runner::status::Status::Interrupted => Ending::Interrupted,
        _ => Ending::Broke(failure.to_string()),
    }
}
