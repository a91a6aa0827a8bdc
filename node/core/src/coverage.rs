//! Sets of things that are numbered in a row, kept as ranges.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A set of numbers, as the rising points at which its ranges begin and end.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<u32>")]
pub struct Ranges(Vec<u32>);

impl TryFrom<Vec<u32>> for Ranges {
    type Error = &'static str;
    fn try_from(edges: Vec<u32>) -> Result<Self, Self::Error> {
        let is_sound = edges.len().is_multiple_of(2) && edges.is_sorted_by(|a, b| a < b);
        is_sound.then_some(Self(edges)).ok_or("ranges out of order")
    }
}

impl From<Range<u32>> for Ranges {
    fn from(range: Range<u32>) -> Self {
        Self(if range.is_empty() { Vec::new() } else { vec![range.start, range.end] })
    }
}

impl FromIterator<u32> for Ranges {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut ranges = Self::default();
        numbers.into_iter().for_each(|number| ranges.insert(number));
        ranges
    }
}

impl Ranges {
    /// Its numbers, rising.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.chunks_exact(2).flat_map(|range| range[0]..range[1])
    }

    /// Whether it has no number.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many it has.
    pub fn len(&self) -> u64 {
        self.0.chunks_exact(2).map(|range| u64::from(range[1] - range[0])).sum()
    }

    /// Whether it has this one.
    pub fn contains(&self, number: u32) -> bool {
        self.0.partition_point(|edge| *edge <= number) % 2 == 1
    }

    /// Adds one.
    pub fn insert(&mut self, number: u32) {
        let at = self.0.partition_point(|edge| *edge <= number);
        let Some(next) = number.checked_add(1).filter(|_| at % 2 == 0) else { return };
        match (at > 0 && self.0[at - 1] == number, self.0.get(at) == Some(&next)) {
            (true, true) => _ = self.0.drain(at - 1..=at),
            (true, false) => self.0[at - 1] = next,
            (false, true) => self.0[at] = number,
            (false, false) => _ = self.0.splice(at..at, [number, next]),
        }
    }

    /// The numbers for which `keep` holds, given whether each of the two has them.
    fn combine(&self, other: &Self, keep: impl Fn(bool, bool) -> bool) -> Self {
        let (mut edges, mut a, mut b) = (Vec::new(), 0, 0);
        while let Some(&edge) = self.0.get(a).into_iter().chain(other.0.get(b)).min() {
            a += usize::from(self.0.get(a) == Some(&edge));
            b += usize::from(other.0.get(b) == Some(&edge));
            if keep(a % 2 == 1, b % 2 == 1) != (edges.len() % 2 == 1) {
                edges.push(edge);
            }
        }
        Self(edges)
    }

    /// The union.
    pub fn with(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a || b)
    }

    /// The difference.
    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && !b)
    }

    /// The intersection.
    pub fn within(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a && b)
    }
}

/// A set of numbers in each of several lanes, such as one for each producer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage<Lane: Ord>(BTreeMap<Lane, Ranges>);

impl<Lane: Ord> Default for Coverage<Lane> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Lane: Ord + Copy> FromIterator<(Lane, u32)> for Coverage<Lane> {
    fn from_iter<I: IntoIterator<Item = (Lane, u32)>>(all: I) -> Self {
        let mut coverage = Self::default();
        all.into_iter().for_each(|(lane, number)| _ = coverage.insert(lane, number));
        coverage
    }
}

impl<Lane: Ord + Copy> Coverage<Lane> {
    /// Its ranges, in order.
    pub fn ranges(&self) -> impl Iterator<Item = (Lane, Range<u32>)> {
        self.0
            .iter()
            .flat_map(|(lane, ranges)| ranges.0.chunks_exact(2).map(|it| (*lane, it[0]..it[1])))
    }

    /// The most that [`Self::bytes`] can grow by for a new lane.
    const LANE_BYTES: usize = 112;

    /// Just those.
    pub fn span(lane: Lane, numbers: Range<u32>) -> Self {
        Self([(lane, numbers.into())].into())
    }

    /// Whether it has no number.
    pub fn is_empty(&self) -> bool {
        self.0.values().all(Ranges::is_empty)
    }

    /// How many it has.
    pub fn len(&self) -> u64 {
        self.0.values().map(Ranges::len).sum()
    }

    /// Whether it has this one.
    pub fn contains(&self, lane: Lane, number: u32) -> bool {
        self.0.get(&lane).is_some_and(|ranges| ranges.contains(number))
    }

    /// Returns by how much [`Self::bytes`] has grown.
    pub fn insert(&mut self, lane: Lane, number: u32) -> usize {
        let mut grown = 0;
        let ranges = self.0.entry(lane).or_insert_with(|| {
            grown = Self::LANE_BYTES;
            Ranges::default()
        });
        let before = ranges.0.capacity();
        if ranges.0.len() + 2 > before {
            ranges.0.reserve_exact(8);
        }
        ranges.insert(number);
        grown + (ranges.0.capacity() - before) * size_of::<u32>()
    }

    /// The most that one [`Self::insert`] returns.
    pub const GROWTH: usize = Self::LANE_BYTES + size_of::<[u32; 8]>();

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        let lane = |ranges: &Ranges| Self::LANE_BYTES + ranges.0.capacity() * size_of::<u32>();
        self.0.values().map(lane).sum()
    }

    /// Takes in all of another.
    pub fn add(&mut self, other: &Self) {
        for (lane, more) in &other.0 {
            let ranges = self.0.entry(*lane).or_default();
            *ranges = ranges.with(more);
        }
    }

    /// Gives up all that another has.
    pub fn remove(&mut self, other: &Self) {
        for (lane, less) in &other.0 {
            match self.0.get(lane).map(|ranges| ranges.without(less)) {
                Some(mut rest) if !rest.is_empty() => {
                    rest.0.shrink_to_fit();
                    self.0.insert(*lane, rest)
                }
                _ => self.0.remove(lane),
            };
        }
    }

    /// The intersection.
    pub fn within(&self, other: &Self) -> Self {
        let shared = |(lane, ranges): (&Lane, &Ranges)| {
            Some((*lane, ranges.within(other.0.get(lane)?))).filter(|(_, both)| !both.is_empty())
        };
        Self(self.0.iter().filter_map(shared).collect())
    }

    /// Its part in some lanes.
    pub fn of_lanes(&self, is_wanted: impl Fn(&Lane) -> bool) -> Self {
        let lanes = self.0.iter().filter(|(lane, _)| is_wanted(lane));
        Self(lanes.map(|(lane, ranges)| (*lane, ranges.clone())).collect())
    }
}

#[cfg(test)]
mod tests {
    use emud_world::Seed;
    use rand::RngExt;

    use super::*;

    #[test]
    fn ranges_behave_as_the_bits_of_a_word_do() {
        let ranges = |bits: u32| {
            let mut set = Ranges::default();
            (0..32).map(|n| n * 7 % 32).filter(|n| bits >> n & 1 == 1).for_each(|n| set.insert(n));
            Ranges::try_from(set.0).unwrap()
        };
        let mut random = Seed(1).stream();
        for _ in 0..500 {
            let (a, b): (u32, u32) = (random.random(), random.random());
            assert_eq!(ranges(a).len(), u64::from(a.count_ones()));
            assert!((0..32).all(|n| ranges(a).contains(n) == (a >> n & 1 == 1)));
            assert_eq!(ranges(a).with(&ranges(b)), ranges(a | b));
            assert_eq!(ranges(a).within(&ranges(b)), ranges(a & b));
            assert_eq!(ranges(a).without(&ranges(b)), ranges(a & !b));
        }
    }

    #[test]
    fn edges_that_do_not_rise_in_pairs_are_refused() {
        for edges in [vec![1], vec![2, 1], vec![1, 2, 2, 3]] {
            assert!(Ranges::try_from(edges).is_err());
        }
    }
}
