//! `emud check`.

use emud_scenario::suite::Suite;
use emud_scenario::sweep::Sweep;

use crate::cli::Choice;
use crate::plan::Plan;
use crate::status::{Error, Status};
use crate::sweep::Checked;
use crate::{BUILT_INS, bench, terminal};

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
    let plan = Plan::load(&choice.scenario, &choice.overrides())?;
    plan.warnings().for_each(terminal::warn);
    let counts = [
        (plan.links.contacts.len(), "contact"),
        (plan.scenario.events.iter().filter(|event| event.action.is_written()).count(), "event"),
        (plan.scenario.expectations.len(), "expectation"),
    ];
    let counts = counts.map(|(count, noun)| terminal::counted(count, noun));
    terminal::print(format_args!("{}\n{}; no faults found", plan.outline(), counts.join(", ")))?;
    Ok(Status::Success)
}
