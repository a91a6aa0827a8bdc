//! Which card each node gets, and whether it will do. Nothing here changes the host.

use emud_world::printable;

use super::Cell;
use super::survey::{self, Block, Radio, Survey};
use crate::HostError;
use crate::netlink::Netlink;
use crate::netlink::links::Link;

const SEE_THE_LIST: &str = "`emud radio list` shows the cards, apart from any that a run holds";

/// The card that a node asks for.
#[derive(Debug, Clone, Copy)]
pub enum Wish<'a> {
    /// A Wi-Fi card by phy, interface or Ethernet address, or `auto`.
    Radio(&'a str),
    /// A wired interface.
    Wire(&'a str),
    /// Whichever of the two has this name.
    Either(&'a str),
}

/// A card that is fit for a run.
#[derive(Debug, Clone)]
pub struct Card(pub(super) Kind);

#[derive(Debug, Clone)]
pub(super) enum Kind {
    Radio(Radio),
    Wire(Link),
}

impl Card {
    /// What the host calls it.
    pub fn name(&self) -> &str {
        match &self.0 {
            Kind::Radio(radio) => &radio.name,
            Kind::Wire(link) => &link.name,
        }
    }

    /// Its description, if it is a Wi-Fi card.
    pub fn radio(&self) -> Option<&Radio> {
        if let Kind::Radio(radio) = &self.0 { Some(radio) } else { None }
    }
}

/// Finds a card for each node's wish. `force` allows a named one that carries the default route.
pub fn choose_cards(
    wishes: &[(&str, Wish<'_>)],
    cell: &Cell,
    force: bool,
) -> Result<Vec<Card>, HostError> {
    let survey = Survey::take()?;
    let mut chosen: Vec<Option<Card>> = vec![None; wishes.len()];
    let mut in_turn: Vec<_> = wishes.iter().enumerate().collect();
    in_turn.sort_by_key(|(_, (_, wish))| matches!(wish, Wish::Radio("auto")));
    for (place, (node, wish)) in in_turn {
        let holder = |name: &str| {
            let has = |card: &Option<Card>| card.as_ref().is_some_and(|card| card.name() == name);
            chosen.iter().position(has).map(|place| wishes[place].0)
        };
        let card = grant(&survey, *wish, cell, force, |name| holder(name).is_none());
        let card = card.and_then(|card| match holder(card.name()) {
            Some(other) => Err(HostError::new(
                format!("{} is {other}'s card already", card.name()),
                "each node needs a card of its own",
            )),
            None => Ok(card),
        });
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
    let administers = Netlink::open().and_then(|netlink| netlink.set(1, Vec::new())).is_ok();
    if administers && held & NET_RAW_AND_SYS_ADMIN == NET_RAW_AND_SYS_ADMIN {
        return Ok(());
    }
    Err(HostError::new("moving a card into a node needs root", "run it with `sudo`"))
}

fn grant(
    survey: &Survey,
    wish: Wish<'_>,
    cell: &Cell,
    force: bool,
    is_free: impl Fn(&str) -> bool,
) -> Result<Card, HostError> {
    let (Wish::Radio(name) | Wish::Wire(name) | Wish::Either(name)) = wish;
    let radio = survey.radios.iter().flatten().find(|radio| radio.answers_to(name));
    let link = survey.links.iter().find(|link| survey::answers_to(link, name));
    let shown = printable(name);
    match (wish, radio, link) {
        (Wish::Radio("auto"), ..) => any_radio(survey, cell, is_free),
        (Wish::Wire(_), Some(_), _) => Err(HostError::new(
            format!("{shown} is a Wi-Fi card"),
            format!("write `radio: {shown}`"),
        )),
        (_, Some(radio), _) => radio.check(cell, force).map(|()| Card(Kind::Radio(radio.clone()))),
        (Wish::Radio(_), _, Some(_)) => Err(HostError::new(
            format!("{shown} is not a Wi-Fi card"),
            format!("for a wired one, write `interface: {shown}`"),
        )),
        (_, _, Some(link)) => {
            check_wire(survey, link, force).map(|()| Card(Kind::Wire(link.clone())))
        }
        (Wish::Radio(_), ..) if survey.radios.is_none() => Err(survey::no_wifi()),
        (Wish::Radio(_), ..) => {
            Err(HostError::new(format!("there is no Wi-Fi card `{shown}`"), SEE_THE_LIST))
        }
        _ => {
            let names = survey.links.iter().filter(|link| link.mac.is_some());
            let names: Vec<&str> = names.map(|link| &*link.name).collect();
            let known = if names.is_empty() { "none".into() } else { printable(&names.join(", ")) };
            let remedy = format!("plug it in, or name another; this host has {known}");
            Err(HostError::new(format!("there is no interface `{shown}`"), remedy))
        }
    }
}

fn any_radio(
    survey: &Survey,
    cell: &Cell,
    is_free: impl Fn(&str) -> bool,
) -> Result<Card, HostError> {
    let radios = survey.radios.as_ref().ok_or_else(survey::no_wifi)?;
    let free = || radios.iter().filter(|radio| is_free(&radio.name));
    let fit = free().filter(|radio| radio.check(cell, false).is_ok());
    if let Some(radio) = fit.min_by_key(|radio| radio.ssid.is_some()) {
        return Ok(Card(Kind::Radio(radio.clone())));
    }
    let unfit: Vec<HostError> = free().filter_map(|radio| radio.check(cell, false).err()).collect();
    let reasons: String = unfit.iter().map(|error| format!("; {}", error.cause)).collect();
    let cause = match radios.len() {
        0 => "there is no Wi-Fi card".into(),
        count => format!("no Wi-Fi card is left of the {count} here{reasons}"),
    };
    let remedy = unfit.into_iter().find_map(|error| error.remedy);
    Err(HostError::new(cause, remedy.unwrap_or(format!("plug one in; {SEE_THE_LIST}"))))
}

impl Radio {
    /// Says why a run could not use the card, whatever its cell.
    pub fn check_alone(&self) -> Result<(), HostError> {
        let name = &self.name;
        let other_card = "use another card, such as one with an AR9271, RT5370, RT5572 or MT7612U";
        let (cause, remedy) = match self.block {
            _ if !self.does_ad_hoc => ("has no ad-hoc mode", other_card.into()),
            _ if !self.can_move => {
                ("has a driver that keeps it from moving to a namespace", other_card.into())
            }
            Some(Block::Hard) => {
                ("is blocked by a switch", "turn Wi-Fi on at the switch or in the firmware".into())
            }
            Some(Block::Soft) => ("is blocked", "run `sudo rfkill unblock wifi`".into()),
            None if self.links.first().is_none_or(|(link, _)| link.mac.is_none()) => (
                "has no interface for ordinary traffic",
                format!("run `sudo iw phy {name} interface add wlan{} type managed`", self.number),
            ),
            None => return Ok(()),
        };
        Err(HostError::new(format!("{name} {cause}"), remedy))
    }

    fn check(&self, cell: &Cell, force: bool) -> Result<(), HostError> {
        self.check_alone()?;
        let (name, megahertz) = (&self.name, cell.megahertz);
        let channel = self.channels.iter().find(|channel| channel.megahertz == megahertz);
        let allowed: Vec<String> = self.frequencies().map(|allowed| allowed.to_string()).collect();
        let choose = match &allowed[..] {
            [] => "use another card".into(),
            _ => format!("set `wifi.frequency` to one of {} MHz", allowed.join(", ")),
        };
        let Some(channel) = channel else {
            return Err(HostError::new(
                format!("{name} has no channel at {megahertz} MHz"),
                choose,
            ));
        };
        if !channel.is_allowed {
            return Err(HostError::new(
                format!("the rules in force forbid {name} to start a cell at {megahertz} MHz"),
                format!("say which country you are in with `sudo iw reg set CODE`, or {choose}"),
            ));
        }
        if let Some((power, most)) = cell.power.zip(channel.most_power).filter(|(a, b)| a > b) {
            return Err(HostError::new(
                format!("{name} may not send with {power} dBm at {megahertz} MHz"),
                format!("set `wifi.tx_power` to at most {}dBm", most.floor()),
            ));
        }
        self.links.iter().try_for_each(|(link, _)| check_unbound(link))?;
        check_spare(name, self.carries_default_route && !force)
    }
}

fn check_wire(survey: &Survey, link: &Link, force: bool) -> Result<(), HostError> {
    let name = &link.name;
    if link.mac.is_none() {
        let remedy = "name a wired card, a VLAN or one end of a veth";
        return Err(HostError::new(format!("{name} is not an Ethernet interface"), remedy));
    }
    check_unbound(link)?;
    check_spare(name, survey.carries_default_route(link.index) && !force)
}

fn check_unbound(Link { name, master, .. }: &Link) -> Result<(), HostError> {
    let remedy = format!("run `sudo ip link set {name} nomaster`");
    master.map_or(Ok(()), |_| {
        Err(HostError::new(format!("{name} is part of a bridge or bond"), remedy))
    })
}

fn check_spare(name: &str, is_needed: bool) -> Result<(), HostError> {
    if !is_needed {
        return Ok(());
    }
    Err(HostError::new(
        format!("{name} carries this host's default route"),
        "use another card, or name this one and add `--force` to go offline for the run",
    ))
}
