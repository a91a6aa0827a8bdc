//! `emud up`, and `emud-node`, which is the same for one node.

use std::sync::Arc;
use std::time::Instant;

use emud_runner::folder::Folder;
use emud_runner::status::{Error, Status};
use emud_runner::{Interrupt, Plan, Purpose};
use emud_world::Fault;

use super::detach::{self, Parent};
use crate::cli::{Choice, FieldNode, RunOptions, Up};
use crate::run::{self, Options};
use crate::{owner, planning, terminal};

pub(crate) fn up(Up { choice, options }: &Up, began: Instant) -> Result<Status, Error> {
    let load = || planning::load(&choice.scenario, &choice.overrides(), Purpose::Run);
    load_and_run(choice, options, began, load)
}

pub(crate) fn field_node(field: &FieldNode, began: Instant) -> Result<Status, Error> {
    let FieldNode { up: Up { choice, options }, node, interface, .. } = field;
    let load = || planning::load_for_field(&choice.scenario, &choice.overrides(), node, interface);
    load_and_run(choice, options, began, load)
}

fn load_and_run(
    choice: &Choice,
    options: &RunOptions,
    began: Instant,
    load: impl FnOnce() -> Result<Plan, Fault>,
) -> Result<Status, Error> {
    if options.detach && !detach::is_left_behind() {
        return detach::launch(choice.scenario == planning::STANDARD_INPUT, options.verdict.json);
    }
    options.owner.pid.map(owner::watch).transpose()?;
    options.out.as_deref().map(Folder::check).transpose()?;
    run_here(load()?.into(), options, began)
}

pub(super) fn run_here(
    plan: Arc<Plan>,
    flags: &RunOptions,
    began: Instant,
) -> Result<Status, Error> {
    if flags.detach {
        run::require_live(&plan, "--detach")?;
    }
    let parent = flags.detach.then(Parent::find).transpose()?;
    let options = Options {
        out: flags.out.clone(),
        name: flags.name.clone(),
        web: flags.web,
        start_at: flags.start_at,
        force: flags.force,
        is_strict: flags.verdict.strict,
        is_command: true,
    };
    let run = run::launch(plan, options, Interrupt::by_signals()?, began)?;
    match (parent, run.url()) {
        (Some(parent), _) => parent.release_when_up(&run.live),
        (None, Some(url)) => terminal::tell(format_args!("live page: {url}")),
        (None, None) => {}
    }
    let folder = run.folder().to_owned();
    let summary = run.wait()?;
    terminal::present(&summary, &folder, flags.verdict.json)?;
    Ok(Status::of_run(&summary, flags.verdict.strict))
}
