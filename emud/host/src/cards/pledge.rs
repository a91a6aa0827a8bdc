//! Moves a card between the host and a node, and sees to it that it comes back.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::sched::{CloneFlags, setns};

use super::found::Found;
use super::ledger::Entry;
use super::nl80211::Nl80211;
use crate::HostError;
use crate::netlink::Netlink;

/// Sockets that act on one namespace, from anywhere.
pub(super) struct Side {
    pub(super) namespace: OwnedFd,
    pub(super) netlink: Netlink,
    pub(super) nl80211: Option<Nl80211>,
}

/// Does something in a namespace, on a thread that ends there.
pub(super) fn inside<T: Send>(
    namespace: &OwnedFd,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    std::thread::scope(|scope| {
        let visit =
            || setns(namespace, CloneFlags::CLONE_NEWNET).map_err(Into::into).and_then(|()| work());
        let thread = std::thread::Builder::new().spawn_scoped(scope, visit)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Side {
    pub(super) fn open(namespace: OwnedFd, is_radio: bool) -> io::Result<Self> {
        let open = || Ok((Netlink::open()?, if is_radio { Nl80211::open()? } else { None }));
        let (netlink, nl80211) = inside(&namespace, open)?;
        Ok(Self { namespace, netlink, nl80211 })
    }
}

/// The part of a loan that puts the card back, however far the taking got.
pub(super) struct Pledge {
    pub(super) home: Side,
    pub(super) away: Side,
    /// If it is a radio.
    pub(super) phy: Option<u32>,
    pub(super) interfaces: Vec<Found>,
    pub(super) entry: Option<Entry>,
}

impl Pledge {
    fn phy_is_at(&self, side: &Side) -> bool {
        let phys = side.nl80211.as_ref().and_then(|nl80211| nl80211.phys().ok());
        phys.zip(self.phy).is_some_and(|(phys, phy)| phys.contains_key(&phy))
    }

    /// Moves the card, if it is at `from`.
    pub(super) fn send(&self, from: &Side, to: &Side) -> io::Result<()> {
        let here = self.interfaces.iter().map(|found| found.locate(&from.netlink));
        let here = here.collect::<io::Result<Vec<_>>>()?.into_iter().flatten().next();
        match (self.phy.zip(from.nl80211.as_ref()), here) {
            (Some((phy, nl80211)), _) if self.phy_is_at(from) => {
                nl80211.send_to(phy, to.namespace.as_fd())
            }
            (None, Some(link)) => from.netlink.move_link(link.index, to.namespace.as_fd()),
            _ => Ok(()),
        }
    }

    pub(super) fn redeem(&mut self) -> Vec<HostError> {
        let Some(name) = self.interfaces.first().map(|found| found.name.clone()) else {
            return Vec::new();
        };
        // At home under a name that another card had, that card's daemon would take it.
        self.interfaces.iter().for_each(|found| _ = found.park(&self.away.netlink));
        let sent = self.send(&self.away, &self.home);
        let (mut failures, mut is_settled) = (Vec::new(), true);
        let parked = self.interfaces.iter().map(|found| found.reclaim(&self.home.netlink));
        match sent.and_then(|()| parked.collect::<io::Result<Vec<_>>>()) {
            Ok(indexes) => {
                for (found, index) in self.interfaces.iter().zip(indexes) {
                    match index {
                        Some(index) => failures.extend(found.restore(&self.home.netlink, index)),
                        None if self.phy_is_at(&self.home) => failures.push(HostError::new(
                            format!("{} was removed from its card during the run", found.name),
                            "make it again with `sudo iw phy PHY interface add`",
                        )),
                        // It has been pulled out.
                        None => {}
                    }
                }
            }
            Err(error) => {
                is_settled = false;
                let remedy =
                    Some("the next command tries again, such as `sudo emud radio list`".into());
                failures.push(HostError {
                    remedy,
                    ..HostError::from_io(error, &format!("put {name} back"))
                });
            }
        }
        self.interfaces.clear();
        self.entry.take().into_iter().filter(|_| is_settled).for_each(Entry::strike);
        failures
    }
}

impl Drop for Pledge {
    fn drop(&mut self) {
        self.redeem();
    }
}
