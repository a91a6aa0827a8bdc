//! Daemons that would fight over a card, and are asked to leave that one alone for a while.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Manager {
    /// With the profile that it had brought up on the card, if any.
    NetworkManager(Option<Profile>),
    /// One that runs by itself. NetworkManager's own follows NetworkManager.
    Supplicant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Profile {
    uuid: String,
    comes_up_by_itself: bool,
}

fn active_profile(interface: &str) -> Option<Profile> {
    let active =
        nmcli(&["--get-values", "UUID,AUTOCONNECT,DEVICE", "connection", "show", "--active"]);
    active.ok()?.lines().find_map(|line| match line.splitn(3, ':').collect::<Vec<_>>()[..] {
        [uuid, by_itself, device] if device == interface => {
            Some(Profile { uuid: uuid.into(), comes_up_by_itself: by_itself == "yes" })
        }
        _ => None,
    })
}

/// Has NetworkManager let go of an interface that it has picked up, if it is there and has.
pub(super) fn release_from_network_manager(interface: &str) {
    _ = Manager::NetworkManager(None).release(interface);
}

/// A daemon takes a moment to notice that a card is back.
fn retry(mut attempt: impl FnMut() -> io::Result<String>) -> io::Result<()> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < TIMEOUT => std::thread::sleep(Duration::from_millis(100)),
            outcome => return outcome.map(drop),
        }
    }
}

fn nmcli(arguments: &[&str]) -> io::Result<String> {
    let mut command = Command::new("nmcli");
    command.args(arguments).env("LC_ALL", "C").env("PATH", crate::program_path());
    // In a group of its own, a second Ctrl-C cannot stop it half way.
    let output = command.process_group(0).stdin(Stdio::null()).output()?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into())
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()))
    }
}

/// Speaks wpa_supplicant's control protocol: one datagram each way.
fn supplicant(interface: &str, command: &str) -> io::Result<String> {
    let own = SocketAddr::from_abstract_name(format!("emud-{}-{interface}", std::process::id()))?;
    let socket = UnixDatagram::bind_addr(&own)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    socket.send_to(command.as_bytes(), format!("/run/wpa_supplicant/{interface}"))?;
    let mut reply = [0; 4096];
    let length = socket.recv(&mut reply)?;
    match String::from_utf8_lossy(&reply[..length]) {
        reply if reply.starts_with("FAIL") => Err(io::Error::other(reply.trim())),
        reply => Ok(reply.into()),
    }
}

impl Manager {
    pub(super) fn of(interface: &str) -> Option<Self> {
        const UNMANAGED: &str = "10 ";
        match nmcli(&["--get-values", "GENERAL.STATE", "device", "show", interface]) {
            // It calls the addresses that someone else has set a profile too.
            Ok(state) if state.contains("externally") => Some(Self::NetworkManager(None)),
            Ok(state) if !state.starts_with(UNMANAGED) => {
                Some(Self::NetworkManager(active_profile(interface)))
            }
            _ => supplicant(interface, "PING").ok().map(|_| Self::Supplicant),
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::NetworkManager(_) => "NetworkManager",
            Self::Supplicant => "wpa_supplicant",
        }
    }

    /// Whether it will set the card's addresses again. If it found them set, it would take them for
    /// someone else's, and never renew their lease.
    pub(super) fn sets_addresses(&self) -> bool {
        matches!(self, Self::NetworkManager(Some(_)))
    }

    pub(super) fn release(&self, interface: &str) -> io::Result<()> {
        match self {
            Self::NetworkManager(_) => nmcli(&["device", "set", interface, "managed", "no"]),
            Self::Supplicant => supplicant(interface, "DISCONNECT"),
        }
        .map(drop)
    }

    pub(super) fn resume(&self, interface: &str) -> io::Result<()> {
        let Self::NetworkManager(profile) = self else {
            return retry(|| supplicant(interface, "RECONNECT"));
        };
        retry(|| nmcli(&["device", "set", interface, "managed", "yes"]))?;
        match profile {
            Some(Profile { uuid, comes_up_by_itself: false }) => retry(|| {
                nmcli(&["--wait", "0", "connection", "up", "uuid", uuid, "ifname", interface])
            }),
            _ => Ok(()),
        }
    }
}
