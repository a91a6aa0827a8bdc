//! The datagrams of one flow: those under way, and those counted as lost that may yet turn up.

use std::collections::{BTreeSet, VecDeque};

use emud_report::{Fates, FlowSum, Loss};
use emud_scenario::Flow;
use emud_world::{NodeId, Time};

use crate::backlogs::Backlogs;
use crate::journey::Journey;
use crate::outages::{Found, Outages};

pub(crate) struct FollowedFlow {
    index: u32,
    /// Both are in order of number.
    unjudged: VecDeque<Journey>,
    missing: VecDeque<Journey>,
    /// The nodes that last passed one on unseen.
    tunnels: BTreeSet<NodeId>,
    pub(crate) outages: Outages,
    /// The fewest hops, and the topology's revision that this holds for.
    pub(crate) shortest: (Option<u32>, u64),
}

impl FollowedFlow {
    pub(crate) fn new(index: u32, flow: &Flow) -> Self {
        Self {
            index,
            unjudged: VecDeque::new(),
            missing: VecDeque::new(),
            tunnels: BTreeSet::new(),
            outages: Outages::new(flow.interval),
            shortest: (None, 0),
        }
    }

    pub(crate) fn begin(&mut self, journey: Journey) {
        self.unjudged.push_back(journey);
    }

    #[inline]
    pub(crate) fn find(&mut self, number: u32) -> Option<&mut Journey> {
        find(&mut self.unjudged, number).or_else(|| find(&mut self.missing, number))
    }

    /// The same, for one that is now seen with `node`. If that has held it and, as `is_onward` says,
    /// now passes it on, this also gives since when. If another has, it has come through a tunnel.
    #[inline]
    pub(crate) fn find_with(
        &mut self,
        number: u32,
        node: NodeId,
        is_onward: impl FnOnce(&Journey) -> bool,
    ) -> Option<(&mut Journey, Option<Time>)> {
        let journey =
            find(&mut self.unjudged, number).or_else(|| find(&mut self.missing, number))?;
        if !(journey.is_held() && is_onward(journey)) {
            return Some((journey, None));
        }
        if journey.holder != node {
            journey.is_tunnelled = true;
            self.tunnels.insert(journey.holder);
            return Some((journey, None));
        }
        self.tunnels.remove(&node);
        let held_since = journey.held_since;
        Some((journey, Some(held_since)))
    }

    /// Counts the oldest that has not been. Returns whether it may yet turn up, and any outage that
    /// it shows to have ended. One that is not due by `end` shows nothing.
    pub(crate) fn judge_next(
        &mut self,
        end: Time,
        backlogs: &Backlogs,
        fates: &mut Fates,
    ) -> (bool, Option<Found>) {
        let Some(mut journey) = self.unjudged.pop_front() else { return (false, None) };
        let flow = self.index as usize;
        let had_path = journey.shortest.is_some();
        fates.judged[flow].sent += 1;
        if had_path {
            fates.judged[flow].reachable += 1;
            fates.add(journey.sent, flow, FlowSum::Reachable, 1);
        }
        let fate = count(&mut journey, self.index, &self.tunnels, backlogs, fates);
        let is_due = fate.is_ok() || journey.sent + self.outages.least_latency() < end;
        let found = if is_due { self.outages.add(journey.sent, had_path, fate) } else { None };
        let is_missing = fate.is_err() && !journey.is_gone();
        if is_missing {
            self.missing.push_back(journey);
        }
        (is_missing, found)
    }

    /// Counts anew one that has been seen again, if it was counted as lost.
    #[inline]
    pub(crate) fn revise(&mut self, number: u32, backlogs: &Backlogs, fates: &mut Fates) {
        if self.missing.back().is_some_and(|last| number <= last.number)
            && let Some(journey) = find(&mut self.missing, number)
            && let Some((node, loss)) = journey.verdict.take()
        {
            fates.withdraw_loss(journey.sent, self.index as usize, node, loss);
            _ = count(journey, self.index, &self.tunnels, backlogs, fates);
        }
    }

    pub(crate) fn forget_oldest_missing(&mut self) {
        self.missing.pop_front();
    }
}

#[inline]
fn find(journeys: &mut VecDeque<Journey>, number: u32) -> Option<&mut Journey> {
    // Those under way mostly have no gaps in their numbers.
    let guess = number.checked_sub(journeys.front()?.number)? as usize;
    let place = match journeys.get(guess) {
        Some(journey) if journey.number == number => guess,
        _ => journeys.binary_search_by_key(&number, |journey| journey.number).ok()?,
    };
    journeys.get_mut(place)
}

/// Counts its arrival or its loss, and returns which.
fn count(
    journey: &mut Journey,
    flow: u32,
    tunnels: &BTreeSet<NodeId>,
    backlogs: &Backlogs,
    fates: &mut Fates,
) -> Result<Time, Loss> {
    let Some((arrived, hops_by_ttl)) = journey.arrival else {
        let loss = journey.loss(|| {
            if tunnels.contains(&journey.holder) {
                Loss::Untraced
            } else if backlogs.has(journey.holder, flow, journey.held_since) {
                Loss::Queue
            } else {
                Loss::NoRoute
            }
        });
        journey.verdict = Some((journey.holder, loss));
        fates.add_loss(journey.sent, flow as usize, journey.holder, loss);
        return Err(loss);
    };
    let judged = &mut fates.judged[flow as usize];
    judged.delivered_when_reachable += u64::from(journey.shortest.is_some());
    if journey.is_tunnelled {
        judged.untraced += 1;
        return Ok(arrived);
    }
    // A mesh below IP leaves the TTL alone, and a device's frames may be out of sight.
    let hops = journey.transmissions.max(hops_by_ttl.into());
    judged.traced += 1;
    judged.hops += u64::from(hops);
    if let Some(shortest) = journey.shortest {
        judged.stretched += 1;
        // A shorter way may have come up since it was sent.
        judged.stretch += f64::from(hops) / f64::from(shortest.min(hops));
    }
    Ok(arrived)
}
