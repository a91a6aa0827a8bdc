//! Who meets whom in a trace, and the figures by which such traces are compared.

use std::collections::BTreeMap;

use emud_world::{Contact, Fault, Time};
use petgraph::unionfind::UnionFind;
use serde::Serialize;

use super::Trace;
use crate::proximity::{Crossing, Pair, Proximity, Role, pair};
use crate::{Presence, Stay, Track, Trajectory};

const MAX_CROSSINGS: usize = 50_000_000;
/// The network's parts are counted at this many evenly spaced moments.
const SNAPSHOTS: u32 = 200;

/// How some values lie.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Spread {
    /// The least.
    pub min: f64,
    /// The middle one.
    pub median: f64,
    /// Their mean.
    pub mean: f64,
    /// The greatest.
    pub max: f64,
}

/// A trace's connectivity. Times are seconds, and a figure without any values is absent.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Encounters {
    /// How many contacts there are.
    pub contacts: usize,
    /// Each node's number of neighbours, as a mean over the time that it is present.
    pub degree: Option<Spread>,
    /// How long contacts last, counting those that the trace's ends cut short.
    pub contact_time: Option<Spread>,
    /// How long pairs are apart between two contacts.
    pub inter_contact_time: Option<Spread>,
    /// Into how many parts the nodes that are present fall.
    pub partitions: Option<Spread>,
    /// The share of those nodes that is in the largest part.
    pub largest_partition: Option<Spread>,
}

impl Spread {
    fn of(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        let min = *values.first()?;
        let max = *values.last()?;
        let count = values.len();
        let median = (values[(count - 1) / 2] + values[count / 2]) / 2.0;
        Some(Self { min, median, mean: values.iter().sum::<f64>() / count as f64, max })
    }
}

impl Trace {
    /// The time that it covers. One that is only a moment, as a graph is, counts as a second.
    fn span(&self) -> Stay {
        let least = self.start + std::time::Duration::from_secs(1);
        Stay { from: self.start, until: if self.end > self.start { self.end } else { least } }
    }

    fn crossings(&self, range: f64, end: Time) -> Result<Vec<Crossing>, Fault> {
        let nowhere = Trajectory::through(Vec::new());
        let mut tracks = Vec::new();
        let mut roles = Vec::new();
        for node in &self.nodes {
            let trajectory = node.trajectory.as_ref();
            let track = Track::new(trajectory.unwrap_or(&nowhere), node.presence.clone());
            tracks.push(track.with_heights(node.heights));
            roles.push(if trajectory.is_some() { Role::Sender } else { Role::Unplaced });
        }
        let mut search = Proximity::new(&mut tracks, roles, range, Time::ZERO, end);
        let found = std::iter::from_fn(|| search.poll(&mut tracks, end));
        let found = Vec::from_iter(found.take(MAX_CROSSINGS + 1));
        if found.len() > MAX_CROSSINGS || search.is_overloaded() {
            let fault = Fault::new(format!("nodes meet and part more than {MAX_CROSSINGS} times"));
            return Err(fault.help("use a shorter range, or fewer `nodes`"));
        }
        Ok(found)
    }

    /// The contacts within `range` metres, or without one those that the trace lists, in order of
    /// beginning. A link in either direction makes a contact.
    pub fn contacts(&self, range: Option<f64>) -> Result<Vec<Contact>, Fault> {
        let span = self.span();
        let mut stays = BTreeMap::<Pair, Vec<Stay>>::new();
        if let Some(range) = range {
            for crossing in self.crossings(range, span.until)? {
                let own = stays.entry(crossing.pair).or_default();
                match own.last_mut() {
                    Some(last) if !crossing.near => last.until = crossing.at,
                    _ => own.push(Stay { from: crossing.at, until: Time::NEVER }),
                }
            }
        } else {
            self.links.iter().for_each(|link| {
                stays.entry(pair(link.from, link.to)).or_default().push(link.stay)
            });
        }
        let mut contacts = Vec::new();
        for ((a, b), stays) in stays {
            let merged = Presence::from_iter(stays);
            let within = merged.stays().iter().filter_map(|stay| stay.overlap(span));
            contacts.extend(within.map(|Stay { from, until }| Contact { a, b, from, until }));
        }
        contacts.sort_by_key(|contact| contact.from);
        Ok(contacts)
    }

    /// The figures for some of its [`Self::contacts`].
    pub fn encounters(&self, contacts: &[Contact]) -> Encounters {
        let span = self.span();
        let seconds = |from: Time, until: Time| (until - from).as_secs_f64();
        let mut company = vec![0.0; self.nodes.len()];
        let mut parted = BTreeMap::new();
        let mut waits = Vec::new();
        for &Contact { a, b, from, until } in contacts {
            [a, b].iter().for_each(|node| company[node.index()] += seconds(from, until));
            waits.extend(parted.insert((a, b), until).map(|last| seconds(last, from)));
        }
        let degrees = self.nodes.iter().zip(company).filter_map(|(node, company)| {
            let stays = node.presence.stays().iter().filter_map(|stay| stay.overlap(span));
            stays
                .map(|stay| seconds(stay.from, stay.until))
                .reduce(|a, b| a + b)
                .map(|present| company / present)
        });
        let moment = |index| {
            span.from
                + (span.until - span.from).mul_f64((f64::from(index) + 0.5) / f64::from(SNAPSHOTS))
        };
        let parts: Vec<_> =
            (0..SNAPSHOTS).filter_map(|index| self.parts(contacts, moment(index))).collect();
        Encounters {
            contacts: contacts.len(),
            degree: Spread::of(degrees),
            contact_time: Spread::of(
                contacts.iter().map(|contact| seconds(contact.from, contact.until)),
            )
            .filter(|_| self.end > self.start),
            inter_contact_time: Spread::of(waits),
            partitions: Spread::of(parts.iter().map(|(count, _)| *count as f64)),
            largest_partition: Spread::of(parts.iter().map(|(_, share)| *share)),
        }
    }

    /// The number of parts at a moment, and the largest one's share, if anyone is present.
    fn parts(&self, contacts: &[Contact], time: Time) -> Option<(usize, f64)> {
        let mut parts = UnionFind::new(self.nodes.len());
        for contact in contacts
            .iter()
            .take_while(|contact| contact.from <= time)
            .filter(|contact| time < contact.until)
        {
            parts.union(contact.a.index(), contact.b.index());
        }
        let mut sizes = BTreeMap::<usize, u32>::new();
        for (index, _) in
            self.nodes.iter().enumerate().filter(|(_, node)| node.presence.holds(time))
        {
            *sizes.entry(parts.find(index)).or_default() += 1;
        }
        Some((
            sizes.len(),
            f64::from(*sizes.values().max()?) / f64::from(sizes.values().sum::<u32>()),
        ))
    }
}
