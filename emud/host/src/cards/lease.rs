//! Moves a card between the host and a node, and sees to it that it comes back.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::sched::{CloneFlags, setns};

use super::lease_file::LeaseFile;
use super::nl80211::Nl80211;
use super::saved::SavedInterface;
use crate::HostError;
use crate::netlink::Netlink;

/// Sockets that act on one namespace, from anywhere.
pub(super) struct NamespaceSockets {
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
        let visit = || {
            setns(namespace, CloneFlags::CLONE_NEWNET)?;
            work()
        };
        let thread = std::thread::Builder::new().spawn_scoped(scope, visit)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl NamespaceSockets {
    pub(super) fn open(namespace: OwnedFd, is_radio: bool) -> io::Result<Self> {
        let open = || Ok((Netlink::open()?, if is_radio { Nl80211::open()? } else { None }));
        let (netlink, nl80211) = inside(&namespace, open)?;
        Ok(Self { namespace, netlink, nl80211 })
    }
}

/// The part of a `CardLease` that puts the card back, however far the taking got.
pub(super) struct Lease {
    pub(super) host: NamespaceSockets,
    pub(super) node: NamespaceSockets,
    /// If it is a radio.
    pub(super) phy: Option<u32>,
    pub(super) interfaces: Vec<SavedInterface>,
    pub(super) lease_file: Option<LeaseFile>,
}

impl Lease {
    fn phy_is_at(&self, sockets: &NamespaceSockets) -> bool {
        let phys = sockets.nl80211.as_ref().and_then(|nl80211| nl80211.phys().ok());
        phys.zip(self.phy).is_some_and(|(phys, phy)| phys.contains_key(&phy))
    }

    /// Moves the card, if it is at `from`.
    pub(super) fn move_card(
        &self,
        from: &NamespaceSockets,
        to: &NamespaceSockets,
    ) -> io::Result<()> {
        let mut here = None;
        for saved in &self.interfaces {
            here = here.or(saved.locate(&from.netlink)?);
        }
        match (self.phy.zip(from.nl80211.as_ref()), here) {
            (Some((phy, nl80211)), _) if self.phy_is_at(from) => {
                nl80211.send_to(phy, to.namespace.as_fd())
            }
            (None, Some(link)) => from.netlink.move_link(link.index, to.namespace.as_fd()),
            _ => Ok(()),
        }
    }

    /// Puts the card back, unless that has been done, and says what of that failed.
    pub(super) fn release(&mut self) -> Vec<HostError> {
        let Some(name) = self.interfaces.first().map(|saved| saved.name.clone()) else {
            return Vec::new();
        };
        let outcome = self.move_back();
        self.interfaces.clear();
        let lease_file = self.lease_file.take();
        match outcome {
            Ok(failures) => {
                if let Some(lease_file) = lease_file {
                    lease_file.remove();
                }
                failures
            }
            Err(error) => {
                let cause = HostError::from_io(error, &format!("put {name} back")).cause;
                vec![HostError::new(
                    cause,
                    "the next command tries again, such as `sudo emud radio list`",
                )]
            }
        }
    }

    /// An error means that the card is not back. The list is of what was not restored on it.
    fn move_back(&self) -> io::Result<Vec<HostError>> {
        // On the host under a name that another card had, that card's daemon would take it.
        for saved in &self.interfaces {
            _ = saved.park(&self.node.netlink);
        }
        self.move_card(&self.node, &self.host)?;
        let parked = self.interfaces.iter().map(|saved| saved.reclaim(&self.host.netlink));
        let indexes = parked.collect::<io::Result<Vec<_>>>()?;
        let mut failures = Vec::new();
        for (saved, index) in self.interfaces.iter().zip(indexes) {
            match index {
                Some(index) => failures.extend(saved.restore(&self.host.netlink, index)),
                None if self.phy_is_at(&self.host) => failures.push(HostError::new(
                    format!("{} was removed from its card during the run", saved.name),
                    "make it again with `sudo iw phy PHY interface add`",
                )),
                // It has been pulled out.
                None => {}
            }
        }
        Ok(failures)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.release();
    }
}
