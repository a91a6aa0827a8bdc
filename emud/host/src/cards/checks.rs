//! Whether a card will do for a run, and what would fix it.

use super::Cell;
use super::inventory::{Block, Inventory, Radio};
use crate::HostError;
use crate::netlink::links::Link;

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

    pub(super) fn check(
        &self,
        inventory: &Inventory,
        cell: &Cell,
        force: bool,
    ) -> Result<(), HostError> {
        self.check_alone()?;
        let name = &self.name;
        let megahertz = cell.megahertz;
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
        self.links.iter().try_for_each(|(link, _)| check_unused(inventory, link, force))
    }
}

pub(super) fn check_wire(inventory: &Inventory, link: &Link, force: bool) -> Result<(), HostError> {
    let name = &link.name;
    if link.mac.is_none() {
        let remedy = "name a wired card, a VLAN or one end of a veth";
        return Err(HostError::new(format!("{name} is not an Ethernet interface"), remedy));
    }
    check_unused(inventory, link, force)
}

/// Refuses an interface that the host cannot do without.
fn check_unused(inventory: &Inventory, link: &Link, force: bool) -> Result<(), HostError> {
    let name = &link.name;
    let upper = inventory.links.iter().find(|upper| upper.parent == Some(link.index));
    let (cause, remedy) = match upper.map(|upper| &upper.name) {
        _ if link.master.is_some() => (
            "is part of a bridge or bond".into(),
            format!("run `sudo ip link set {name} nomaster`"),
        ),
        _ if force => return Ok(()),
        _ if inventory.carries_default_route(link.index) => (
            "carries this host's default route".into(),
            "use another card, or name this one and add `--force` to go offline for the run".into(),
        ),
        Some(upper) => (
            format!("has {upper} built on it, which would lose its routes"),
            format!("name {upper} itself, or add `--force`"),
        ),
        None => return Ok(()),
    };
    Err(HostError::new(format!("{name} {cause}"), remedy))
}
