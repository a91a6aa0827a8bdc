//! A radio medium out of the kernel's own parts, in the hub.
//!
//! A frame takes its airtime in a netem queue on its sender's interface. At the hub's end of that
//! veth, one rule for each link copies it to the receiver's veth, into a *lane*: a netem queue with
//! the link's delay, jitter and loss. Links to one receiver that are alike share a lane. A lane
//! lasts as long as its receiver, so copies in flight outlive their link and its count of losses stays.
//! On a switch, the copies first pass one more queue, which is the receiver's port.

pub(crate) mod ends;
mod lanes;
pub(crate) mod sender;

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{InterfaceId, Seed};

use self::lanes::{LaneState, Lanes};
use crate::HostError;
use crate::error::{Attempt, Facility};
use crate::hub::{hub_end, interface_at};
use crate::netlink::filters::{self, Action, Frames, Hook, Rule};
use crate::netlink::tc::{self, Classes, GilbertElliott, Netem};
use crate::netlink::{Netlink, Request, is_gone};

/// What a link does to each copy.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Impairment {
    /// The mean delay.
    pub delay: Duration,
    /// How much that varies either way, up to [`NetemLinks::MAX_JITTER`].
    pub jitter: Duration,
    /// The chance of loss, from 0 to 1.
    pub loss: f64,
    /// Unless losses are independent.
    pub bursts: Option<Bursts>,
}

/// Losses that come in runs.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Bursts {
    /// The chances that a run begins at a copy, and that it ends.
    pub chances: [f64; 2],
    /// The link's sender. A lane has one state, so no other link may share it. Any change of the
    /// link draws that state anew, since the kernel neither keeps it nor tells it.
    pub sender: InterfaceId,
}

/// Where a link is in the kernel.
#[derive(Clone, Copy, PartialEq)]
struct Link {
    /// Its number among its sender's rules.
    rule: u16,
    lane: u16,
}

#[derive(Default)]
struct Sender {
    links: BTreeMap<InterfaceId, Link>,
    /// The rule numbers below the highest in use that are free again.
    free: Vec<u16>,
}

#[derive(Default)]
struct Receiver {
    lanes: Lanes,
    /// For each lane, the rule that copies a frame into it. It is the same for every sender.
    rules: Vec<Rule>,
}

impl Impairment {
    fn netem(self, seed: Seed) -> Netem {
        // The chain starts in its stationary state, so a brief contact loses its share too.
        let starts_losing = (seed.named("state").0 as f64) < self.loss * u64::MAX as f64;
        Netem {
            // The limit counts copies in flight, which only the senders' rates should bound.
            limit: u32::MAX / 2,
            bytes_per_second: 0,
            delay: self.delay,
            jitter: self.jitter,
            loss: self.loss,
            bursts: self
                .bursts
                .map(|Bursts { chances, .. }| GilbertElliott { chances, starts_losing }),
            seed: seed.0,
        }
    }
}

/// The links of a run, as the kernel has them.
pub struct NetemLinks {
    netlink: Netlink,
    seed: Seed,
    senders: BTreeMap<InterfaceId, Sender>,
    receivers: BTreeMap<InterfaceId, Receiver>,
    unsent: Vec<Request>,
    requests: u64,
    /// On the way to interfaces that have gone.
    past: LinkDrops,
}

/// The copies that have not got from the hub to their receivers.
#[derive(Debug, Clone, Copy, Default)]
pub struct LinkDrops {
    /// Those that their links lost.
    pub lost: u64,
    /// Those that found a port's queue full.
    pub overflowed: u64,
}

impl NetemLinks {
    /// The most receivers that a sender can have at once.
    pub const MAX_LINKS: usize = filters::LAST_RULE as usize - 1;
    /// netem keeps jitter in 31 bits of nanoseconds.
    pub const MAX_JITTER: Duration = Duration::from_nanos(i32::MAX as u64);
    /// So many changes go well into one call of [`Self::flush`].
    pub const BATCH: usize = 32;

    pub(crate) fn new(netlink: Netlink, seed: Seed) -> Self {
        Self {
            netlink,
            seed,
            senders: BTreeMap::new(),
            receivers: BTreeMap::new(),
            unsent: Vec::new(),
            requests: 0,
            past: LinkDrops::default(),
        }
    }

    /// Brings a link up, changes it or takes it down, with the next [`Self::flush`].
    ///
    /// That takes one request, or up to three if the receiver has no lane of this kind yet.
    pub fn set(&mut self, from: InterfaceId, to: InterfaceId, impairment: Option<Impairment>) {
        let sender = self.senders.entry(from).or_default();
        let receiver = self.receivers.entry(to).or_default();
        let old = sender.links.remove(&to);
        if let Some(old) = old {
            receiver.lanes.leave(old.lane);
        }
        let Some(impairment) = impairment else {
            if let Some(old) = old {
                self.unsent.push(filters::remove_rule(hub_end(from), Hook::Ingress, old.rule));
                sender.free.push(old.rule);
            }
            return;
        };
        let (lane, state) = receiver.lanes.join(impairment, old.map(|old| old.lane));
        if state == LaneState::New {
            self.unsent.push(tc::class(hub_end(to), Classes::USUAL, lane));
            let actions = [Action::Classify(lane), Action::Mirror(hub_end(to))];
            receiver.rules.push(Rule::new(Frames::All, &actions));
        }
        // A burst does not carry over from the last time that the link was up.
        if state != LaneState::Ready || impairment.bursts.is_some() {
            let seed = self.seed.numbered(self.requests + self.unsent.len() as u64);
            self.unsent.push(tc::class_netem(
                hub_end(to),
                Classes::USUAL,
                lane,
                &impairment.netem(seed),
            ));
        }
        let number = match old {
            Some(old) => old.rule,
            None => sender.free.pop().unwrap_or(sender.links.len() as u16 + 1),
        };
        let link = Link { rule: number, lane };
        sender.links.insert(to, link);
        if old != Some(link) {
            let rule = &receiver.rules[usize::from(lane) - 1];
            self.unsent.push(rule.attach(hub_end(from), Hook::Ingress, number));
        }
    }

    /// Has the kernel make the changes. They are in force when this returns.
    pub fn flush(&mut self) -> Result<(), HostError> {
        let unsent = std::mem::take(&mut self.unsent);
        self.requests += unsent.len() as u64;
        for batch in unsent.chunks(3 * Self::BATCH) {
            let errors = self.netlink.execute_batch(batch).to(Facility::Other, "change links")?;
            // A user's program may do away with its interface, as is its right. A rule that
            // pointed there was then never made, and so cannot be removed.
            let was_unmade = |error: &std::io::Error| error.raw_os_error() == Some(libc::ENOENT);
            if let Some(error) = errors.into_iter().find(|e| !is_gone(e) && !was_unmade(e)) {
                return Err(error).to(Facility::Other, "change a link");
            }
        }
        Ok(())
    }

    /// How many netlink requests have been made.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// Forgets an interface whose links are all down, before its veth goes.
    pub fn retire(&mut self, interface: InterfaceId) -> Result<(), HostError> {
        self.flush()?;
        self.senders.remove(&interface);
        if self.receivers.remove(&interface).is_some() {
            self.past = self.drops_at(|receiver| receiver == interface)?;
        }
        Ok(())
    }

    /// What the links and the ports have dropped.
    pub fn drops(&self) -> Result<LinkDrops, HostError> {
        self.drops_at(|receiver| self.receivers.contains_key(&receiver))
    }

    /// The past ones, and those on the way to some receivers.
    fn drops_at(&self, is_wanted: impl Fn(InterfaceId) -> bool) -> Result<LinkDrops, HostError> {
        let queues = self.netlink.netem_drops().to(Facility::Other, "read the links' counters")?;
        // By receiver, its lanes' and its port's.
        let mut counts = BTreeMap::<u32, [u64; 2]>::new();
        for queue in queues.iter().filter(|it| interface_at(it.index).is_some_and(&is_wanted)) {
            counts.entry(queue.index).or_default()[usize::from(queue.is_root)] += queue.drops;
        }
        let mut drops = self.past;
        for [lanes, port] in counts.into_values() {
            drops.lost += lanes;
            drops.overflowed += port.saturating_sub(lanes);
        }
        Ok(drops)
    }
}
