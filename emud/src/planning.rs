//! From a scenario's name to its plan, with the built-in scenarios and the backends.

use std::io::Read;

use emud_runner::site::Site;
use emud_runner::{Plan, Purpose};
use emud_scenario::{BuiltIns, Override, Scenario};
use emud_world::{Fault, Input};

use crate::backends;

pub(crate) const BUILT_INS: BuiltIns =
    BuiltIns(include!(concat!(env!("OUT_DIR"), "/built_ins.rs")));

/// The name that stands for a scenario on standard input.
pub(crate) const STANDARD_INPUT: &str = "-";
const LONGEST_INPUT: u64 = 1 << 30;

pub(crate) fn load(name: &str, overrides: &[Override], purpose: Purpose) -> Result<Plan, Fault> {
    of(read(name, overrides)?, purpose)
}

fn read(name: &str, overrides: &[Override]) -> Result<Scenario, Fault> {
    if name != STANDARD_INPUT {
        return emud_scenario::load(name, overrides, BUILT_INS);
    }
    let mut input = Input::new("standard input", []);
    let read = std::io::stdin().take(LONGEST_INPUT + 1).read_to_end(&mut input.bytes);
    if read.map_err(|error| Fault::reading(&input.name, &error))? as u64 > LONGEST_INPUT {
        return Err(Fault::new("it is larger than the limit of 1 GiB").in_file(&input.name));
    }
    let text = input.text()?;
    emud_scenario::load_text_with("stdin", &text, overrides, BUILT_INS)
}

pub(crate) fn of(scenario: Scenario, purpose: Purpose) -> Result<Plan, Fault> {
    let site = Site::controller(&scenario)?;
    at_site(scenario, site, purpose)
}

fn at_site(scenario: Scenario, site: Site, purpose: Purpose) -> Result<Plan, Fault> {
    let backend = backends::of(&scenario, &site);
    backend.check_scenario(&scenario)?;
    let plan = Plan::new(scenario, site, purpose)?;
    backend.check(&plan)?;
    Ok(plan)
}

/// For a sweep or a benchmark, which waits for each of its runs.
pub(crate) fn of_job(scenario: Scenario, purpose: Purpose) -> Result<Plan, Fault> {
    let plan = of(scenario, purpose)?;
    plan.require_end("a sweep or a benchmark waits for its end")?;
    Ok(plan)
}

/// For a machine that runs one `node`, on its card `interface`.
pub(crate) fn load_for_field(
    name: &str,
    overrides: &[Override],
    node: &str,
    interface: &str,
) -> Result<Plan, Fault> {
    let mut scenario = read(name, overrides)?;
    let site = Site::field(&mut scenario, node, interface)?;
    at_site(scenario, site, Purpose::Run)
}
