//! What netem cannot honour.

use std::collections::BTreeSet;

use emud_engine::Engine;
use emud_host::NetemLinks;
use emud_medium::{LinkChange, Preview};
use emud_runner::Plan;
use emud_scenario::{Access, Action, Interface, PropagationModel, Scenario, Senders, Sending};
use emud_world::{BitRate, Fault, InterfaceId, NodeId, Period, Time};

/// How far a rate may be from the one asked for.
const RATE_TOLERANCE: f64 = 0.001;
const BURST_LIMIT: &str = "netem cannot keep a `burst` going through a change of its link";
const HELP: &str = "use `backend: userspace`";

pub(super) fn bytes_per_second(rate: BitRate) -> u64 {
    (rate.0 + 4) / 8
}

/// Refuses a scenario that asks for netem and for more than netem can do.
pub(crate) fn check(plan: &Plan) -> Result<(), Fault> {
    match first_excess(plan, NetemLinks::MAX_LINKS) {
        Some((node, cause)) => Err(plan.scenario.group_of(node).name.fault(cause).help(HELP)),
        None => Ok(()),
    }
}

/// Why `auto` should pass netem over, though the kernel has it.
pub(crate) fn objection(plan: &Plan) -> Option<String> {
    // A frame's receptions come due together, and the kernel drops those past its backlog.
    let backlog = std::fs::read_to_string("/proc/sys/net/core/netdev_max_backlog").ok();
    let backlog = backlog.and_then(|text| text.trim().parse().ok()).unwrap_or(1000);
    first_excess(plan, NetemLinks::MAX_LINKS.min(backlog)).map(|(_, cause)| cause)
}

/// Refuses a live event that netem cannot honour.
pub(crate) fn check_event(engine: &mut Engine, action: &Action) -> Result<(), Fault> {
    let cause = excess_of_action(action)
        .or_else(|| may_disturb_burst(engine, action).then(|| BURST_LIMIT.into()));
    cause.map_or(Ok(()), |cause| Err(Fault::new(cause).help(HELP)))
}

/// The same for the new node of one.
pub(crate) fn check_addition(scenario: &Scenario, node: NodeId) -> Result<(), Fault> {
    let cause = scenario.interfaces_of(node).find_map(|own| excess_of_interface(scenario, own));
    cause.map_or(Ok(()), |cause| Err(Fault::new(cause).help(HELP)))
}

fn excess_of_interface(scenario: &Scenario, own: &Interface) -> Option<String> {
    if scenario.network_of(own.id).medium.access == Access::Shared {
        return Some("netem has no carrier sense, which `access: shared` needs".into());
    }
    excess(Some(own.sending.rate), Some(own.sending.jitter))
}

/// The first setting that netem cannot honour, with a node that has it.
fn first_excess(
    Plan { scenario, preview, .. }: &Plan,
    most_receivers: usize,
) -> Option<(NodeId, String)> {
    let mut emulated = scenario.all_interfaces().filter(|it| it.attachment.is_emulated());
    let first = emulated.clone().next()?.node;
    let of_groups = emulated.find_map(|own| Some((own.node, excess_of_interface(scenario, own)?)));
    let mut listed = scenario.links.iter();
    let of_lists = listed.find_map(|link| {
        let edit = link.quality.as_ref()?;
        Some((link.from, excess(edit.rate, edit.jitter)?))
    });
    let of_events =
        scenario.events.iter().find_map(|event| Some((first, excess_of_action(&event.action)?)));
    if let Some(found) = of_groups.or(of_lists).or(of_events) {
        return Some(found);
    }

    let node = |interface| scenario.node(scenario.interface(interface).node);
    if let Some(&LinkChange { at, from, to, .. }) = change_amid_bursts(preview) {
        let [sender, receiver] = [from, to].map(|end| &node(end).name);
        return Some((
            node(from).id,
            format!("{BURST_LIMIT}, as from {sender} to {receiver} at {at}"),
        ));
    }
    if may_change_amid_bursts(scenario, preview.until) {
        return Some((first, format!("{BURST_LIMIT}, as may come after {}", preview.until)));
    }
    let (busiest, receivers) = busiest(scenario, preview);
    let name = &node(busiest).name;
    let cause =
        format!("{name} reaches {receivers} nodes at once, and the kernel only {most_receivers}");
    (receivers > most_receivers).then(|| (node(busiest).id, cause))
}

fn excess(rate: Option<BitRate>, jitter: Option<Period>) -> Option<String> {
    let is_off = |rate: &BitRate| {
        (8 * bytes_per_second(*rate)).abs_diff(rate.0) as f64 > RATE_TOLERANCE * rate.0 as f64
    };
    if let Some(rate) = rate.filter(is_off) {
        return Some(format!("netem counts whole bytes a second, not {}bit", rate.0));
    }
    let jitter = jitter.filter(|jitter| jitter.0 > NetemLinks::MAX_JITTER)?;
    Some(format!("netem's jitter ends at 2.147s, short of {jitter}"))
}

fn excess_of_action(action: &Action) -> Option<String> {
    match action {
        Action::Link(_, _, edit) => excess(edit.rate, edit.jitter),
        Action::Medium(_, edit) => {
            excess(edit.rate.and_then(emud_scenario::Rate::fixed), edit.jitter)
        }
        _ => None,
    }
}

/// The sender with the most receivers at once, and how many.
fn busiest(scenario: &Scenario, preview: &Preview) -> (InterfaceId, usize) {
    let mut receivers = vec![BTreeSet::new(); scenario.interface_count()];
    let mut most = (InterfaceId(0), 0);
    for change in preview.links() {
        let own = &mut receivers[change.from.index()];
        if change.quality.is_some() {
            own.insert(change.to);
        } else {
            own.remove(&change.to);
        }
        if own.len() > most.1 {
            most = (change.from, own.len());
        }
    }
    most
}

/// The first change of a link that loses in bursts both before and after it.
fn change_amid_bursts(preview: &Preview) -> Option<&LinkChange> {
    let mut bursty = BTreeSet::new();
    for change in preview.links() {
        let link = (change.from, change.to);
        if change.quality.is_none_or(|quality| quality.bursts().is_none()) {
            bursty.remove(&link);
        } else if !bursty.insert(link) && change.at > Time::ZERO {
            return Some(change);
        }
    }
    None
}

fn fades(sending: &Sending) -> bool {
    sending.propagation.model() != PropagationModel::Disk
}

fn sets_burst(action: &Action) -> bool {
    matches!(action, Action::Medium(_, edit) if edit.burst.is_some())
}

fn edits_links(action: &Action) -> bool {
    matches!(action, Action::Link(..) | Action::Medium(..))
}

/// Whether the settings allow for such a change from a time on, where the links are not known.
fn may_change_amid_bursts(scenario: &Scenario, from: Time) -> bool {
    let mut senders = scenario.all_interfaces().map(|interface| &interface.sending);
    let has_bursts = senders.clone().any(|sending| sending.burst.is_some())
        || scenario.events.iter().any(|event| sets_burst(&event.action));
    let may_change = senders.any(fades)
        || scenario.events.iter().any(|event| event.at >= from && edits_links(&event.action))
        || scenario.links.iter().any(|link| link.quality.is_some());
    from < Time::NEVER && has_bursts && may_change
}

/// Whether a live event may change a link amid bursts, or lead to that.
fn may_disturb_burst(engine: &mut Engine, action: &Action) -> bool {
    if !edits_links(action) && !matches!(action, Action::Move(..)) {
        return false;
    }
    let scenario = engine.scenario().clone();
    let conditions = engine.planner().conditions();
    let senders = Vec::from_iter(conditions.interfaces().map(|it| *conditions.sending(it.id)));
    let mut nodes = scenario.all_nodes().take(conditions.state().node_count());
    let anyone_moves = nodes.any(|node| !conditions.track(node.id).is_fixed());
    let pending = || engine.timeline().pending().map(|(_, action)| action);
    let has_bursts = senders.iter().any(|sending| sending.burst.is_some());
    if !(has_bursts || sets_burst(action) || pending().any(sets_burst)) {
        return false;
    }
    let anyone_fades = senders.iter().any(fades);
    let (loss, edits_quality) = match action {
        Action::Link(_, _, edit) => (edit.loss, true),
        Action::Medium(_, edit) => {
            let sets_quality = edit.delay.or(edit.jitter).is_some() || edit.loss.is_some();
            (edit.loss, sets_quality || sets_burst(action) || anyone_fades)
        }
        _ => return anyone_fades,
    };
    let may_lead_to_it =
        pending().any(edits_links) || sets_burst(action) && anyone_fades && anyone_moves;
    let ends_bursts = loss.is_some_and(|loss| loss.0 == 1.0 || loss.0 == 0.0 && !anyone_fades);
    let is_affected = |from, to| {
        let is_among =
            |senders: &Senders, end| senders.contains(&scenario, scenario.interface(end));
        let is_wired = scenario.network_of(from).medium.wired;
        match action {
            Action::Link(sender, receiver, _) => (from, to) == (*sender, *receiver),
            Action::Medium(senders, _) => {
                is_among(senders, from) || is_wired && is_among(senders, to)
            }
            _ => true,
        }
    };
    let mut bursty =
        engine.planner().links().filter(|(.., link)| link.is_some_and(|it| it.bursts().is_some()));
    may_lead_to_it
        || edits_quality && !ends_bursts && bursty.any(|(from, to, _)| is_affected(from, to))
}
