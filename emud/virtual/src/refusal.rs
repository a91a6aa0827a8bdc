//! What cannot happen in a guest: whatever joins a node to the world outside, which keeps real time.

use emud_scenario::{Attachment, CardName, Scenario};
use emud_world::Fault;

const REASON: &str = "which would not wait for the virtual clock";

/// Refuses a scenario with any of that.
pub(crate) fn check(scenario: &Scenario) -> Result<(), Fault> {
    for group in scenario.groups_in_use() {
        let ports = group.services.ports.first().map(|port| &port.place);
        let keys = [
            ("ports", ports, "programs on the host"),
            ("uplink", group.services.uplink.as_ref(), "real machines"),
        ];
        for (key, place, peers) in keys {
            if let Some(place) = place {
                let cause =
                    format!("the virtual backend has no `{key}`: that leads to {peers}, {REASON}");
                return Err(place.fault(cause).help("use `--backend auto`, or leave that key out"));
            }
        }
    }
    for node in &scenario.nodes {
        let what = match &node.attachment {
            Attachment::Emulated => continue,
            Attachment::Card { card: CardName::Radio(_), .. } => "its `radio` is a real card",
            Attachment::Card { .. } | Attachment::Device { .. } => "its `interface` is a real card",
            Attachment::External => "with `host: external` it is a real machine",
        };
        let cause = format!("the virtual backend cannot run {}: {what}, {REASON}", node.name);
        let fault = scenario.group_of(node.id).name.fault(cause);
        return Err(fault.help("use `--backend auto`, or leave that node out"));
    }
    Ok(())
}
