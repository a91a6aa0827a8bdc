//! Whether a card will do for a run, and what would fix it.

use super::Cell;
use super::inventory::{Block, Inventory, Radio};
use super::nl80211::Channel;
use crate::HostError;
use crate::netlink::links::Link;

/// ath9k_htc's firmware has room for so many stations, the card itself among them.
const HTC_STATIONS: usize = 8;

impl Radio {
    /// Says why a run could not use the card, whatever its cell.
    pub fn check_alone(&self) -> Result<(), HostError> {
        let name = &self.name;
        let other_card = "use another card, such as one with an AR9271, RT5370, RT5572 or MT7612U";
        let (cause, remedy) = match self.block {
            _ if !self.does_ad_hoc && !self.does_mesh => {
                ("has no ad-hoc mode, and no mesh mode", other_card.into())
            }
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
        self.check_mode(cell, force)?;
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
        self.check_rates(cell, channel)?;
        self.links.iter().try_for_each(|(link, _)| check_unused(inventory, link, force))
    }

    fn check_mode(&self, cell: &Cell, force: bool) -> Result<(), HostError> {
        let is_htc = self.driver.as_deref() == Some("ath9k_htc");
        let (cause, remedy) = if cell.is_mesh() && !self.does_mesh {
            ("has no mesh mode".into(), "write `wifi: {mode: adhoc}`")
        } else if !cell.is_mesh() && !self.does_ad_hoc {
            ("has no ad-hoc mode".into(), "write `wifi: {mode: mesh}`")
        } else if is_htc && cell.radios > HTC_STATIONS && !force {
            (
                format!(
                    "can talk with only {} other radios, and the cell has {}",
                    HTC_STATIONS - 1,
                    cell.radios - 1
                ),
                "use another card; or if no more are ever in its range, name it and add `--force`",
            )
        } else {
            return Ok(());
        };
        Err(HostError::new(format!("{} {cause}", self.name), remedy))
    }

    fn check_rates(&self, cell: &Cell, channel: &Channel) -> Result<(), HostError> {
        const DSSS_RATES: [u64; 4] = [1_000_000, 2_000_000, 5_500_000, 11_000_000];
        let megahertz = cell.megahertz;
        let widest = channel.widest.filter(|_| cell.is_mesh() || self.does_ht_ad_hoc);
        let (cause, remedy) = match cell.width {
            Some(_) if widest.is_none() => {
                ("has no 802.11n in this mode".into(), "leave `wifi.width` out")
            }
            Some(40)
                if widest < Some(40) || !channel.may_bond[usize::from(cell.bonds_upwards())] =>
            {
                (
                    format!("cannot use 40 MHz at {megahertz} MHz"),
                    "write `width: 20MHz`, or try another `wifi.frequency`",
                )
            }
            _ if megahertz > 3000
                && cell.broadcast_rate.is_some_and(|it| DSSS_RATES.contains(&it)) =>
            {
                (
                    format!("has none of 802.11b's rates at {megahertz} MHz"),
                    "write `broadcast_rate: 6Mbit`",
                )
            }
            // Its driver passes no rate on to its firmware.
            _ if cell.broadcast_rate.is_some() && self.driver.as_deref() == Some("brcmfmac") => {
                ("cannot be given a broadcast rate".into(), "leave `wifi.broadcast_rate` out")
            }
            _ => return Ok(()),
        };
        Err(HostError::new(format!("{} {cause}", self.name), remedy))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn card(driver: &str) -> Radio {
        Radio {
            name: "phy0".into(),
            driver: Some(driver.into()),
            does_ad_hoc: true,
            does_mesh: true,
            does_ht_ad_hoc: driver != "brcmfmac",
            can_move: true,
            block: None,
            ssid: None,
            carries_default_route: false,
            number: 0,
            channels: Vec::new(),
            links: Vec::new(),
        }
    }

    fn cell(radios: usize) -> Cell {
        let bssid = Some([2; 6]);
        Cell {
            ssid: "emud".into(),
            megahertz: 2412,
            bssid,
            power: None,
            width: None,
            broadcast_rate: None,
            radios,
        }
    }

    #[test]
    fn an_ar9271_is_refused_in_a_cell_of_nine() {
        let fits = |driver, radios, force| card(driver).check_mode(&cell(radios), force).is_ok();
        assert!(fits("ath9k_htc", 8, false) && !fits("ath9k_htc", 9, false));
        assert!(fits("ath9k_htc", 9, true) && fits("rt2800usb", 9, false));
    }

    #[test]
    fn a_raspberry_pi_is_refused_what_its_driver_would_not_do() {
        let channel = Channel {
            megahertz: 2412,
            is_allowed: true,
            most_power: None,
            widest: Some(40),
            may_bond: [false, true],
        };
        for asked in [
            Cell { width: Some(40), ..cell(2) },
            Cell { broadcast_rate: Some(6_000_000), ..cell(2) },
        ] {
            assert!(card("rt2800usb").check_rates(&asked, &channel).is_ok());
            assert!(card("brcmfmac").check_rates(&asked, &channel).is_err());
        }
    }

    #[test]
    fn wide_channels_are_the_standards_pairs() {
        let upwards = [2412, 2442, 2447, 5180, 5200, 5500, 5745, 5765]
            .map(|megahertz| Cell { megahertz, ..cell(2) }.bonds_upwards());
        assert_eq!(upwards, [true, true, false, true, false, true, true, false]);
    }
}
