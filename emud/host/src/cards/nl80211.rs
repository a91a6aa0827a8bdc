//! Wi-Fi cards, over generic netlink. The numbers are those of `linux/nl80211.h`.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use crate::netlink::{Attributes, Body, Netlink, Request};

mod command {
    pub(super) const GET_WIPHY: u8 = 1;
    pub(super) const SET_WIPHY: u8 = 2;
    pub(super) const GET_INTERFACE: u8 = 5;
    pub(super) const SET_INTERFACE: u8 = 6;
    pub(super) const GET_STATION: u8 = 17;
    pub(super) const GET_SCAN: u8 = 32;
    pub(super) const JOIN_IBSS: u8 = 43;
    pub(super) const SET_WIPHY_NETNS: u8 = 49;
}

const WIPHY: u16 = 1;
const WIPHY_NAME: u16 = 2;
const IFINDEX: u16 = 3;
const IFTYPE: u16 = 5;
const MAC: u16 = 6;
const STA_INFO: u16 = 21;
const WIPHY_BANDS: u16 = 22;
const SUPPORTED_IFTYPES: u16 = 32;
const WIPHY_FREQ: u16 = 38;
const BSS: u16 = 47;
const SUPPORTED_COMMANDS: u16 = 50;
const SSID: u16 = 52;
const FREQ_FIXED: u16 = 60;
const TX_POWER_SETTING: u16 = 97;
const TX_POWER_LEVEL: u16 = 98;
const SPLIT_WIPHY_DUMP: u16 = 174;
const NETNS_FD: u16 = 219;

pub(super) const AD_HOC: u32 = 1;
/// The size of `struct genlmsghdr`.
const HEADER_BYTES: usize = 4;

/// An ad-hoc cell, and how loudly a card speaks in it.
#[derive(Debug, Clone, PartialEq)]
pub struct Cell {
    /// Its name.
    pub ssid: String,
    /// The centre of its channel.
    pub megahertz: u32,
    /// Its address.
    pub bssid: [u8; 6],
    /// The transmit power in dBm.
    pub power: Option<f64>,
}

/// What a card knows of another that it hears. A driver may leave any figure out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Station {
    /// The other's address.
    pub mac: [u8; 6],
    /// The strength of its last frame, in dBm.
    pub signal: Option<i8>,
    /// Frames sent to it.
    pub sent: Option<u32>,
    /// Repeats of those.
    pub retries: Option<u32>,
    /// Frames that it never acknowledged.
    pub failed: Option<u32>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Channel {
    pub(super) megahertz: u32,
    /// Whether the card may start a cell here.
    pub(super) is_allowed: bool,
    pub(super) most_power: Option<f64>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Phy {
    pub(super) name: String,
    pub(super) does_ad_hoc: bool,
    pub(super) can_move: bool,
    pub(super) channels: Vec<Channel>,
}

#[derive(Debug, Clone)]
pub(super) struct Interface {
    pub(super) phy: u32,
    pub(super) index: u32,
    pub(super) mode: u32,
    /// The network that it is in.
    pub(super) ssid: Option<String>,
    power: Option<f64>,
}

/// A socket that acts on the cards of the namespace in which it was opened.
pub(super) struct Nl80211 {
    netlink: Netlink,
    family: u16,
}

/// Linux counts power in hundredths of a dBm.
fn decibels(level: u32) -> f64 {
    f64::from(level as i32) / 100.0
}

fn start(command: u8) -> Body {
    Body(vec![command, 1, 0, 0])
}

impl Nl80211 {
    /// Gives nothing if the kernel has no Wi-Fi.
    pub(super) fn open() -> io::Result<Option<Self>> {
        let netlink = Netlink::open_generic()?;
        let body = start(libc::CTRL_CMD_GETFAMILY as u8)
            .text(libc::CTRL_ATTR_FAMILY_NAME as u16, "nl80211");
        let replies =
            match netlink.query(&Request { kind: libc::GENL_ID_CTRL as u16, flags: 0, body }) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                replies => replies?,
            };
        let family = replies.iter().find_map(|reply| {
            Attributes::after(HEADER_BYTES, reply).array(libc::CTRL_ATTR_FAMILY_ID as u16)
        });
        Ok(family.map(|family| Self { netlink, family: u16::from_ne_bytes(family) }))
    }

    fn execute(&self, body: Body) -> io::Result<()> {
        self.netlink.execute(&Request { kind: self.family, flags: 0, body })
    }

    fn dump<T>(
        &self,
        body: Body,
        mut read: impl FnMut(Attributes<'_>) -> Option<T>,
    ) -> io::Result<Vec<T>> {
        let replies = self.netlink.query(&Request::dump(self.family, body))?;
        Ok(replies
            .iter()
            .filter_map(|reply| read(Attributes::after(HEADER_BYTES, reply)))
            .collect())
    }

    /// The cards, by number.
    pub(super) fn phys(&self) -> io::Result<BTreeMap<u32, Phy>> {
        const FREQUENCIES: u16 = 1;
        const FREQUENCY: u16 = 1;
        /// Disabled, no initiating of radiation, and radar detection required.
        const BANS: [u16; 3] = [2, 3, 5];
        const MOST_POWER: u16 = 6;
        let channel = |channel: Attributes<'_>| {
            Some(Channel {
                megahertz: channel.u32(FREQUENCY)?,
                is_allowed: !BANS.into_iter().any(|ban| channel.has(ban)),
                most_power: channel.u32(MOST_POWER).map(decibels),
            })
        };
        let mut phys = BTreeMap::<u32, Phy>::new();
        // A card's description comes in many parts.
        self.dump(start(command::GET_WIPHY).bytes(SPLIT_WIPHY_DUMP, &[]), |part| {
            let phy = phys.entry(part.u32(WIPHY)?).or_default();
            phy.name = part.text(WIPHY_NAME)?;
            phy.does_ad_hoc |= part.inside(SUPPORTED_IFTYPES).has(AD_HOC as u16);
            let mut commands = part.inside(SUPPORTED_COMMANDS).items();
            phy.can_move |= commands.any(|c| c.word(0) == Some(command::SET_WIPHY_NETNS.into()));
            let bands = part.inside(WIPHY_BANDS).items();
            phy.channels
                .extend(bands.flat_map(|b| b.inside(FREQUENCIES).items()).filter_map(channel));
            Some(())
        })?;
        Ok(phys)
    }

    /// The cards' network interfaces.
    pub(super) fn interfaces(&self) -> io::Result<Vec<Interface>> {
        self.dump(start(command::GET_INTERFACE), |interface| {
            Some(Interface {
                phy: interface.u32(WIPHY)?,
                index: interface.u32(IFINDEX)?,
                mode: interface.u32(IFTYPE)?,
                ssid: interface.bytes(SSID).map(|name| String::from_utf8_lossy(name).into()),
                power: interface.u32(TX_POWER_LEVEL).map(decibels),
            })
        })
    }

    /// Moves a card, with all its interfaces, to another namespace.
    pub(super) fn send_to(&self, phy: u32, namespace: BorrowedFd<'_>) -> io::Result<()> {
        let body = start(command::SET_WIPHY_NETNS).u32(WIPHY, phy);
        self.execute(body.u32(NETNS_FD, namespace.as_raw_fd() as u32))
    }

    pub(super) fn set_mode(&self, index: u32, mode: u32) -> io::Result<()> {
        self.execute(start(command::SET_INTERFACE).u32(IFINDEX, index).u32(IFTYPE, mode))
    }

    /// Fixes the transmit power, or leaves it to the card.
    pub(super) fn set_power(&self, index: u32, power: Option<f64>) -> io::Result<()> {
        const AUTOMATIC: u32 = 0;
        const FIXED: u32 = 2;
        let body = start(command::SET_WIPHY).u32(IFINDEX, index);
        self.execute(match power {
            Some(power) => {
                body.u32(TX_POWER_SETTING, FIXED).u32(TX_POWER_LEVEL, power as u32 * 100)
            }
            None => body.u32(TX_POWER_SETTING, AUTOMATIC),
        })
    }

    pub(super) fn join(&self, index: u32, cell: &Cell) -> io::Result<()> {
        let body = start(command::JOIN_IBSS).u32(IFINDEX, index).bytes(SSID, cell.ssid.as_bytes());
        self.execute(
            body.u32(WIPHY_FREQ, cell.megahertz).bytes(FREQ_FIXED, &[]).bytes(MAC, &cell.bssid),
        )
    }

    /// The cell that an interface is in, as the kernel has it.
    pub(super) fn joined(&self, index: u32) -> io::Result<Option<Cell>> {
        const BSSID: u16 = 1;
        const FREQUENCY: u16 = 2;
        const STATUS: u16 = 9;
        const IBSS_JOINED: u32 = 2;
        let mut joined = self.dump(start(command::GET_SCAN).u32(IFINDEX, index), |entry| {
            let cell =
                Some(entry.inside(BSS)).filter(|cell| cell.u32(STATUS) == Some(IBSS_JOINED))?;
            cell.array(BSSID).zip(cell.u32(FREQUENCY))
        })?;
        let interface = self.interfaces()?.into_iter().find(|interface| interface.index == index);
        Ok(interface.zip(joined.pop()).and_then(|(interface, (bssid, megahertz))| {
            Some(Cell { ssid: interface.ssid?, megahertz, bssid, power: interface.power })
        }))
    }

    pub(super) fn stations(&self, index: u32) -> io::Result<Vec<Station>> {
        const SIGNAL: u16 = 7;
        const TX_PACKETS: u16 = 10;
        const TX_RETRIES: u16 = 11;
        const TX_FAILED: u16 = 12;
        self.dump(start(command::GET_STATION).u32(IFINDEX, index), |station| {
            let figures = station.inside(STA_INFO);
            Some(Station {
                mac: station.array(MAC)?,
                // Until a frame has been measured, the kernel says 0.
                signal: figures.array(SIGNAL).map(i8::from_ne_bytes).filter(|signal| *signal != 0),
                sent: figures.u32(TX_PACKETS),
                retries: figures.u32(TX_RETRIES),
                failed: figures.u32(TX_FAILED),
            })
        })
    }
}
