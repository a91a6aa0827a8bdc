//! Which card each node gets. Nothing here changes the host.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use emud_world::printable;

use super::Cell;
use super::checks::check_wire;
use super::inventory::{self, Inventory, Radio};
use crate::HostError;
use crate::hub::LOOPBACK;
use crate::netlink::Netlink;
use crate::netlink::links::Link;

const SEE_THE_LIST: &str = "`emud radio list` shows the cards, apart from any that a run holds";

/// The card that a node asks for.
#[derive(Debug, Clone, Copy)]
pub enum CardSelector<'a> {
    /// A Wi-Fi card by phy, interface or Ethernet address, or `auto`.
    Radio(&'a str),
    /// A wired interface.
    Wire(&'a str),
    /// Whichever of the two has this name.
    Either(&'a str),
}

/// A card that is fit for a run, and that no other run will choose while this lasts.
#[derive(Debug)]
pub struct Card {
    pub(super) kind: Kind,
    /// A socket with the card's name, which only one process of a network namespace can have.
    _claim: UnixDatagram,
}

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Radio(Radio),
    Wire(Link),
}

impl Card {
    fn claim(kind: Kind) -> Result<Self, HostError> {
        let (name, key) = match &kind {
            Kind::Radio(radio) => (&radio.name, format!("emud-phy-{}", radio.number)),
            Kind::Wire(link) => (&link.name, format!("emud-link-{}", link.index)),
        };
        match SocketAddr::from_abstract_name(key).and_then(|key| UnixDatagram::bind_addr(&key)) {
            Ok(_claim) => Ok(Self { kind, _claim }),
            Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => Err(HostError::new(
                format!("another run has {name}"),
                "wait for that to end, or use another card",
            )),
            Err(error) => Err(HostError::from_io(error, &format!("reserve {name}"))),
        }
    }

    /// What the host calls it.
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Radio(radio) => &radio.name,
            Kind::Wire(link) => &link.name,
        }
    }

    /// Its description, if it is a Wi-Fi card.
    pub fn radio(&self) -> Option<&Radio> {
        if let Kind::Radio(radio) = &self.kind { Some(radio) } else { None }
    }
}

/// Finds a card for each node's selector. `force` allows a named one that carries the default
/// route.
pub fn choose_cards(
    selectors: &[(&str, CardSelector<'_>)],
    cell: &Cell,
    force: bool,
) -> Result<Vec<Card>, HostError> {
    let inventory = Inventory::read()?;
    let mut chosen: Vec<Option<Card>> = selectors.iter().map(|_| None).collect();
    let mut in_turn: Vec<_> = selectors.iter().enumerate().collect();
    in_turn.sort_by_key(|(_, (_, selector))| matches!(selector, CardSelector::Radio("auto")));
    for (place, (node, selector)) in in_turn {
        let check_free = |name: &str| {
            let has = |card: &Option<Card>| card.as_ref().is_some_and(|card| card.name() == name);
            let Some(place) = chosen.iter().position(has) else { return Ok(()) };
            let cause = format!("{name} is {}'s card already", selectors[place].0);
            Err(HostError::new(cause, "each node needs a card of its own"))
        };
        let card = select_card(&inventory, *selector, cell, force, check_free);
        chosen[place] = Some(card.map_err(|error| error.about(node))?);
    }
    may_borrow_cards()?;
    Ok(chosen.into_iter().flatten().collect())
}

/// Refuses unless this process may administer its network namespace, and enter others.
pub fn may_borrow_cards() -> Result<(), HostError> {
    const NET_RAW_AND_SYS_ADMIN: u64 = 1 << 13 | 1 << 21;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let held = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let held = held.and_then(|bits| u64::from_str_radix(bits.trim(), 16).ok()).unwrap_or(0);
    // A request to change nothing about the loopback is refused like any other.
    let administers =
        Netlink::open().and_then(|netlink| netlink.set_link(LOOPBACK, |link| link)).is_ok();
    if administers && held & NET_RAW_AND_SYS_ADMIN == NET_RAW_AND_SYS_ADMIN {
        return Ok(());
    }
    Err(HostError::new("moving a card into a node needs root", "run it with `sudo`"))
}

fn select_card(
    inventory: &Inventory,
    selector: CardSelector<'_>,
    cell: &Cell,
    force: bool,
    check_free: impl Fn(&str) -> Result<(), HostError>,
) -> Result<Card, HostError> {
    let (CardSelector::Radio(name) | CardSelector::Wire(name) | CardSelector::Either(name)) =
        selector;
    let radio = inventory.radios.iter().flatten().find(|radio| radio.answers_to(name));
    let link = inventory.links.iter().find(|link| inventory::answers_to(link, name));
    let shown = printable(name);
    match (selector, radio, link) {
        (CardSelector::Radio("auto"), ..) => any_radio(inventory, cell, check_free),
        (CardSelector::Wire(_), Some(_), _) => Err(HostError::new(
            format!("{shown} is a Wi-Fi card"),
            format!("write `radio: {shown}`"),
        )),
        (_, Some(radio), _) => {
            check_free(&radio.name)?;
            radio.check(inventory, cell, force)?;
            Card::claim(Kind::Radio(radio.clone()))
        }
        (CardSelector::Radio(_), _, Some(_)) => Err(HostError::new(
            format!("{shown} is not a Wi-Fi card"),
            format!("for a wired one, write `interface: {shown}`"),
        )),
        (_, _, Some(link)) => {
            check_free(&link.name)?;
            check_wire(inventory, link, force)?;
            Card::claim(Kind::Wire(link.clone()))
        }
        (CardSelector::Radio(_), ..) if inventory.radios.is_none() => Err(inventory::no_wifi()),
        (CardSelector::Radio(_), ..) => {
            Err(HostError::new(format!("there is no Wi-Fi card `{shown}`"), SEE_THE_LIST))
        }
        _ => {
            let names = inventory.links.iter().filter(|link| link.mac.is_some());
            let names: Vec<&str> = names.map(|link| &*link.name).collect();
            let known = if names.is_empty() { "none".into() } else { printable(&names.join(", ")) };
            let remedy = format!("plug it in, or name another; this host has {known}");
            Err(HostError::new(format!("there is no interface `{shown}`"), remedy))
        }
    }
}

fn any_radio(
    inventory: &Inventory,
    cell: &Cell,
    check_free: impl Fn(&str) -> Result<(), HostError>,
) -> Result<Card, HostError> {
    let radios = inventory.radios.as_ref().ok_or_else(inventory::no_wifi)?;
    let mut free: Vec<_> = radios.iter().filter(|radio| check_free(&radio.name).is_ok()).collect();
    free.sort_by_key(|radio| radio.ssid.is_some());
    let mut unfit = Vec::new();
    for radio in free {
        match radio
            .check(inventory, cell, false)
            .and_then(|()| Card::claim(Kind::Radio(radio.clone())))
        {
            Ok(card) => return Ok(card),
            Err(error) => unfit.push(error),
        }
    }
    let reasons: String = unfit.iter().map(|error| format!("; {}", error.cause)).collect();
    let cause = match radios.len() {
        0 => "there is no Wi-Fi card".into(),
        count => format!("no Wi-Fi card is left of the {count} here{reasons}"),
    };
    let remedy = unfit.into_iter().find_map(|error| error.remedy);
    Err(HostError::new(cause, remedy.unwrap_or(format!("plug one in; {SEE_THE_LIST}"))))
}
