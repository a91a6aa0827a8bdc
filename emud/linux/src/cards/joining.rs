//! Before time 0: waits until every radio is in one and the same cell.

use std::time::Instant;

use emud_host::{Cell, HostError};
use emud_report::CardRecord;
use emud_runner::Interrupt;
use emud_runner::status::Error;
use emud_world::Mac;

use super::NodeCard;
use super::verify::{PATIENCE, ROUND};

/// Drivers round the power, in decibels.
const POWER_TOLERANCE: f64 = 1.0;

fn describe(Cell { ssid, megahertz, bssid, power, width, .. }: &Cell) -> String {
    let address = bssid.map_or("mesh".into(), |bssid| Mac(bssid).to_string());
    let power = power.map(|power| format!(", {power} dBm")).unwrap_or_default();
    let width = width.map(|width| format!(", {width} MHz wide")).unwrap_or_default();
    format!("{ssid}, {megahertz} MHz, {address}{power}{width}")
}

/// The cell that all have to be in. brcmfmac's firmware looks for the BSSID that it is given, but
/// starts a cell with one of its own if it finds none. The others can follow it there.
fn common(wanted: &Cell, found: &[Cell]) -> Cell {
    let stray = found.iter().map(|cell| cell.bssid).find(|bssid| *bssid != wanted.bssid);
    Cell { bssid: stray.unwrap_or(wanted.bssid), ..wanted.clone() }
}

/// `has_others` says whether other machines have radios in the cell. Returns false if it was
/// interrupted.
pub(super) fn await_cell(
    cards: &mut [NodeCard],
    wanted: &Cell,
    has_others: bool,
    interrupt: &Interrupt,
    warnings: &mut Vec<String>,
) -> Result<bool, Error> {
    let mut radios = Vec::from_iter(cards.iter_mut().filter(|card| card.is_radio));
    let mut found = Vec::new();
    for card in &radios {
        let Some(cell) = await_join(card, wanted, false, interrupt)? else { return Ok(false) };
        found.push(cell);
    }
    let common = common(wanted, &found);
    for (card, mut cell) in radios.iter_mut().zip(found) {
        if cell.bssid != common.bssid {
            card.lease
                .rejoin(&common)
                .map_err(|error| failure(card, error, "join the cell with"))?;
            let Some(joined) = await_join(card, &common, true, interrupt)? else {
                return Ok(false);
            };
            cell = joined;
        }
        warnings.extend(shortfall(&card.record, wanted, &cell));
        card.record.cell = Some(describe(&cell));
    }
    if let Some(own) = common.bssid.filter(|_| has_others && common.bssid != wanted.bssid) {
        warnings.push(format!(
            "a card here has chosen the BSSID {0} by itself, so cards of another make will not hear \
             it; start those first, or give them `wifi: {{bssid: \"{0}\"}}`",
            Mac(own)
        ));
    }
    Ok(true)
}

fn failure(card: &NodeCard, error: std::io::Error, step: &str) -> HostError {
    HostError::from_io(error, &format!("{step} {}", card.record.card)).about(&card.record.node)
}

/// Waits until a radio is in a cell of this name and frequency, and if it `is_strict` of this
/// address. There is none if it was interrupted.
fn await_join(
    card: &NodeCard,
    wanted: &Cell,
    is_strict: bool,
    interrupt: &Interrupt,
) -> Result<Option<Cell>, Error> {
    let is_right = |cell: &Cell| {
        (&cell.ssid, cell.megahertz) == (&wanted.ssid, wanted.megahertz)
            && (!is_strict || cell.bssid == wanted.bssid)
    };
    let began = Instant::now();
    loop {
        match card.lease.joined(wanted).map_err(|error| failure(card, error, "look at"))? {
            Some(cell) if is_right(&cell) => return Ok(Some(cell)),
            other if began.elapsed() > PATIENCE => {
                let CardRecord { node, card: name, .. } = &card.record;
                let found = other.as_ref().map_or("none".into(), describe);
                let cause =
                    format!("{name} did not join the cell {}; it is in {found}", describe(wanted));
                return Err(HostError::new(cause, "look in `dmesg` for what its driver says")
                    .about(node)
                    .into());
            }
            _ if interrupt.take() => return Ok(None),
            _ => std::thread::sleep(ROUND),
        }
    }
}

/// A warning, if a card has not taken the power or the width.
fn shortfall(
    CardRecord { node, card, .. }: &CardRecord,
    wanted: &Cell,
    found: &Cell,
) -> Option<String> {
    let is_off =
        |asked: &f64| found.power.is_none_or(|power| (power - asked).abs() > POWER_TOLERANCE);
    let power = wanted.power.filter(is_off).map(|power| format!("{power} dBm"));
    let width = wanted
        .width
        .filter(|_| found.width != wanted.width)
        .map(|it| format!("a width of {it} MHz"));
    power
        .or(width)
        .map(|asked| format!("{node}: {card} was set to {asked}, but is in {}", describe(found)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_follow_the_first_card_that_has_chosen_its_own_address() {
        let cell = |last: u8| Cell {
            ssid: "emud".into(),
            megahertz: 2412,
            bssid: Some([2, 0, 0, 0, 0, last]),
            power: None,
            width: None,
            broadcast_rate: None,
            radios: 3,
        };
        assert_eq!(common(&cell(1), &[1, 1, 1].map(cell)), cell(1));
        assert_eq!(common(&cell(1), &[1, 7, 9].map(cell)), cell(7));
    }
}
