//! From the first namespace until time 0.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use emud_node::control::Report;
use emud_world::NodeId;

use super::carrier::Carrier;
use super::fleet::{Fleet, News};
use super::stage::Backend;
use crate::folder::Folder;
use crate::plan::Plan;
use crate::progress::Progress;
use crate::results::log_tail;
use crate::start::StartAt;
use crate::status::Error;

/// Set-up is given up when no node has become ready for this long.
const PATIENCE: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(200);

/// Each step returns false if it was interrupted.
pub(super) struct SetUp<'a> {
    pub(super) plan: &'a Plan,
    pub(super) folder: &'a Folder,
    pub(super) progress: &'a Progress,
}

impl SetUp<'_> {
    /// Makes the first nodes, and waits until all are ready.
    pub(super) fn make_nodes(
        &self,
        fleet: &mut Fleet<'_>,
        carriers: &mut [Box<dyn Carrier + '_>],
        backend: Backend,
        nodes: &[NodeId],
    ) -> Result<bool, Error> {
        let (mut unmade, count) = (nodes.iter().copied().enumerate(), nodes.len());
        let mut awaited: BTreeSet<NodeId> =
            nodes.iter().copied().filter(|node| self.plan.runs_protocols(*node)).collect();
        let mut last_step = Instant::now();
        loop {
            let patience = match (unmade.next(), awaited.first()) {
                (Some((done, node)), _) => {
                    self.progress.starting(done, count);
                    fleet.add(node, backend)?;
                    for carrier in &mut *carriers {
                        let second = carrier.attach(node, &mut fleet.hub)?;
                        fleet.second_interfaces.extend(second.map(|name| (node, name)));
                    }
                    fleet.start_protocols(node)?;
                    last_step = Instant::now();
                    Duration::ZERO
                }
                (None, Some(late)) if last_step.elapsed() > PATIENCE => {
                    let name = &self.plan.scenario.node(*late).name;
                    return Err(Error::Broke(format!("{name} was not ready after {PATIENCE:?}")));
                }
                (None, Some(_)) => TICK,
                (None, None) => return Ok(true),
            };
            let Some(ready) = self.listen(fleet, patience)? else { return Ok(false) };
            for node in ready {
                awaited.remove(&node);
                last_step = Instant::now();
            }
        }
    }

    /// Waits until `start` is little more than `lead` away.
    pub(super) fn await_start(
        &self,
        fleet: &mut Fleet<'_>,
        start: StartAt,
        lead: Duration,
    ) -> Result<bool, Error> {
        if start.left() > lead {
            self.progress
                .tell(format_args!("ready; time 0 is in {:.1}s", start.left().as_secs_f64()));
        }
        while start.left() > lead + 2 * TICK {
            self.progress.waiting(start.left());
            if self.listen(fleet, TICK)?.is_none() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The nodes that have become ready, or nothing if the user has interrupted.
    fn listen(
        &self,
        fleet: &mut Fleet<'_>,
        patience: Duration,
    ) -> Result<Option<Vec<NodeId>>, Error> {
        let mut ready = Vec::new();
        for news in fleet.news(patience)? {
            match news {
                News::Report(node, Report::Ready) => ready.push(node),
                News::Exited(node, _, exit) => {
                    let name = &self.plan.scenario.node(node).name;
                    let tail = crate::terminal::quoted(&log_tail(&self.folder.log(name)));
                    return Err(Error::Broke(format!(
                        "{name} {exit} before the run started{tail}"
                    )));
                }
                News::Interrupted => return Ok(None),
                News::Report(..) | News::Started(..) | News::Interface(..) | News::Deserted => {}
            }
        }
        Ok(Some(ready))
    }
}
