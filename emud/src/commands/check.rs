//! `emud check`.

use emud_medium::Contacts;
use emud_runner::Purpose;
use emud_runner::program::images;
use emud_runner::status::{Error, Status};
use emud_scenario::suite::Suite;
use emud_scenario::sweep::Sweep;
use emud_world::Time;

use crate::cli::Choice;
use crate::planning;
use crate::planning::BUILT_INS;
use crate::sweep::Checked;
use crate::{bench, terminal};

pub(crate) fn check(choice: &Choice) -> Result<Status, Error> {
    if Sweep::is_named(&choice.scenario, BUILT_INS) {
        let sweep = Sweep::load(&choice.scenario, &choice.overrides(), None, BUILT_INS)?;
        terminal::print(format_args!("{}; no faults found", Checked::new(sweep)?.outline()))?;
        return Ok(Status::Success);
    }
    if Suite::is_named(&choice.scenario, BUILT_INS) {
        let suite = Suite::load(&choice.scenario, &choice.overrides(), BUILT_INS)?;
        let outline = bench::Checked::new(suite, &[], &[])?.outline();
        terminal::print(format_args!("{outline}; no faults found"))?;
        return Ok(Status::Success);
    }
    let plan = planning::load(&choice.scenario, &choice.overrides(), Purpose::Check)?;
    plan.warnings.iter().for_each(terminal::warn);
    if images::are_needed(&plan.scenario, &plan.site) {
        let cache = emud_linux::roles::open_image_cache()?;
        images::prepare(&plan.scenario, &plan.site, &cache, false)?;
    }
    let mut contacts = Contacts::new(Time::NEVER);
    contacts.add(&plan.preview.changes);
    let mut contacts = terminal::counted(contacts.finish().len(), "contact");
    if !plan.preview.is_complete() {
        contacts += &format!(" in the first {:.0}s", plan.preview.until.seconds().floor());
    }
    let events = plan.scenario.events.iter().filter(|event| event.action.is_written());
    let counts = [
        contacts,
        terminal::counted(events.count(), "event"),
        terminal::counted(plan.scenario.expectations.len(), "expectation"),
    ];
    terminal::print(format_args!("{}\n{}; no faults found", plan.outline(), counts.join(", ")))?;
    Ok(Status::Success)
}
