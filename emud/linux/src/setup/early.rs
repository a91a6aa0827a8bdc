//! The commands that start before time 0, which waits until they are ready.

use std::time::{Duration, Instant};

use emud_host::Exit;
use emud_runner::Context;
use emud_runner::status::Error;
use emud_runner::terminal::counted;
use emud_world::{NodeId, Period};

use super::TICK;
use crate::nodes::{NodeEvent, Nodes, Role};
use crate::session::{Commands, Unready};

pub(super) enum Outcome {
    Ready,
    Interrupted,
    Failed(Unready),
}

pub(super) struct EarlyStart<'a> {
    context: Context<'a>,
    /// Those that are on at time 0, of the groups that start early.
    nodes: Vec<NodeId>,
}

impl<'a> EarlyStart<'a> {
    /// There is none if no node starts early.
    pub(super) fn of(context: Context<'a>) -> Option<Self> {
        let scenario = &context.plan.scenario;
        let is_early = |node: &NodeId| {
            scenario.group_of(*node).services.starts_early && scenario.is_on_at_first(*node)
        };
        let nodes = Vec::from_iter(context.plan.own().map(|node| node.id).filter(is_early));
        (!nodes.is_empty()).then_some(Self { context, nodes })
    }

    fn name(&self, node: NodeId) -> &str {
        &self.context.plan.scenario.node(node).name
    }

    /// What the session has to hear of meanwhile is added to `held`.
    pub(super) fn run(
        &self,
        commands: &mut Commands<'_>,
        nodes: &mut Nodes<'_>,
        held: &mut Vec<NodeEvent>,
    ) -> Result<Outcome, Error> {
        let Context { progress, handle, .. } = self.context;
        let who = match self.nodes[..] {
            [node] => self.name(node).into(),
            _ => counted(self.nodes.len(), "node"),
        };
        progress.tell(format_args!("time 0 waits for {who} to be ready"));
        for &node in &self.nodes {
            commands.switch_on(node);
            commands.request(node, nodes)?;
            if handle.interrupt().take() {
                return Ok(Outcome::Interrupted);
            }
        }
        let mut left = self.nodes.len();
        let mut last_step = Instant::now();
        loop {
            if let Some(unready) = commands.advance(nodes)? {
                return Ok(Outcome::Failed(unready));
            }
            let starting = commands.starting().count();
            let now_left = starting + commands.waiting().count();
            if std::mem::replace(&mut left, now_left) != now_left || starting > 0 {
                last_step = Instant::now();
            }
            if left == 0 {
                return Ok(Outcome::Ready);
            } else if let Some(unready) = self.stalled(commands, last_step.elapsed()) {
                return Ok(Outcome::Failed(unready));
            }
            progress.getting_ready(self.nodes.len() - left, self.nodes.len());
            for event in nodes.poll(commands.patience().min(TICK))? {
                if let Some(unready) = self.hear(event, commands, held)? {
                    return Ok(Outcome::Failed(unready));
                }
            }
            if handle.interrupt().take() {
                return Ok(Outcome::Interrupted);
            }
        }
    }

    /// A command that others wait to see completed has no `timeout` of its own, so it gets the
    /// longest of theirs.
    fn stalled(&self, commands: &Commands<'_>, idle: Duration) -> Option<Unready> {
        let scenario = &self.context.plan.scenario;
        let timeout = |(node, _)| Some(scenario.group_of(node).services.ready.as_ref()?.timeout);
        let timeout = commands.waiting().filter_map(timeout).max().filter(|most| idle > *most)?;
        let is_waiting = |node| commands.waiting().any(|(waiting, _)| waiting == node);
        let (waiting, node) = commands.waiting().find(|(_, blocker)| !is_waiting(*blocker))?;
        let waiting = self.name(waiting);
        let cause = format!("had not completed when {waiting} had waited {}", Period(timeout));
        Some(Unready { node, cause })
    }

    fn hear(
        &self,
        event: NodeEvent,
        commands: &mut Commands<'_>,
        held: &mut Vec<NodeEvent>,
    ) -> Result<Option<Unready>, Error> {
        let NodeEvent::Exited(node, Role::Program { may_fail, .. }, exit) = event else {
            return super::hold(self.context, event, held).map(|()| None);
        };
        let is_awaited = commands.waiting().any(|(_, blocker)| blocker == node);
        let has_failed = exit != Exit::Status(0) && (is_awaited || !may_fail);
        let failure = has_failed.then(|| Unready { node, cause: format!("its command {exit}") });
        Ok(commands.exited(node, exit).or(failure))
    }
}
