//! The host's cards as they are now.

use std::path::Path;
use std::{fs, io};

use emud_world::Mac;

use super::nl80211::{Channel, Nl80211};
use super::routes;
use crate::HostError;
use crate::error::{Attempt, Facility};
use crate::netlink::Netlink;
use crate::netlink::links::Link;

/// What has switched a radio off.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Block {
    /// Software.
    Soft,
    /// A switch, or the firmware.
    Hard,
}

/// A Wi-Fi card.
#[derive(Debug, Clone)]
pub struct Radio {
    /// Such as `phy1`.
    pub name: String,
    /// Its driver, if the kernel says.
    pub driver: Option<String>,
    /// Whether it offers ad-hoc mode.
    pub does_ad_hoc: bool,
    /// Whether it offers 802.11s.
    pub does_mesh: bool,
    pub(super) does_ht_ad_hoc: bool,
    /// Whether its driver lets it move to another namespace.
    pub can_move: bool,
    /// What has switched it off.
    pub block: Option<Block>,
    /// The network that it is in.
    pub ssid: Option<String>,
    /// Whether the host reaches the world through it.
    pub carries_default_route: bool,
    pub(super) number: u32,
    pub(super) channels: Vec<Channel>,
    /// Its interfaces, each with its mode. A run uses the first.
    pub(super) links: Vec<(Link, u32)>,
}

impl Radio {
    /// The name and Ethernet address of each of its interfaces.
    pub fn interfaces(&self) -> impl Iterator<Item = (&str, String)> {
        self.links.iter().map(|(link, _)| {
            (&*link.name, link.mac.map(|mac| Mac(mac).to_string()).unwrap_or_default())
        })
    }

    /// The frequencies, in MHz, on which it may start a cell.
    pub fn frequencies(&self) -> impl Iterator<Item = u32> {
        self.channels.iter().filter(|channel| channel.is_allowed).map(|channel| channel.megahertz)
    }

    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.name == name
            || format!("phy#{}", self.number) == name
            || self.links.iter().any(|(link, _)| answers_to(link, name))
    }
}

/// Whether `name` is an interface's name or Ethernet address.
pub(super) fn answers_to(link: &Link, name: &str) -> bool {
    let address = name.to_lowercase().replace('-', ":");
    link.name == name
        || [link.mac, link.own_mac].into_iter().flatten().any(|m| Mac(m).to_string() == address)
}

pub(super) struct Inventory {
    pub(super) links: Vec<Link>,
    /// Absent if the kernel has no Wi-Fi.
    pub(super) radios: Option<Vec<Radio>>,
    default_exits: Vec<u32>,
}

impl Inventory {
    pub(super) fn read() -> Result<Self, HostError> {
        Self::list().to(Facility::Other, "list the network cards")
    }

    fn list() -> io::Result<Self> {
        let netlink = Netlink::open()?;
        let links = netlink.links()?;
        let default_exits = routes::default_exits(&netlink)?;
        let mut inventory = Self { links, radios: None, default_exits };
        let Some(nl80211) = Nl80211::open()? else { return Ok(inventory) };
        let mut interfaces = nl80211.interfaces()?;
        interfaces.sort_by_key(|interface| interface.index);
        let mut radios = Vec::new();
        for (number, phy) in nl80211.phys()? {
            let own = || interfaces.iter().filter(|interface| interface.phy == number);
            let mut links: Vec<_> = own()
                .filter_map(|own| Some((inventory.link(own.index)?.clone(), own.mode)))
                .collect();
            // A monitor's frames are not Ethernet's.
            links.sort_by_key(|(link, _)| link.mac.is_none());
            let folder = Path::new("/sys/class/ieee80211").join(&phy.name);
            let driver = fs::read_link(folder.join("device/driver")).unwrap_or_default();
            radios.push(Radio {
                name: phy.name,
                driver: driver.file_name().map(|name| name.to_string_lossy().into()),
                does_ad_hoc: phy.does_ad_hoc,
                does_mesh: phy.does_mesh,
                does_ht_ad_hoc: phy.does_ht_ad_hoc,
                can_move: phy.can_move,
                block: block(&folder),
                ssid: own().find_map(|interface| interface.ssid.clone()),
                carries_default_route: own().any(|own| inventory.carries_default_route(own.index)),
                number,
                channels: phy.channels,
                links,
            });
        }
        inventory.radios = Some(radios);
        Ok(inventory)
    }

    pub(super) fn link(&self, index: u32) -> Option<&Link> {
        self.links.iter().find(|link| link.index == index)
    }

    /// Whether a default route leaves by this interface, or by one that is built on it.
    pub(super) fn carries_default_route(&self, index: u32) -> bool {
        self.default_exits.iter().any(|exit| {
            let beneath = std::iter::successors(Some(*exit), |upper| self.link(*upper)?.parent);
            beneath.take(self.links.len()).any(|lower| lower == index)
        })
    }
}

fn block(phy: &Path) -> Option<Block> {
    let mut entries = fs::read_dir(phy).ok()?.flatten();
    let switch = entries.find(|entry| entry.file_name().to_string_lossy().starts_with("rfkill"))?;
    let is_set =
        |file| fs::read_to_string(switch.path().join(file)).is_ok_and(|is| is.trim() == "1");
    if is_set("hard") { Some(Block::Hard) } else { is_set("soft").then_some(Block::Soft) }
}

/// The Wi-Fi cards that the host has now, or an error if its kernel has no Wi-Fi.
pub fn radios() -> Result<Vec<Radio>, HostError> {
    Inventory::read()?.radios.ok_or_else(no_wifi)
}

pub(super) fn no_wifi() -> HostError {
    HostError::new("the kernel has no Wi-Fi: it lacks cfg80211", crate::modules::load("cfg80211"))
}
