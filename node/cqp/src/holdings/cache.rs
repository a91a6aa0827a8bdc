//! Instances from providers and peers, until their lifetime ends or their room is needed.

use std::collections::BTreeSet;
use std::sync::Arc;

use emud_query::{Numbers, Prefilter};
use emud_world::Time;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::preferences::{Claim, Preferences};
use super::{Instance, InstanceId, warm_up};

/// An instance from one of the node's own providers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provided {
    /// When it comes into being.
    pub(crate) from: Time,
    pub(crate) instance: Arc<Instance>,
}

/// The id and the weight are here too, so that looking through a cache reads no instance.
pub(crate) struct Entry {
    pub(crate) instance: Arc<Instance>,
    pub(crate) id: InstanceId,
    /// Absent if it is from a provider: it then takes none of the room, and is never evicted.
    residency: Option<Residency>,
}

struct Residency {
    arrived: Time,
    weight: u64,
    claim: Claim,
}

impl Entry {
    /// When it came from a peer, if it did.
    pub(crate) fn arrived(&self) -> Option<Time> {
        self.residency.as_ref().map(|residency| residency.arrived)
    }
}

/// One class's instances, in no order, and their numbers in the same.
#[derive(Default)]
struct Partition {
    entries: Vec<Entry>,
    numbers: Numbers,
}

pub(crate) struct Cache {
    /// By class.
    partitions: Vec<Partition>,
    /// Each instance's place in its partition.
    places: FxHashMap<InstanceId, u32>,
    /// The latest first.
    unborn: Vec<Provided>,
    expiries: BTreeSet<(Time, InstanceId)>,
    /// Nothing is born or dies before this.
    settled_until: Time,
    preferences: Preferences,
    capacity: u64,
    used: u64,
    classes_changed: bool,
}

impl Cache {
    pub(crate) fn new(
        mut provided: Vec<Provided>,
        capacity: u64,
        preferences: Preferences,
    ) -> Self {
        provided.reverse();
        provided.sort_by_key(|provided| std::cmp::Reverse(provided.from));
        Self {
            partitions: Vec::new(),
            places: FxHashMap::default(),
            unborn: provided,
            expiries: BTreeSet::new(),
            settled_until: Time::ZERO,
            preferences,
            capacity,
            used: 0,
            classes_changed: true,
        }
    }

    /// Catches up with births and deaths. Doing so at each input spares an idle node a timer.
    pub(crate) fn advance(&mut self, now: Time) {
        if now < self.settled_until {
            return;
        }
        while let Some(born) = self.unborn.pop_if(|provided| provided.from <= now) {
            self.remove(born.instance.id);
            self.insert(born.instance, None);
        }
        if self.unborn.len() < self.unborn.capacity() / 4 {
            self.unborn.shrink_to_fit();
        }
        while let Some(&(_, id)) = self.expiries.first().filter(|(expires, _)| *expires <= now) {
            self.remove(id);
        }
        let birth = self.unborn.last().map_or(Time::NEVER, |next| next.from);
        self.settled_until = self.expiries.first().map_or(birth, |(death, _)| birth.min(*death));
    }

    pub(crate) fn has(&self, id: InstanceId) -> bool {
        self.places.contains_key(&id)
    }

    pub(crate) fn get(&self, id: InstanceId) -> Option<&Entry> {
        let place = *self.places.get(&id)?;
        Some(&self.partitions[usize::from(id.class)].entries[place as usize])
    }

    pub(crate) fn len(&self) -> usize {
        self.places.len()
    }

    /// Adds the entries of a class that pass a prefilter to `passed`, and returns how many do not.
    pub(crate) fn prefilter<'a>(
        &'a self,
        class: u16,
        prefilter: &Prefilter<'_>,
        passed: &mut impl Extend<&'a Entry>,
    ) -> usize {
        let Some(Partition { entries, numbers }) = self.partitions.get(usize::from(class)) else {
            return 0;
        };
        let mut held_back = entries.len();
        prefilter.pass(numbers, |place| {
            held_back -= 1;
            passed.extend([&entries[place]]);
        });
        held_back
    }

    /// Every instance once, wrapping round, after passing over so many.
    pub(crate) fn round_from(&self, start: usize) -> impl Iterator<Item = &Arc<Instance>> {
        let all = self.partitions.iter().flat_map(|partition| &partition.entries);
        let start = start.checked_rem(self.len()).unwrap_or(0);
        let count = self.len();
        all.clone().chain(all).skip(start).take(count).map(|entry| &entry.instance)
    }

    /// The classes that have instances, if they have changed since the last call.
    pub(crate) fn changed_classes(&mut self) -> Option<impl Iterator<Item = u16>> {
        std::mem::take(&mut self.classes_changed).then(|| {
            let stocked =
                (0..).zip(&self.partitions).filter(|(_, partition)| !partition.entries.is_empty());
            stocked.map(|(class, _)| class)
        })
    }

    /// Keeps a peer's instance, and says whether it is new. [`Self::make_room`] must follow.
    pub(crate) fn admit(&mut self, instance: &Arc<Instance>, now: Time) -> bool {
        let weight = instance.weight();
        let is_new = !self.has(instance.id) && weight <= self.capacity;
        if is_new {
            let claim = self.preferences.claim(instance, now);
            self.used += weight;
            self.insert(instance.clone(), Some(Residency { arrived: now, weight, claim }));
        }
        is_new
    }

    /// The share of its room that is taken.
    pub(crate) fn fullness(&self) -> f64 {
        if self.capacity == 0 { 1.0 } else { self.used as f64 / self.capacity as f64 }
    }

    pub(crate) fn is_overfull(&self) -> bool {
        self.used > self.capacity
    }

    /// Replaces the profile's claims with a closer judgement of what each instance is worth.
    pub(crate) fn appraise(&mut self, worth: impl Fn(InstanceId) -> f64) {
        for Entry { id, residency, .. } in self.partitions.iter_mut().flat_map(|s| &mut s.entries) {
            if let Some(residency) = residency {
                residency.claim = Claim::lasting(worth(*id));
            }
        }
    }

    /// Drops the least useful, and among equals the oldest, and returns how many. Ranking is done
    /// once for a sixteenth of the cache, and not for each arrival.
    pub(crate) fn make_room(&mut self, now: Time) -> u64 {
        if !self.is_overfull() {
            return 0;
        }
        let mut ranked = Vec::with_capacity(self.len());
        for Entry { instance, id, residency } in
            self.partitions.iter_mut().flat_map(|s| &mut s.entries)
        {
            let Some(Residency { arrived, claim, .. }) = residency else { continue };
            if claim.has_lapsed(now) {
                *claim = self.preferences.claim(instance, now);
            }
            // Floats that are not negative are in the order of their bits.
            ranked.push((claim.worth(now).to_bits(), *arrived, *id));
        }
        let goal = self.capacity - self.capacity / 16;
        let mut rest = &mut ranked[..];
        let mut evicted = 0;
        while self.used > goal && !rest.is_empty() {
            let share = rest.len() / 12;
            rest.select_nth_unstable(share);
            let (least, others) = rest.split_at_mut(share + 1);
            least.sort_unstable();
            warm_up(least.iter().filter_map(|(.., id)| Some(&self.get(*id)?.instance)));
            for (.., id) in least {
                if self.used > goal {
                    self.remove(*id);
                    evicted += 1;
                }
            }
            rest = others;
        }
        evicted
    }

    fn insert(&mut self, instance: Arc<Instance>, residency: Option<Residency>) {
        let id = instance.id;
        let class = usize::from(instance.id.class);
        if let Some(expires) = instance.expires {
            self.expiries.insert((expires, id));
            self.settled_until = self.settled_until.min(expires);
        }
        if class >= self.partitions.len() {
            self.partitions.resize_with(class + 1, Partition::default);
        }
        let Partition { entries, numbers } = &mut self.partitions[class];
        self.classes_changed |= entries.is_empty();
        self.places.insert(id, entries.len() as u32);
        numbers.push(&instance.values);
        entries.push(Entry { instance, id, residency });
    }

    fn remove(&mut self, id: InstanceId) {
        let Some(place) = self.places.remove(&id) else { return };
        let Partition { entries, numbers } = &mut self.partitions[usize::from(id.class)];
        let Entry { instance, residency, .. } = entries.swap_remove(place as usize);
        numbers.swap_remove(place as usize);
        self.places.extend(entries.get(place as usize).map(|moved| (moved.id, place)));
        self.classes_changed |= entries.is_empty();
        self.used -= residency.map_or(0, |residency| residency.weight);
        if let Some(expires) = instance.expires {
            self.expiries.remove(&(expires, id));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use emud_query::{Attribute, Kind, Schema};
    use emud_world::Value;

    use super::*;
    use crate::holdings::Ontology;
    use crate::inputs::Interest;
    use crate::query::Query;

    fn ontology() -> Ontology {
        let attributes = vec![Attribute { name: "n".into(), kind: Kind::Number }];
        Ontology::new(vec![Schema { name: "thing".into(), attributes }], vec![None])
    }

    fn thing(serial: u32, expires: Option<Time>) -> Arc<Instance> {
        let id = InstanceId { class: 0, serial };
        Arc::new(Instance { id, expires, values: [Value::Int(serial.into())].into() })
    }

    fn at(seconds: u32) -> Time {
        Time::from_seconds(seconds.into())
    }

    fn serials(cache: &Cache) -> Vec<u32> {
        let all: BTreeSet<_> = cache.round_from(0).map(|instance| instance.id.serial).collect();
        all.into_iter().collect()
    }

    fn keep(cache: &mut Cache, serial: u32) {
        cache.admit(&thing(serial, None), at(serial));
        cache.make_room(at(serial));
    }

    #[test]
    fn eviction_spares_providers_and_what_the_profile_wants_while_it_wants_it() {
        let ontology = ontology();
        let query = Query::parse("SELECT n FROM thing WHERE n < 3", &ontology).unwrap();
        let profile = [Interest::new(query, None, vec![(at(0), at(100))], Duration::ZERO, 0.5)];
        let own = vec![Provided { from: at(0), instance: thing(1000, None) }];
        let mut cache =
            Cache::new(own, 6 * thing(0, None).weight(), Preferences::of(&profile, &ontology));
        cache.advance(at(0));
        for serial in 0..200 {
            keep(&mut cache, serial);
            assert!(cache.len() <= 7);
            if serial == 90 {
                assert_eq!(serials(&cache)[..3], [0, 1, 2]);
                assert!(serials(&cache)[3] > 85);
            }
        }
        assert!(serials(&cache)[0] > 190);
        assert_eq!(serials(&cache).last(), Some(&1000));
    }

    #[test]
    fn a_query_that_is_active_outranks_a_likelier_one_hours_away() {
        let ontology = ontology();
        let interest = |test: &str, from, probability| {
            let query =
                Query::parse(&format!("SELECT n FROM thing WHERE {test}"), &ontology).unwrap();
            Interest::new(
                query,
                None,
                vec![(at(from), at(from + 900))],
                Duration::ZERO,
                probability,
            )
        };
        let profile = [interest("n < 3", 0, 0.5), interest("n >= 3", 7200, 1.0)];
        let mut cache = Cache::new(
            Vec::new(),
            6 * thing(0, None).weight(),
            Preferences::of(&profile, &ontology),
        );
        (0..50).for_each(|serial| keep(&mut cache, serial));
        assert_eq!(serials(&cache)[..3], [0, 1, 2]);
    }

    #[test]
    fn an_instance_is_there_from_its_birth_until_its_lifetime_ends() {
        let jam = Provided { from: at(5), instance: thing(1, Some(at(8))) };
        let mut cache = Cache::new(vec![jam], 1000, Preferences::default());
        cache.admit(&thing(2, Some(at(6))), at(0));
        for (time, expected) in [(4, &[2][..]), (5, &[1, 2]), (6, &[1]), (8, &[])] {
            cache.advance(at(time));
            assert_eq!(serials(&cache), expected);
        }
    }
}
