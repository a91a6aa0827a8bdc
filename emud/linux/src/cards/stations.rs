//! Adds up a radio's readings of the others, from time 0.

use std::collections::BTreeMap;

use emud_host::Station;
use emud_report::PeerRecord;
use emud_world::{InterfaceId, Mac};

#[derive(Default)]
struct Peer {
    signal: BTreeMap<i8, u32>,
    /// Frames sent, repeated and failed.
    totals: [Option<u64>; 3],
}

pub(super) struct Stations {
    last: Vec<Station>,
    peers: BTreeMap<[u8; 6], Peer>,
}

fn counters(station: &Station) -> [Option<u32>; 3] {
    [station.sent, station.retries, station.failed]
}

impl Stations {
    pub(super) fn since(start: Vec<Station>) -> Self {
        Self { last: start, peers: BTreeMap::new() }
    }

    pub(super) fn note(&mut self, stations: Vec<Station>) {
        for station in &stations {
            let peer = self.peers.entry(station.mac).or_default();
            if let Some(signal) = station.signal {
                *peer.signal.entry(signal).or_default() += 1;
            }
            let before = self.last.iter().find(|old| old.mac == station.mac).map(counters);
            for (which, now) in counters(station).into_iter().enumerate() {
                let Some(now) = now else { continue };
                // The kernel forgets a station that has been silent, and counts afresh.
                let more = before.and_then(|before| now.checked_sub(before[which]?)).unwrap_or(now);
                *peer.totals[which].get_or_insert(0) += u64::from(more);
            }
        }
        self.last = stations;
    }

    /// `names` are the nodes', by interface.
    pub(super) fn records(&self, names: &[String]) -> Vec<PeerRecord> {
        let record = |(&mac, peer): (&[u8; 6], &Peer)| {
            let [sent, retries, failed] = peer.totals;
            let name = InterfaceId::from_mac(mac).and_then(|node| names.get(node.index()).cloned());
            let signal = Vec::from_iter(peer.signal.clone());
            PeerRecord { name: name.unwrap_or(Mac(mac).to_string()), signal, sent, retries, failed }
        };
        self.peers.iter().map(record).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_count_from_the_start_and_survive_a_station_being_forgotten() {
        let reading = |signal, retries| {
            let mac = InterfaceId(1).mac();
            let retries = Some(retries);
            vec![Station { mac, signal: Some(signal), sent: None, retries, failed: None }]
        };
        let mut stations = Stations::since(reading(-30, 100));
        for readings in [reading(-40, 107), Vec::new(), reading(-80, 200), reading(-40, 2)] {
            stations.note(readings);
        }
        let [peer] = &stations.records(&["a".into(), "b".into()])[..] else { panic!() };
        assert_eq!((&*peer.name, peer.retries, peer.sent), ("b", Some(7 + 200 + 2), None));
        assert_eq!(peer.signal, [(-80, 1), (-40, 2)]);
    }
}
