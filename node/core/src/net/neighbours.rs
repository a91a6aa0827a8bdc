//! Hellos, and what they tell of who is in range.
//!
//! Most frames of a run are hellos that say nothing new, so those take a short way at both ends.

use std::time::Duration;

use emud_world::{NodeId, Time};
use rand::RngExt;

use super::neighbour_table::{Entry, Hello, NeighbourTable};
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

impl NeighbourTable {
    /// Takes the datagram in if it is a neighbour's last hello over again, and says whether it was.
    pub(super) fn hear_again(&mut self, now: Time, interface: usize, datagram: &[u8]) -> bool {
        // For so few bytes, a loop is quicker than the call of `memcmp` that `==` would make.
        match Packet::sender(datagram).and_then(|sender| self.entry(sender)) {
            Some(Entry { neighbour: known, hello })
                if hello.iter().eq(datagram) && usize::from(known.interface) == interface =>
            {
                known.heard = now;
                known.heard_there = now;
                true
            }
            _ => false,
        }
    }

    pub(super) fn note_hello(&mut self, sender: NodeId, datagram: &[u8]) {
        if let Some(entry) = self.entry(sender) {
            entry.hello = Hello::from_slice(datagram);
        }
    }
}

impl Net {
    pub(crate) fn start(&mut self, now: Time) {
        let share = self.random.random();
        self.next_hello = now + self.hellos(share);
    }

    #[inline]
    pub(crate) fn warm_up_to_hear(&self, sender: NodeId) {
        std::hint::black_box(self.traffic[1]);
        self.neighbours.warm_up(sender);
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
        self.neighbours.iter()
    }

    pub(crate) fn neighbour_ids(&self) -> impl Iterator<Item = NodeId> {
        self.neighbours.ids()
    }

    pub(crate) fn neighbour_count(&self) -> usize {
        self.neighbours.len()
    }

    pub(super) fn say_hello(&mut self, now: Time) {
        if self.hello.is_empty() {
            let adverts = self.adverts.iter().map(|(protocol, advert)| (*protocol, &advert[..]));
            self.hello = Hello::from_slice(&self.encode(Body::Hello(adverts.collect())));
        }
        self.is_new = false;
        self.multicast_datagram(self.hello.to_vec());
        let stretch = 1.0 + self.random.random_range(-HELLO_SPREAD..HELLO_SPREAD);
        self.next_hello = now + self.hellos(stretch);
    }

    /// Any datagram shows that its sender is in range. Interfaces are in order of preference.
    pub(super) fn hear(&mut self, now: Time, id: NodeId, interface: usize) {
        let interface = interface as u8;
        let patience = self.hellos(FALLBACK_HELLOS);
        match self.neighbours.entry(id) {
            Some(Entry { neighbour: known, .. }) => {
                known.heard = now;
                if interface <= known.interface || now - known.heard_there > patience {
                    known.interface = interface;
                    known.heard_there = now;
                }
            }
            None => {
                let new = Neighbour { id, since: now, heard: now, interface, heard_there: now };
                self.neighbours.insert(new);
                self.notices.push_back((None, Notice::NeighbourUp(id)));
                self.end_search(now, id);
            }
        }
    }

    pub(super) fn expire_neighbours(&mut self, now: Time) {
        let earliest = now - self.hellos(MISSED_HELLOS * (1.0 + HELLO_SPREAD));
        if self.all_heard_since >= earliest {
            return;
        }
        self.all_heard_since = now;
        let gone = self.neighbours.remove(|neighbour| {
            let is_silent = neighbour.heard < earliest;
            if !is_silent {
                self.all_heard_since = self.all_heard_since.min(neighbour.heard);
            }
            is_silent
        });
        for id in gone {
            let relied_on = self.routes.break_through(now, id, |_| true);
            self.report_lost(&relied_on);
            self.notices.push_back((None, Notice::NeighbourDown(id)));
        }
    }
}
