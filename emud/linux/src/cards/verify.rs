//! Before time 0: the radios join their cell, and show that they hear each other.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use emud_host::HostError;
use emud_runner::Interrupt;
use emud_runner::site;
use emud_runner::status::Error;
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};

use super::signal::{self, EVERYONE, Signal};
use super::{NodeCard, joining};

pub(super) const ROUND: Duration = Duration::from_millis(50);
/// How long a radio has to join the cell, and then how long the radios have to find each other.
pub(super) const PATIENCE: Duration = Duration::from_secs(20);
/// How long to wait for a cable's link, or for radios that may really be out of range.
const BRIEF_PATIENCE: Duration = Duration::from_secs(5);

/// Returns false if it was interrupted.
pub(super) fn verify(
    cards: &mut [NodeCard],
    scenario: &Scenario,
    is_patient: bool,
    interrupt: &Interrupt,
    warnings: &mut Vec<String>,
) -> Result<bool, Error> {
    let wanted = site::cell(scenario);
    let has_others = wanted.radios > cards.iter().filter(|card| card.is_radio).count();
    if !joining::await_cell(cards, &wanted, has_others, interrupt, warnings)? {
        return Ok(false);
    }

    // Who has yet to hear whom, in a frame for everyone and in one for itself.
    let radios: Vec<InterfaceId> =
        cards.iter().filter(|card| card.is_radio).map(|card| card.interface).collect();
    let pairs = radios.iter().flat_map(|&to| radios.iter().map(move |&from| (to, from)));
    let mut unheard: BTreeSet<_> = (pairs.filter(|(to, from)| to != from))
        .flat_map(|(to, from)| [(to, from, EVERYONE), (to, from, to.mac())])
        .collect();
    let is_physical = |card: &InterfaceId| scenario.is_physical(scenario.interface(*card).node);
    let may_be_apart = |(to, from, _): &(_, _, _)| is_physical(to) || is_physical(from);
    let began = Instant::now();
    loop {
        call(cards, &mut unheard);
        let is_down =
            |card: &NodeCard| card.lease.has_carrier().is_ok_and(|link| link == Some(false));
        let hopes = is_patient && began.elapsed() < BRIEF_PATIENCE;
        match unheard.iter().find(|missing| !may_be_apart(missing)) {
            Some(&(to, from, _)) if began.elapsed() > PATIENCE => {
                return Err(not_hearing(cards, to, from).into());
            }
            None if !hopes || (unheard.is_empty() && !cards.iter().any(is_down)) => {
                return Ok(true);
            }
            _ if interrupt.take() => return Ok(false),
            _ => std::thread::sleep(ROUND),
        }
    }
}

/// Strikes out what has been heard, and sends the rest again.
fn call(cards: &mut [NodeCard], unheard: &mut BTreeSet<(InterfaceId, InterfaceId, [u8; 6])>) {
    for card in cards {
        while card.lease.receive(|seen| {
            let sender = signal::source(seen.bytes).and_then(InterfaceId::from_mac);
            if let (Some(_), Some(from), Some(to)) =
                (Signal::read(seen.bytes), sender, seen.bytes.first_chunk())
            {
                unheard.remove(&(card.interface, from, *to));
            }
        }) {}
        let awaited = unheard.iter().filter(|(_, from, _)| *from == card.interface);
        for to in awaited.map(|(.., to)| *to).collect::<BTreeSet<_>>() {
            // A frame that cannot be sent yet is one more that goes unheard.
            _ = card.lease.send(
                &Signal { tag: 0, time: Time::ZERO, number: 0 }.frame(to, card.interface.mac()),
            );
        }
    }
}

fn not_hearing(cards: &[NodeCard], to: InterfaceId, from: InterfaceId) -> HostError {
    let name = |node| {
        let records = cards.iter().filter(|card| card.interface == node).map(|card| &card.record);
        records.map(|record| format!("{} on {}", record.node, record.card)).collect::<String>()
    };
    HostError::new(
        format!("{} does not hear {}, though both are in the cell", name(to), name(from)),
        "check the antennas, set the cards a metre apart, or try another `wifi.frequency`; if they \
         are meant to be out of range, write `mobility: physical`",
    )
}
