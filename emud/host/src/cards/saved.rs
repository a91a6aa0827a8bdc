//! An interface as it was found, and how it is made so again.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::fd::AsFd;

use netlink_packet_route::link::LinkFlags;
use serde::{Deserialize, Serialize};

use super::managers::{Manager, release_from_network_manager};
use super::nl80211::Nl80211;
use super::routes::Addressing;
use crate::HostError;
use crate::netlink::Netlink;
use crate::netlink::links::Link;
use crate::offload::Offload;

pub(super) const OFFLOADS: [Offload; 2] = [Offload::Checksums, Offload::Merging];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct SavedInterface {
    pub(super) name: String,
    /// Its alias while it is leased. Unlike its name and index, that survives every move.
    pub(super) mark: String,
    alias: String,
    mac: Option<[u8; 6]>,
    mtu: u32,
    up: bool,
    promiscuous: bool,
    offloads: [bool; 2],
    /// If it is wireless.
    mode: Option<u32>,
    /// Whether the run fixes its transmit power.
    pub(super) power_is_fixed: bool,
    addressing: Addressing,
    pub(super) manager: Option<Manager>,
}

impl SavedInterface {
    pub(super) fn save(netlink: &Netlink, link: &Link, mode: Option<u32>) -> io::Result<Self> {
        Ok(Self {
            name: link.name.clone(),
            mark: format!("{}, lent to emud process {}", link.name, std::process::id()),
            alias: link.alias.clone(),
            mac: link.mac,
            mtu: link.mtu,
            up: link.flags.contains(LinkFlags::Up),
            promiscuous: link.flags.contains(LinkFlags::Promisc),
            offloads: OFFLOADS.map(|offload| offload.is_on(netlink.as_fd(), &link.name)),
            mode,
            power_is_fixed: false,
            addressing: Addressing::of(netlink, link.index)?,
            manager: Manager::of(&link.name),
        })
    }

    /// The interface, if it is in this namespace.
    pub(super) fn locate(&self, netlink: &Netlink) -> io::Result<Option<Link>> {
        Ok(netlink.links()?.into_iter().find(|link| link.alias == self.mark))
    }

    /// Takes it down, and gives it a name that is in nobody's way.
    pub(super) fn park(&self, netlink: &Netlink) -> io::Result<Option<u32>> {
        let Some(Link { index, .. }) = self.locate(netlink)? else { return Ok(None) };
        netlink.set_link(index, |link| link.down())?;
        // A radio that arrives under a name that is taken gets the first free `wlan`, which may be
        // that of a card which another run is about to put back.
        let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(&self.mark) as u32;
        netlink.set_link(index, |link| link.name(format!("emud-{digest:08x}")))?;
        Ok(Some(index))
    }

    /// Parks it if it has come home, where it may have been picked up under whatever name it had.
    pub(super) fn reclaim(&self, home: &Netlink) -> io::Result<Option<u32>> {
        if let Some(link) = self.locate(home)? {
            release_from_network_manager(&link.name);
        }
        self.park(home)
    }

    /// Restores a parked interface as far as it can, and says what it could not do.
    pub(super) fn restore(&self, netlink: &Netlink, index: u32) -> Vec<HostError> {
        let mut failures = Vec::new();
        let mut step = |what: &str, outcome: io::Result<()>| {
            let step = format!("give {} back its {what}", self.name);
            if let Err(error) = outcome {
                failures.push(HostError::from_io(error, &step));
            }
        };

        if let Some(mode) = self.mode {
            let nl80211 = || Nl80211::open()?.ok_or(io::Error::from(io::ErrorKind::Unsupported));
            if self.power_is_fixed {
                step("own choice of power", nl80211().and_then(|card| card.set_power(index, None)));
            }
            step("mode", nl80211().and_then(|card| card.set_mode(index, mode)));
        }
        step("name", netlink.set_link(index, |link| link.name(&self.name)));
        if let Ok(now) = netlink.link(index) {
            if let Some(mac) = self.mac.filter(|_| now.mac != self.mac) {
                step("Ethernet address", netlink.set_link(index, |link| link.address(mac.into())));
            }
            step("MTU", netlink.set_link(index, |link| link.mtu(self.mtu)));
            for (offload, on) in OFFLOADS.into_iter().zip(self.offloads) {
                if offload.is_on(netlink.as_fd(), &now.name) != on {
                    step("offloads", offload.set(netlink.as_fd(), &now.name, on));
                }
            }
        }
        step("flags", netlink.set_link(index, |link| link.promiscuous(self.promiscuous)));
        step(
            "state",
            netlink.set_link(index, |link| if self.up { link.up() } else { link.down() }),
        );
        if !self.manager.as_ref().is_some_and(Manager::sets_addresses) {
            step("addresses and routes", self.addressing.restore(netlink, index));
        }
        if let Some(manager) = &self.manager {
            step(&format!("place with {}", manager.name()), manager.resume(&self.name));
        }
        // Last, so that a restoration which is cut short can be done again.
        step("alias", netlink.set_alias(index, &self.alias));
        failures
    }
}
