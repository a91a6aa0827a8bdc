//! Wi-Fi cards, over generic netlink. The numbers are those of `linux/nl80211.h`.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

use super::Cell;
use crate::netlink::{Attributes, Body, Netlink, Request};

mod command {
    pub(super) const GET_WIPHY: u8 = 1;
    pub(super) const SET_WIPHY: u8 = 2;
    pub(super) const GET_INTERFACE: u8 = 5;
    pub(super) const SET_INTERFACE: u8 = 6;
    pub(super) const DEL_INTERFACE: u8 = 8;
    pub(super) const GET_STATION: u8 = 17;
    pub(super) const GET_SCAN: u8 = 32;
    pub(super) const JOIN_IBSS: u8 = 43;
    pub(super) const LEAVE_IBSS: u8 = 44;
    pub(super) const SET_WIPHY_NETNS: u8 = 49;
    pub(super) const JOIN_MESH: u8 = 68;
}

const WIPHY: u16 = 1;
const WIPHY_NAME: u16 = 2;
const IFINDEX: u16 = 3;
const IFTYPE: u16 = 5;
const MAC: u16 = 6;
const STA_INFO: u16 = 21;
const WIPHY_BANDS: u16 = 22;
const MESH_ID: u16 = 24;
const SUPPORTED_IFTYPES: u16 = 32;
const MESH_CONFIG: u16 = 35;
const WIPHY_FREQ: u16 = 38;
const BSS: u16 = 47;
const SUPPORTED_COMMANDS: u16 = 50;
const SSID: u16 = 52;
const FREQ_FIXED: u16 = 60;
const TX_POWER_SETTING: u16 = 97;
const TX_POWER_LEVEL: u16 = 98;
const MCAST_RATE: u16 = 107;
const FEATURE_FLAGS: u16 = 143;
const WDEV: u16 = 153;
const CHANNEL_WIDTH: u16 = 159;
const CENTER_FREQ: u16 = 160;
const SPLIT_WIPHY_DUMP: u16 = 174;
const NETNS_FD: u16 = 219;

pub(super) const AD_HOC: u32 = 1;
pub(super) const MESH_POINT: u32 = 7;
const P2P_DEVICE: u32 = 10;
/// The numbers of 802.11n's two widths, each with its megahertz.
const WIDTHS: [(u32, u32); 2] = [(1, 20), (2, 40)];
/// The size of `struct genlmsghdr`.
const HEADER_BYTES: usize = 4;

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
    /// The widest that the card has in this band under 802.11n, in megahertz.
    pub(super) widest: Option<u32>,
    /// Whether it may be bonded with the one below, and with the one above.
    pub(super) may_bond: [bool; 2],
}

#[derive(Debug, Clone, Default)]
pub(super) struct Phy {
    pub(super) name: String,
    pub(super) does_ad_hoc: bool,
    pub(super) does_mesh: bool,
    /// Whether it has 802.11n in ad-hoc mode.
    pub(super) does_ht_ad_hoc: bool,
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
    megahertz: Option<u32>,
    width: Option<u32>,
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
        const NO_BONDING: [u16; 2] = [9, 10];
        const HT_CAPABILITIES: u16 = 4;
        const HT_40: u16 = 1 << 1;
        const HT_IBSS: u32 = 1 << 1;
        let channel = |channel: Attributes<'_>, widest| {
            Some(Channel {
                widest,
                may_bond: NO_BONDING.map(|ban| !channel.has(ban)),
                megahertz: channel.u32(FREQUENCY)?,
                is_allowed: !BANS.into_iter().any(|ban| channel.has(ban)),
                most_power: channel.u32(MOST_POWER).map(decibels),
            })
        };
        let mut phys = BTreeMap::<u32, Phy>::new();
        let mut widths = BTreeMap::new();
        // A card's description comes in many parts, and a band's channels after the rest of it.
        self.dump(start(command::GET_WIPHY).bytes(SPLIT_WIPHY_DUMP, &[]), |part| {
            let number = part.u32(WIPHY)?;
            let phy = phys.entry(number).or_default();
            phy.name = part.text(WIPHY_NAME)?;
            phy.does_ad_hoc |= part.inside(SUPPORTED_IFTYPES).has(AD_HOC as u16);
            let mut commands = part.inside(SUPPORTED_COMMANDS).items();
            phy.can_move |= commands.any(|c| c.word(0) == Some(command::SET_WIPHY_NETNS.into()));
            phy.does_mesh |= part.inside(SUPPORTED_IFTYPES).has(MESH_POINT as u16);
            phy.does_ht_ad_hoc |= part.u32(FEATURE_FLAGS).is_some_and(|flags| flags & HT_IBSS != 0);
            for (kind, band) in part.inside(WIPHY_BANDS).all() {
                let band = Attributes::after(0, band);
                if let Some(flags) = band.array(HT_CAPABILITIES).map(u16::from_ne_bytes) {
                    widths.insert((number, kind), if flags & HT_40 == 0 { 20 } else { 40 });
                }
                let widest = widths.get(&(number, kind)).copied();
                phy.channels
                    .extend(band.inside(FREQUENCIES).items().filter_map(|it| channel(it, widest)));
            }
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
                megahertz: interface.u32(WIPHY_FREQ),
                width: WIDTHS
                    .iter()
                    .find(|it| Some(it.0) == interface.u32(CHANNEL_WIDTH))
                    .map(|it| it.1),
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

    /// Removes a card's P2P devices, which have no network interface. Returns whether it had any.
    pub(super) fn remove_p2p_devices(&self, phy: u32) -> io::Result<bool> {
        let devices = self.dump(start(command::GET_INTERFACE), |device| {
            let is_wanted = device.u32(WIPHY)? == phy && device.u32(IFTYPE)? == P2P_DEVICE;
            device.array(WDEV).map(u64::from_ne_bytes).filter(|_| is_wanted)
        })?;
        for device in &devices {
            self.execute(start(command::DEL_INTERFACE).u64(WDEV, *device))?;
        }
        Ok(!devices.is_empty())
    }

    pub(super) fn join(&self, index: u32, cell: &Cell) -> io::Result<()> {
        const MOST_PEERS: u16 = 4;
        const FORWARDING: u16 = 19;
        /// Frames go straight to a neighbour, with no search for a path first.
        const NO_LEARNING: u16 = 30;
        let name = cell.ssid.as_bytes();
        let mut body = match &cell.bssid {
            Some(bssid) => {
                start(command::JOIN_IBSS).bytes(SSID, name).bytes(FREQ_FIXED, &[]).bytes(MAC, bssid)
            }
            None => {
                let settings = Body(Vec::new()).bytes(MOST_PEERS, &255_u16.to_ne_bytes());
                let settings = settings.bytes(FORWARDING, &[0]).bytes(NO_LEARNING, &[1]);
                start(command::JOIN_MESH).bytes(MESH_ID, name).bytes(MESH_CONFIG, &settings.0)
            }
        };
        body = body.u32(IFINDEX, index).u32(WIPHY_FREQ, cell.megahertz);
        if let Some((number, width)) =
            WIDTHS.into_iter().find(|(_, width)| Some(*width) == cell.width)
        {
            let shift = (width - 20) / 2;
            let centre =
                if cell.bonds_upwards() { cell.megahertz + shift } else { cell.megahertz - shift };
            body = body.u32(CHANNEL_WIDTH, number).u32(CENTER_FREQ, centre);
        }
        if let Some(rate) = cell.broadcast_rate {
            body = body.u32(MCAST_RATE, (rate / 100_000) as u32);
        }
        self.execute(body)
    }

    /// Leaves an ad-hoc cell.
    pub(super) fn leave(&self, index: u32) -> io::Result<()> {
        self.execute(start(command::LEAVE_IBSS).u32(IFINDEX, index))
    }

    /// The cell that an interface is in, as the kernel has it. What that does not tell is as `asked`.
    pub(super) fn joined(&self, index: u32, asked: &Cell) -> io::Result<Option<Cell>> {
        let interface = self.interfaces()?.into_iter().find(|interface| interface.index == index);
        let Some(Interface { mode, ssid, power, megahertz, width, .. }) = interface else {
            return Ok(None);
        };
        let cell = Cell { power, width, ..asked.clone() };
        if mode == MESH_POINT {
            return Ok(megahertz.map(|megahertz| Cell { megahertz, bssid: None, ..cell }));
        }
        let found = ssid.zip(self.ad_hoc_cell(index)?);
        Ok(found.map(|(ssid, (bssid, megahertz))| Cell {
            ssid,
            megahertz,
            bssid: Some(bssid),
            ..cell
        }))
    }

    /// The address and the frequency of the one that an interface has joined.
    fn ad_hoc_cell(&self, index: u32) -> io::Result<Option<([u8; 6], u32)>> {
        const BSSID: u16 = 1;
        const FREQUENCY: u16 = 2;
        const STATUS: u16 = 9;
        const IBSS_JOINED: u32 = 2;
        let mut joined = self.dump(start(command::GET_SCAN).u32(IFINDEX, index), |entry| {
            let cell =
                Some(entry.inside(BSS)).filter(|cell| cell.u32(STATUS) == Some(IBSS_JOINED))?;
            cell.array(BSSID).zip(cell.u32(FREQUENCY))
        })?;
        Ok(joined.pop())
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
