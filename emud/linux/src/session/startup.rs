//! Whose command may start, and whose has taken too long to get ready. No I/O.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_scenario::Scenario;
use emud_scenario::services::Condition;
use emud_world::{NodeId, Time};

/// A command that exits with status 0 may have left a daemon, which gets this long at most.
const AFTER_EXIT: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Stage {
    /// It has been killed, or is away.
    #[default]
    Off,
    /// Its command waits for others.
    Waiting,
    /// Its command has started, and is not ready yet.
    Starting,
    Ready,
}

#[derive(Debug, Clone, Copy, Default)]
struct Status {
    stage: Stage,
    paused_since: Option<Time>,
    /// Whether its command has exited with status 0.
    has_completed: bool,
}

/// Its times are by any one clock, which has to run before time 0 too.
pub(super) struct Startup<'a> {
    scenario: &'a Scenario,
    /// There is none for a node that another machine runs.
    nodes: Vec<Option<Status>>,
    waiting: BTreeSet<NodeId>,
    /// When each that is starting has to be ready.
    deadlines: BTreeMap<NodeId, Time>,
}

impl<'a> Startup<'a> {
    pub(super) fn new(scenario: &'a Scenario, is_local: impl Fn(NodeId) -> bool) -> Self {
        let nodes = scenario.all_nodes().map(|node| is_local(node.id).then(Status::default));
        Self { scenario, nodes: nodes.collect(), waiting: [].into(), deadlines: [].into() }
    }

    /// Takes in the next node.
    pub(super) fn admit(&mut self, is_local: bool) {
        self.nodes.push(is_local.then(Status::default));
    }

    fn status(&self, node: NodeId) -> Status {
        self.nodes[node.index()].unwrap_or_default()
    }

    fn change(&mut self, node: NodeId, change: impl FnOnce(&mut Status)) {
        if let Some(status) = &mut self.nodes[node.index()] {
            change(status);
        }
    }

    /// A node without a command is ready as soon as it is on, and what it depends on is.
    pub(super) fn switch_on(&mut self, node: NodeId) {
        if self.scenario.group_of(node).command.is_none() {
            self.change(node, |status| status.stage = Stage::Ready);
        }
    }

    /// Those that have started already go on, as they would on real machines.
    pub(super) fn switch_off(&mut self, node: NodeId) {
        self.change(node, |status| *status = Status::default());
        self.waiting.remove(&node);
        self.deadlines.remove(&node);
    }

    /// Has a node's command start as soon as it may, unless that was asked for before time 0.
    pub(super) fn request(&mut self, node: NodeId) {
        if self.status(node).stage == Stage::Off {
            self.change(node, |status| status.stage = Stage::Waiting);
            self.waiting.insert(node);
        }
    }

    pub(super) fn pause(&mut self, node: NodeId, now: Time) {
        self.change(node, |status| status.paused_since = Some(now));
    }

    /// The time for which it was frozen is not held against it.
    pub(super) fn resume(&mut self, node: NodeId, now: Time) {
        let since = self.status(node).paused_since;
        if let Some((deadline, since)) = self.deadlines.get_mut(&node).zip(since) {
            *deadline += now - since;
        }
        self.change(node, |status| status.paused_since = None);
    }

    pub(super) fn is_paused(&self, node: NodeId) -> bool {
        self.status(node).paused_since.is_some()
    }

    /// The first node that keeps this one's command from starting.
    pub(super) fn blocker(&self, node: NodeId) -> Option<NodeId> {
        let is_idle = |other| self.scenario.group_of(other).command.is_none();
        let holds = |other: NodeId, condition| {
            self.nodes[other.index()].is_none_or(|status| match condition {
                Condition::Completed => status.has_completed,
                _ if status.paused_since.is_some() => false,
                _ if is_idle(other) && self.blocker(other).is_some() => false,
                Condition::Started => matches!(status.stage, Stage::Starting | Stage::Ready),
                Condition::Ready => status.stage == Stage::Ready,
            })
        };
        let mut needs = self.scenario.group_of(node).services.prerequisites.iter();
        needs.find_map(|need| need.nodes.iter().copied().find(|it| !holds(*it, need.condition)))
    }

    /// Whether a node's command may start now. If so, it is taken to.
    pub(super) fn try_start(&mut self, node: NodeId, now: Time) -> bool {
        if !self.waiting.contains(&node) || self.is_paused(node) || self.blocker(node).is_some() {
            return false;
        }
        self.waiting.remove(&node);
        let mut stage = Stage::Ready;
        if let Some(ready) = &self.scenario.group_of(node).services.ready {
            self.deadlines.insert(node, now + ready.timeout);
            stage = Stage::Starting;
        }
        self.change(node, |status| status.stage = stage);
        true
    }

    pub(super) fn mark_ready(&mut self, node: NodeId) {
        if self.deadlines.remove(&node).is_some() {
            self.change(node, |status| status.stage = Stage::Ready);
        }
    }

    /// Notes that a node's command has exited with status 0.
    pub(super) fn complete(&mut self, node: NodeId, now: Time) {
        self.change(node, |status| status.has_completed = true);
        if let Some(deadline) = self.deadlines.get_mut(&node) {
            *deadline = (now + AFTER_EXIT).min(*deadline);
        }
    }

    pub(super) fn has_completed(&self, node: NodeId) -> bool {
        self.status(node).has_completed
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = NodeId> {
        self.waiting.iter().copied()
    }

    pub(super) fn starting(&self) -> impl Iterator<Item = NodeId> {
        self.deadlines.keys().copied()
    }

    /// The first node that has not got ready in time.
    pub(super) fn overdue(&self, now: Time) -> Option<NodeId> {
        self.starting().find(|node| self.deadlines[node] <= now && !self.is_paused(*node))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DB: NodeId = NodeId(0);
    const APP: NodeId = NodeId(1);

    fn scenario(depends_on: &str) -> Scenario {
        let text = format!(
            "nodes: {{db: {{command: x, ready: {{port: 1, timeout: 10s}}}}, \
             app: {{command: x, depends_on: {depends_on}}}, peer: {{count: 2}}}}"
        );
        emud_scenario::load_text("test", &text, &[]).unwrap()
    }

    fn at(seconds: u8) -> Time {
        Time::from_seconds(seconds.into())
    }

    /// The database has started at 0 s, and the other waits.
    fn begun(scenario: &Scenario) -> Startup<'_> {
        let mut startup = Startup::new(scenario, |_| true);
        startup.request(APP);
        assert!(!startup.try_start(APP, at(0)));
        startup.request(DB);
        assert!(startup.try_start(DB, at(0)));
        startup
    }

    #[test]
    fn a_node_with_nothing_to_run_passes_its_dependencies_on() {
        let text =
            "nodes: {db: {command: x, ready: {port: 1}}, app: {command: x, depends_on: [idle]},
            idle: {depends_on: [db]}}";
        let scenario = emud_scenario::load_text("test", text, &[]).unwrap();
        let mut startup = begun(&scenario);
        startup.switch_on(NodeId(2));
        assert!(!startup.try_start(APP, at(1)));
        startup.mark_ready(DB);
        assert!(startup.try_start(APP, at(1)));
    }

    #[test]
    fn each_condition_holds_from_its_own_moment() {
        let conditions = ["started", "healthy", "completed_successfully"];
        for (steps, condition) in conditions.into_iter().enumerate() {
            let scenario = scenario(&format!("{{db: {{condition: service_{condition}}}}}"));
            let mut startup = begun(&scenario);
            let mut started = vec![startup.try_start(APP, at(1))];
            startup.mark_ready(DB);
            started.push(startup.try_start(APP, at(2)));
            startup.complete(DB, at(3));
            started.push(startup.try_start(APP, at(3)));
            assert_eq!(started, [0, 1, 2].map(|step| step == steps), "{condition}");
        }
    }

    #[test]
    fn a_group_is_awaited_whole_but_for_what_other_machines_run() {
        let scenario = scenario("[peer]");
        let mut startup = begun(&scenario);
        startup.switch_on(NodeId(2));
        assert_eq!(startup.blocker(APP), Some(NodeId(3)));
        let mut startup = Startup::new(&scenario, |node| node != NodeId(3));
        startup.switch_on(NodeId(2));
        assert_eq!(startup.blocker(APP), None);
    }

    #[test]
    fn a_restarted_node_has_to_get_ready_again_and_one_that_is_on_starts_once() {
        let scenario = scenario("[db]");
        let mut startup = begun(&scenario);
        startup.mark_ready(DB);
        startup.request(DB);
        assert!(!startup.try_start(DB, at(1)));
        startup.switch_off(DB);
        startup.request(DB);
        assert!(startup.try_start(DB, at(20)) && !startup.try_start(APP, at(20)));
        assert_eq!([29, 30].map(|now| startup.overdue(at(now))), [None, Some(DB)]);
        startup.switch_off(APP);
        startup.mark_ready(DB);
        assert!(!startup.try_start(APP, at(31)));
    }

    #[test]
    fn a_pause_stops_the_timeout_and_holds_both_sides_back() {
        let scenario = scenario("[db]");
        let mut startup = begun(&scenario);
        startup.pause(DB, at(4));
        assert_eq!(startup.overdue(at(99)), None);
        startup.resume(DB, at(100));
        assert_eq!([105, 106].map(|now| startup.overdue(at(now))), [None, Some(DB)]);
        startup.mark_ready(DB);
        for node in [DB, APP] {
            startup.pause(node, at(110));
            assert!(!startup.try_start(APP, at(111)));
            startup.resume(node, at(112));
        }
        assert!(startup.try_start(APP, at(113)));
    }

    #[test]
    fn a_command_that_has_exited_gets_only_a_moment_more() {
        let scenario = scenario("[db]");
        let mut startup = begun(&scenario);
        startup.complete(DB, at(1));
        assert_eq!([3, 4].map(|now| startup.overdue(at(now))), [None, Some(DB)]);
    }
}
