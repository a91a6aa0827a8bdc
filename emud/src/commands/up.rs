//! `emud up`, and `emud-node`, which is the same for one node.

use std::time::Instant;

use emud_host::Interrupts;
use emud_scenario::Backend;
use emud_world::Fault;

use super::detach::{self, Parent};
use crate::cli::{FieldNode, Manner, Up};
use crate::folder::Folder;
use crate::live::Doors;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::realtime::{self, Stage};
use crate::status::{Error, Status};
use crate::{results, simulated, terminal};

pub(crate) fn up(options: &Up, began: Instant) -> Result<Status, Error> {
    let Up { choice, manner } = options;
    if manner.detach && !detach::is_left_behind() {
        return detach::launch(manner.verdict.json);
    }
    manner.out.as_deref().map(Folder::check).transpose()?;
    run_here(&Plan::load(&choice.scenario, &choice.overrides())?, manner, began)
}

pub(super) fn run_here(plan: &Plan, options: &Manner, began: Instant) -> Result<Status, Error> {
    if plan.housed().next().is_none() {
        let fault = Fault::new("every node is external, so there is nothing to run here");
        return Err(fault.in_file(&plan.scenario.name).help("run each with `emud-node`").into());
    }
    run(plan, options, began)
}

pub(crate) fn field_node(options: &FieldNode, began: Instant) -> Result<Status, Error> {
    let FieldNode { up, node, interface } = options;
    if up.manner.detach && !detach::is_left_behind() {
        return detach::launch(up.manner.verdict.json);
    }
    up.manner.out.as_deref().map(Folder::check).transpose()?;
    run(
        &Plan::load_for_field(&up.choice.scenario, &up.choice.overrides(), node, interface)?,
        &up.manner,
        began,
    )
}

fn run(plan: &Plan, options: &Manner, began: Instant) -> Result<Status, Error> {
    let started = jiff::ZonedDateTime::now();
    let is_simulated = plan.scenario.backend == Backend::Sim;
    if is_simulated && options.start_at.is_some() {
        let fault = Fault::new("the sim backend keeps virtual time, so it has nothing to wait for");
        return Err(fault.in_file("--start-at").into());
    }
    let live_flags = [("--detach", options.detach), ("--web", options.web.is_some())];
    if let Some((flag, _)) = live_flags.iter().find(|(_, is_given)| *is_given && is_simulated) {
        let fault = Fault::new("the sim backend keeps virtual time, so its runs are never live");
        return Err(fault.in_file(*flag).help("use `--backend auto`").into());
    }
    let parent = options.detach.then(Parent::find).transpose()?;
    options.start_at.map(|start| start.check(plan.scenario.duration)).transpose()?;
    plan.warnings().for_each(terminal::warn);
    if plan.is_part() && options.start_at.is_none() {
        terminal::warn(
            "without `--start-at`, this machine will not start together with the others",
        );
    }

    if is_simulated {
        emud_host::Pool::switch_on();
    }
    let interrupts = Interrupts::catch()?;
    let secure = || -> Result<_, Error> {
        let doors = Doors::claim(options.name.as_deref(), &plan.scenario.name, options.web)?;
        Ok((Stage::open(plan, options.force)?, doors))
    };
    let stage = (!is_simulated).then(secure).transpose()?;
    let (backend, outline) = match &stage {
        Some((stage, _)) => (stage.backend.name(), stage.outline(plan)),
        None => (simulated::NAME, format!("backend: {}", simulated::NAME)),
    };
    terminal::tell(format_args!("{}\n{outline}", plan.outline()));

    let folder = Folder::claim(options.out.as_deref(), &plan.scenario.name, &started)?;
    let progress = Progress::new();
    let timing = realtime::Timing { began, start_at: options.start_at };
    let recorded = results::write_record(&plan.scenario, backend, &started, folder.path());
    let evidence = recorded.and_then(|()| match stage {
        Some((stage, doors)) => {
            let lab = doors.open(plan, stage.backend, &folder, &started, options.verdict.strict)?;
            match (parent, &lab.url) {
                (Some(parent), _) => parent.release_when_up(lab.clone())?,
                (None, Some(url)) => terminal::tell(format_args!("live page: {url}")),
                (None, None) => {}
            }
            realtime::run(plan, stage, &lab, &folder, &interrupts, &progress, timing)
        }
        None => simulated::run(plan, &folder, &interrupts, &progress, began),
    });
    let evidence = match evidence {
        Ok(evidence) => evidence,
        Err(error) => {
            folder.abandon();
            return Err(error);
        }
    };
    progress.reporting();
    let summary = results::conclude(evidence, folder.path(), began)?;
    drop(progress);
    terminal::present(&summary, folder.path(), options.verdict.json)?;
    Ok(Status::of_run(&summary, options.verdict.strict))
}
