//! What cannot happen in the simulator.

use emud_scenario::{Action, Attachment, CardName, Scenario};
use emud_world::Fault;

const FOR_PROGRAMS: &str =
    "use `--backend virtual`, which runs programs in virtual time, or `--backend auto`";

/// Refuses a scenario with anything in it that needs a kernel, or keeps real time.
pub fn check(scenario: &Scenario) -> Result<(), Fault> {
    let groups = scenario.groups_in_use();
    if let Some((key, place)) = groups.filter_map(|group| group.services.first_key()).next() {
        let cause = format!("the sim backend has no `{key}`: its nodes have no kernel or programs");
        let other = if matches!(key, "ports" | "uplink") { "auto" } else { "virtual" };
        return Err(place
            .fault(cause)
            .help(format!("use `--backend {other}`, or leave that key out")));
    }
    for node in scenario.all_nodes() {
        let group = scenario.group_of(node.id);
        let name = &node.name;
        let (place, what) = match (&group.command, &node.attachment) {
            (Some(command), _) => {
                let cause = format!(
                    "the sim backend cannot run {name}: it has a `command`, which is a real program"
                );
                return Err(command.arguments.fault(cause).help(FOR_PROGRAMS));
            }
            (_, Attachment::Emulated) => continue,
            (_, Attachment::Card { card: CardName::Radio(_), .. }) => {
                (&group.name.place, "a `radio`, which is a real card")
            }
            (_, Attachment::Card { .. } | Attachment::Device { .. }) => {
                (&group.name.place, "an `interface`, which is a real card")
            }
            (_, Attachment::External) => {
                (&group.name.place, "`host: external`, which is a real machine")
            }
        };
        let cause = format!("the sim backend cannot run {name}: it has {what} and keeps real time");
        return Err(place.fault(cause).help("use `--backend auto`, or leave that node out"));
    }
    if let Some(place) = &scenario.first_transfer {
        let fault = place.fault("the sim backend has no TCP: its nodes have no kernel");
        return Err(fault.help("use `--backend virtual`, which has Linux's in virtual time"));
    }
    for event in &scenario.events {
        if let Action::Run(_, command) = &event.action {
            let cause = "the sim backend cannot run a real program";
            return Err(command.arguments.fault(cause).help(FOR_PROGRAMS));
        }
    }
    Ok(())
}
