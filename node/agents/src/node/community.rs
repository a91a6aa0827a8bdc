//! Founding and joining, and the brokers that keep the members' catalogs alike.
//!
//! Members announce a hash of their catalog. One that hears another hash sends a broker there.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};
use rand::RngExt;

use super::{Node, encoded};
use crate::agent::{Agent, Tour};
use crate::catalog::{Offer, Profile};
use crate::tally;
use crate::wire::Message;
use crate::wrapper::Record;

/// In seconds: until a member speaks when it has news, and between floods when it has none.
const SOON: [f64; 2] = [0.02, 0.15];
const NEWS: [f64; 2] = [0.2, 0.5];
const QUIET: [f64; 2] = [2.0, 4.0];
/// A broker that is not home by then is given up.
const TOUR: Duration = Duration::from_secs(5);
/// The next one need not wait for it longer than this.
const HEADWAY: Duration = Duration::from_millis(500);
const STOPS: usize = 4;
/// A newcomer that has learnt nothing for this long takes its catalog to be whole.
const CALM: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Community {
    is_member: bool,
    /// When it next announces itself to its neighbours and to all, and when its broker next leaves.
    call: Option<Time>,
    flood: Option<Time>,
    tour: Option<Time>,
    last_tour: Option<Time>,
    /// The members that may know more, each with the hash that it announced.
    leads: BTreeMap<NodeId, Option<u64>>,
    /// When the catalog will have settled after the start, and when at the latest.
    settling: Option<[Time; 2]>,
    /// Those that use the community's name without its key.
    pub(super) strangers: BTreeSet<NodeId>,
}

fn within(cx: &mut Context<'_>, [least, most]: [f64; 2]) -> Time {
    cx.now() + Duration::from_secs_f64(cx.random().random_range(least..most))
}

fn bring_forward(time: &mut Option<Time>, to: Time) {
    *time = Some(time.map_or(to, |at| at.min(to)));
}

impl Community {
    pub(super) fn due(&self) -> Time {
        [self.call, self.flood, self.tour].into_iter().flatten().min().unwrap_or(Time::NEVER)
    }

    pub(super) fn settled(&self) -> Time {
        self.settling.map_or(Time::NEVER, |[calm, latest]| calm.min(latest))
    }

    pub(super) fn announce_soon(&mut self, cx: &mut Context<'_>) {
        if self.settling.is_some() {
            bring_forward(&mut self.call, within(cx, SOON));
            bring_forward(&mut self.flood, within(cx, NEWS));
        }
    }

    fn stir(&mut self, now: Time) {
        if let Some([calm, _]) = self.settling.as_mut().filter(|[calm, _]| now < *calm) {
            *calm = now + CALM;
        }
    }

    fn follow_lead(&mut self, cx: &mut Context<'_>, member: NodeId, digest: Option<u64>) {
        self.leads.insert(member, digest);
        self.stir(cx.now());
        let soonest = self.last_tour.map_or(Time::ZERO, |left| left + HEADWAY);
        bring_forward(&mut self.tour, within(cx, SOON).max(soonest));
    }
}

impl Node {
    pub(super) fn enter(&mut self, cx: &mut Context<'_>, met: BTreeMap<NodeId, Profile>) {
        (self.community.is_member, self.catalog.0) = (!met.is_empty(), met);
        self.community.settling = Some([cx.now() + CALM, cx.now() + self.conduct.patience]);
    }

    pub(super) fn publish(&mut self, cx: &mut Context<'_>, offers: Vec<Offer>) {
        let edition =
            (self.serial.life, self.catalog.0.get(&self.id).map_or(0, |own| own.edition.1 + 1));
        let (id, name, memory) = (self.id, cx.name().into(), self.conduct.memory);
        self.catalog.0.insert(id, Profile { id, name, edition, memory, offers });
        self.community.announce_soon(cx);
    }

    pub(super) fn on_stranger(&mut self, cx: &mut Context<'_>, stranger: NodeId) {
        cx.count(tally::REFUSED, 1);
        if self.community.strangers.insert(stranger) {
            cx.log(format!(
                "refused {stranger}, which has another key for the community `{}`",
                self.conduct.community
            ));
        }
    }

    pub(super) fn on_announce(
        &mut self,
        cx: &mut Context<'_>,
        from: NodeId,
        digest: u64,
        is_flooded: bool,
    ) {
        cx.count(tally::JOINS, (!std::mem::replace(&mut self.community.is_member, true)).into());
        if digest != self.catalog.digest() {
            self.community.follow_lead(cx, from, Some(digest));
        } else if is_flooded {
            self.community.flood = Some(within(cx, QUIET));
        }
    }

    pub(super) fn tend_community(&mut self, cx: &mut Context<'_>) {
        let now = cx.now();
        let has_come = |time: &mut Option<Time>| time.take_if(|at| *at <= now).is_some();
        let is_flooded = has_come(&mut self.community.flood);
        if has_come(&mut self.community.call) || is_flooded {
            cx.count(
                tally::FOUNDED,
                (!std::mem::replace(&mut self.community.is_member, true)).into(),
            );
            let message = Message::Announce(self.catalog.digest(), is_flooded);
            let sealed = self.seal.close(now, None, &encoded(&message));
            _ = match is_flooded {
                true => cx.flood(self.conduct.hops, message.kind(), &sealed),
                false => cx.multicast(message.kind(), &sealed),
            };
            self.community.flood.get_or_insert_with(|| within(cx, QUIET));
        }
        if has_come(&mut self.community.tour) {
            self.begin_tour(cx);
        }
    }

    /// Of the members that announce the same, the nearest will do.
    fn begin_tour(&mut self, cx: &mut Context<'_>) {
        let mut leads = Vec::from_iter(std::mem::take(&mut self.community.leads));
        leads.sort_by_key(|(member, _)| cx.hops_to(*member).unwrap_or(u8::MAX));
        let mut seen = BTreeSet::from([self.catalog.digest()]);
        leads.retain(|(_, digest)| digest.is_none_or(|digest| seen.insert(digest)));
        let mut itinerary = Vec::from_iter(leads.iter().take(STOPS).rev().map(|it| it.0));
        let Some(first) = itinerary.pop() else { return };
        let profiles = self.catalog.0.get(&self.id).cloned().into_iter().collect();
        let tour = Tour { home: self.id, known: self.catalog.editions(), profiles, itinerary };
        cx.count(tally::TOURS, 1);
        self.community.last_tour = Some(cx.now());
        self.migrate(cx, first, Agent::Tour(tour), cx.now() + TOUR);
    }

    pub(super) fn on_tour(&mut self, cx: &mut Context<'_>, mut tour: Tour, until: Time) {
        tour.profiles.iter().for_each(|profile| self.learn(cx, profile));
        if tour.home == self.id {
            self.community.last_tour = None;
            return self.take_up_questions(cx);
        }
        let own = self.catalog.editions();
        if tour.known.iter().any(|(member, edition)| own.get(member) < Some(edition)) {
            self.community.follow_lead(cx, tour.home, None);
        }
        for profile in self.catalog.0.values().filter(|it| it.id != tour.home) {
            if tour.known.get(&profile.id) < Some(&profile.edition) {
                tour.known.insert(profile.id, profile.edition);
                tour.profiles.retain(|old| old.id != profile.id);
                tour.profiles.push(profile.clone());
            }
        }
        let next = tour.itinerary.pop().unwrap_or(tour.home);
        tour.profiles.retain(|profile| next != tour.home || profile.id != next);
        self.migrate(cx, next, Agent::Tour(tour), until);
        self.take_up_questions(cx);
    }

    fn learn(&mut self, cx: &mut Context<'_>, profile: &Profile) {
        let known = self.catalog.0.get(&profile.id).map(|old| old.edition);
        if profile.id == self.id || known >= Some(profile.edition) {
            return;
        }
        self.catalog.0.insert(profile.id, profile.clone());
        self.community.stir(cx.now());
        self.community.announce_soon(cx);
        let record = Record::Met(profile.clone());
        self.durably(cx, |wrapper| wrapper.ledger.write(record), |_, _, ()| ());
        if known.is_some_and(|(life, _)| life < profile.edition.0) {
            self.send_missions_again(cx, profile.id);
            self.send_clones_again(cx, profile.id);
        }
    }
}
