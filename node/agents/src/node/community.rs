//! Founding and joining, and the brokers that keep the members' catalogs alike.
//!
//! Members announce a hash of their catalog. One that hears another hash sends a broker there.
//! They also pass on when each was last heard, so that all stop waiting for one that is long gone.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use emud_core::Context;
use emud_world::{NodeId, Time};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::job::Step;
use super::local::Local;
use super::transport::encoded;
use crate::agent::{Agent, Tour};
use crate::catalog::{Catalog, Offer, Profile};
use crate::presence::{MAX_SIGHTINGS, Presence, Sightings};
use crate::tally;
use crate::wire::Message;
use crate::wrapper::Record;

/// In seconds: until a member speaks when it has news, and between floods when it has none.
const SOON: [f64; 2] = [0.02, 0.15];
const NEWS: [f64; 2] = [0.2, 0.5];
const QUIET: [f64; 2] = [2.0, 4.0];
/// With more neighbours than this, announcements are rarer and shorter in proportion, so that
/// they do not fill the air.
const CROWD: f64 = 16.0;
/// A broker that is not home by then is given up.
const TOUR: Duration = Duration::from_secs(5);
/// The next one need not wait for it longer than this.
const HEADWAY: Duration = Duration::from_millis(500);
const STOPS: usize = 4;
/// Though others flood for it, a member does so itself this many times within `absence`.
const HEARTBEATS: u32 = 5;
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
    /// From then on, no other member's flood stands in for its own.
    heartbeat: Time,
    presence: Presence,
    /// The hash that another member last announced.
    echo: Option<u64>,
    /// The members that may know more, each with the hash that it announced.
    leads: BTreeMap<NodeId, Option<u64>>,
    /// When the catalog will have settled after the start, and when at the latest.
    settling: Option<[Time; 2]>,
    /// Those that use the community's name without its key.
    strangers: BTreeSet<NodeId>,
}

fn within(cx: &mut Context<'_>, [least, most]: [f64; 2]) -> Time {
    cx.now() + Duration::from_secs_f64(cx.random().random_range(least..most))
}

fn crowding(cx: &Context<'_>) -> f64 {
    (cx.neighbour_count() as f64 / CROWD).max(1.0)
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
            let stretch = crowding(cx);
            bring_forward(&mut self.call, within(cx, SOON.map(|it| it * stretch)));
            bring_forward(&mut self.flood, within(cx, NEWS.map(|it| it * stretch)));
        }
    }

    fn prolong_settling(&mut self, now: Time) {
        if let Some([calm, _]) = self.settling.as_mut().filter(|[calm, _]| now < *calm) {
            *calm = now + CALM;
        }
    }

    fn follow_lead(&mut self, cx: &mut Context<'_>, member: NodeId, digest: Option<u64>) {
        self.leads.insert(member, digest);
        self.prolong_settling(cx.now());
        let soonest = self.last_tour.map_or(Time::ZERO, |left| left + HEADWAY);
        bring_forward(&mut self.tour, within(cx, SOON).max(soonest));
    }

    pub(super) fn has_met_strangers(&self) -> bool {
        !self.strangers.is_empty()
    }

    /// Begins with the members that it met in earlier lives.
    pub(super) fn enter(&mut self, now: Time, local: &mut Local, met: BTreeMap<NodeId, Profile>) {
        self.is_member = !met.is_empty();
        self.settling = Some([now + CALM, now + local.config.patience]);
        self.presence = Presence::new(now, local.config.absence);
        self.heartbeat = now + local.config.absence / HEARTBEATS;
        for profile in met.into_values() {
            local.catalog.insert(profile);
        }
    }

    /// Brings the catalog's list of the absent up to date.
    pub(super) fn note_absences(&self, cx: &Context<'_>, catalog: &mut Catalog) {
        let others = catalog.profiles().keys().copied().filter(|member| *member != cx.id());
        catalog.absent = others.filter(|it| self.presence.is_absent(*it, cx.now())).collect();
    }

    /// A message of any kind has come from a member.
    pub(super) fn hear(&mut self, cx: &mut Context<'_>, member: NodeId) {
        if self.presence.hear(member, cx.now()) {
            self.announce_soon(cx);
        }
    }

    pub(super) fn on_sightings(&mut self, cx: &mut Context<'_>, sightings: &Sightings) {
        // Those who were apart from this member have not heard of its side either.
        if self.presence.merge(sightings, cx.now()) {
            self.announce_soon(cx);
        }
    }

    /// Whether another member has shown that it knows all that this one does.
    pub(super) fn is_echoed(&self, catalog: &Catalog) -> bool {
        self.echo == Some(catalog.digest())
    }

    pub(super) fn publish(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        offers: Vec<Offer>,
        has_left: bool,
    ) {
        let id = cx.id();
        let changes = local.catalog.profiles().get(&id).map_or(0, |own| own.version.1 + 1);
        let version = (local.transport.serial.life, changes);
        let profile = Profile {
            id,
            name: cx.name().into(),
            version,
            memory: local.config.memory,
            offers,
            has_left,
        };
        local.catalog.insert(profile);
        self.announce_soon(cx);
    }

    pub(super) fn on_stranger(&mut self, cx: &mut Context<'_>, name: &str, stranger: NodeId) {
        cx.count(tally::REFUSED, 1);
        if self.strangers.insert(stranger) {
            cx.log(format!("refused {stranger}, which has another key for the community `{name}`"));
        }
    }

    pub(super) fn on_announce(
        &mut self,
        cx: &mut Context<'_>,
        local: &Local,
        from: NodeId,
        digest: u64,
        is_flooded: bool,
    ) {
        cx.count(tally::JOINS, (!self.is_member).into());
        self.is_member = true;
        let is_alike = digest == local.catalog.digest();
        if is_alike {
            self.echo = Some(digest);
        } else {
            self.follow_lead(cx, from, Some(digest));
        }
        // In a crowd any flood will do, since the broker takes this member's news to its sender.
        if is_flooded && cx.now() < self.heartbeat && (is_alike || crowding(cx) > 1.0) {
            self.flood = Some(within(cx, QUIET));
        }
    }

    pub(super) fn tend(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        let now = cx.now();
        let has_come = |time: &mut Option<Time>| time.take_if(|at| *at <= now).is_some();
        let is_flooded = has_come(&mut self.flood);
        if has_come(&mut self.call) || is_flooded {
            cx.count(tally::FOUNDED, (!self.is_member).into());
            self.is_member = true;
            let most = (MAX_SIGHTINGS as f64 / crowding(cx)).ceil() as usize;
            let sightings = self.presence.sightings(most, cx.random());
            let message = Message::Announce(local.catalog.digest(), is_flooded, sightings);
            let sealed = local.transport.seal.close(now, None, &encoded(&message));
            if is_flooded {
                self.heartbeat = now + local.config.absence / HEARTBEATS;
                _ = cx.flood(local.config.hops, message.kind(), &sealed);
            } else {
                _ = cx.multicast(message.kind(), &sealed);
            }
            self.flood.get_or_insert_with(|| within(cx, QUIET));
        }
        if has_come(&mut self.tour) {
            self.begin_tour(cx, local);
        }
    }

    /// Of the members that announce the same, the nearest will do.
    fn begin_tour(&mut self, cx: &mut Context<'_>, local: &mut Local) {
        let mut leads = Vec::from_iter(std::mem::take(&mut self.leads));
        // A whole crowd would otherwise visit the same few.
        if crowding(cx) > 1.0 {
            leads.shuffle(cx.random());
        }
        leads.sort_by_key(|(member, _)| cx.hops_to(*member).unwrap_or(u8::MAX));
        let mut seen = BTreeSet::from([local.catalog.digest()]);
        leads.retain(|(_, digest)| digest.is_none_or(|digest| seen.insert(digest)));
        let mut itinerary = Vec::from_iter(leads.iter().take(STOPS).rev().map(|it| it.0));
        let Some(first) = itinerary.pop() else { return };
        let profiles = local.catalog.profiles().get(&cx.id()).cloned().into_iter().collect();
        let known = local.catalog.versions();
        let sightings = self.presence.sightings(MAX_SIGHTINGS, cx.random());
        let tour = Tour { home: cx.id(), known, profiles, sightings, itinerary };
        cx.count(tally::TOURS, 1);
        self.last_tour = Some(cx.now());
        local.migrate(cx, first, Agent::Tour(tour), cx.now() + TOUR);
    }

    /// Sends on a broker whose profiles it has [learnt](Self::learn), with what that lacks.
    pub(super) fn continue_tour(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        mut tour: Tour,
        until: Time,
    ) {
        if tour.home == cx.id() {
            self.last_tour = None;
            return;
        }
        let own = |member| local.catalog.profiles().get(member).map(|profile| &profile.version);
        if tour.known.iter().any(|(member, version)| own(member) < Some(version)) {
            self.follow_lead(cx, tour.home, None);
        }
        for profile in local.catalog.profiles().values().filter(|it| it.id != tour.home) {
            if tour.known.get(&profile.id) < Some(&profile.version) {
                if tour.known.insert(profile.id, profile.version).is_some() {
                    tour.profiles.retain(|old| old.id != profile.id);
                }
                tour.profiles.push(profile.clone());
            }
        }
        let next = tour.itinerary.pop().unwrap_or(tour.home);
        tour.profiles.retain(|profile| next != tour.home || profile.id != next);
        tour.sightings = self.presence.sightings(MAX_SIGHTINGS, cx.random());
        local.migrate(cx, next, Agent::Tour(tour), until);
    }

    /// Returns whether the profile shows that its member has restarted.
    pub(super) fn learn(
        &mut self,
        cx: &mut Context<'_>,
        local: &mut Local,
        profile: &Profile,
    ) -> bool {
        let known = local.catalog.profiles().get(&profile.id).map(|old| old.version);
        if profile.id == cx.id() || known >= Some(profile.version) {
            return false;
        }
        local.catalog.insert(profile.clone());
        self.prolong_settling(cx.now());
        self.announce_soon(cx);
        let record = Record::Met(profile.clone());
        local.database.run(cx, |wrapper| wrapper.ledger.write(record).map(|()| Step::Nothing));
        known.is_some_and(|(life, _)| life < profile.version.0)
    }
}
