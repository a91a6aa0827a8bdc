//! Hellos, and the table of who is in range.
//!
//! Most frames of a run are hellos that say nothing new, so those take a short way at both ends.

use std::time::Duration;

use emud_world::{NodeId, Time};
use rand::RngExt;
use smallvec::SmallVec;

use super::{Net, Notice};
use crate::Neighbour;
use crate::wire::{Body, Packet};

/// Hellos come up to this share early or late, so that nodes do not fall into step.
const HELLO_SPREAD: f64 = 0.1;
/// A neighbour is dropped once it has missed this many hellos.
const MISSED_HELLOS: f64 = 3.0;

/// A neighbour is reached on a slower interface once a faster one has been silent for so many
/// hellos, which is when one has been missed.
const FALLBACK_HELLOS: f64 = 1.0 + 3.0 * HELLO_SPREAD;

/// A hello's datagram. With one small advert it needs no memory of its own.
pub(super) type Hello = SmallVec<[u8; 16]>;

/// Each neighbour with its latest hello, in order of id.
#[derive(Default)]
pub(super) struct Neighbours(Vec<(Neighbour, Hello)>);

impl Neighbours {
    fn find(&self, id: NodeId) -> Result<usize, usize> {
        self.0.binary_search_by_key(&id, |(neighbour, _)| neighbour.id)
    }

    pub(super) fn get(&self, id: &NodeId) -> Option<&Neighbour> {
        self.find(*id).ok().map(|index| &self.0[index].0)
    }

    /// Takes the datagram in if it is a neighbour's last hello over again, and says whether it was.
    pub(super) fn hear_again(&mut self, now: Time, interface: usize, datagram: &[u8]) -> bool {
        let index = Packet::sender(datagram).and_then(|sender| self.find(sender).ok());
        match index.map(|index| &mut self.0[index]) {
            Some((known, hello))
                if hello[..] == *datagram && usize::from(known.interface) == interface =>
            {
                known.heard = now;
                known.heard_there = now;
                true
            }
            _ => false,
        }
    }

    pub(super) fn note_hello(&mut self, sender: NodeId, datagram: &[u8]) {
        if let Ok(index) = self.find(sender) {
            self.0[index].1 = Hello::from_slice(datagram);
        }
    }
}

impl Net {
    pub(crate) fn start(&mut self, now: Time) {
        let share = self.random.random();
        self.next_hello = now + self.hellos(share);
    }

    pub(crate) fn warm_up_to_hear(&self) {
        let all = self.neighbours.0.iter();
        std::hint::black_box(
            all.fold(0, |sum, (known, hello)| sum ^ known.id.index() ^ hello.len()),
        );
    }

    /// So many hello intervals.
    fn hellos(&self, count: f64) -> Duration {
        Duration::from_nanos((self.settings.hello.0.as_nanos() as u64 as f64 * count) as u64)
    }

    pub(crate) fn advertise(&mut self, protocol: u8, advert: &[u8]) {
        self.adverts.insert(protocol, advert.into());
        self.hello.clear();
    }

    pub(crate) fn neighbours(&self) -> impl Iterator<Item = Neighbour> {
        self.neighbours.0.iter().map(|(neighbour, _)| *neighbour)
    }

    pub(super) fn say_hello(&mut self, now: Time) {
        if self.hello.is_empty() {
            let adverts = self.adverts.iter().map(|(protocol, advert)| (*protocol, &advert[..]));
            self.hello = Hello::from_slice(&self.encode(Body::Hello(adverts.collect())));
        }
        self.multicast_datagram(self.hello.to_vec());
        let stretch = 1.0 + self.random.random_range(-HELLO_SPREAD..HELLO_SPREAD);
        self.next_hello = now + self.hellos(stretch);
    }

    /// Any datagram shows that its sender is in range. Interfaces are in order of preference.
    pub(super) fn hear(&mut self, now: Time, id: NodeId, interface: usize) {
        let interface = interface as u8;
        let patience = self.hellos(FALLBACK_HELLOS);
        match self.neighbours.find(id) {
            Ok(index) => {
                let known = &mut self.neighbours.0[index].0;
                known.heard = now;
                if interface <= known.interface || now - known.heard_there > patience {
                    known.interface = interface;
                    known.heard_there = now;
                }
            }
            Err(place) => {
                let new = Neighbour { id, since: now, heard: now, interface, heard_there: now };
                self.neighbours.0.insert(place, (new, Hello::new()));
                self.notices.push_back((None, Notice::NeighbourUp(id)));
                self.end_search(now, id);
            }
        }
    }

    pub(super) fn expire_neighbours(&mut self, now: Time) {
        let earliest = now - self.hellos(MISSED_HELLOS * (1.0 + HELLO_SPREAD));
        let is_silent = |(neighbour, _): &(Neighbour, _)| neighbour.heard < earliest;
        while let Some(index) = self.neighbours.0.iter().position(is_silent) {
            let id = self.neighbours.0.remove(index).0.id;
            let relied_on = self.routes.break_through(now, id, |_| true);
            self.report_lost(&relied_on);
            self.notices.push_back((None, Notice::NeighbourDown(id)));
        }
    }
}
