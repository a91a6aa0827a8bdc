//! Daemons that would fight over a card, and are asked to leave that one alone for a while.

use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// A daemon takes a moment to notice that a card is back.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Manager {
    NetworkManager,
    /// One that runs by itself. NetworkManager's own follows NetworkManager.
    Supplicant,
}

fn nmcli(arguments: &[&str]) -> io::Result<String> {
    let mut command = Command::new("nmcli");
    command.args(arguments).env("LC_ALL", "C").env("PATH", crate::program_path());
    // In a group of its own, a second Ctrl-C cannot stop it half way.
    let output = command.process_group(0).stdin(Stdio::null()).output()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim())),
    }
}

/// Speaks wpa_supplicant's control protocol: one datagram each way.
fn supplicant(interface: &str, command: &str) -> io::Result<String> {
    let own = SocketAddr::from_abstract_name(format!("emud-{}-{interface}", std::process::id()))?;
    let socket = UnixDatagram::bind_addr(&own)?;
    socket.set_read_timeout(Some(PATIENCE))?;
    socket.set_write_timeout(Some(PATIENCE))?;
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
            Ok(state) if !state.starts_with(UNMANAGED) => Some(Self::NetworkManager),
            _ => supplicant(interface, "PING").ok().map(|_| Self::Supplicant),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::NetworkManager => "NetworkManager",
            Self::Supplicant => "wpa_supplicant",
        }
    }

    fn set(self, interface: &str, manages: bool) -> io::Result<()> {
        let reply = match self {
            Self::NetworkManager => {
                nmcli(&["device", "set", interface, "managed", if manages { "yes" } else { "no" }])
            }
            Self::Supplicant => {
                supplicant(interface, if manages { "RECONNECT" } else { "DISCONNECT" })
            }
        };
        reply.map(drop)
    }

    pub(super) fn release(self, interface: &str) -> io::Result<()> {
        self.set(interface, false)
    }

    pub(super) fn resume(self, interface: &str) -> io::Result<()> {
        let began = Instant::now();
        loop {
            match self.set(interface, true) {
                Err(_) if began.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(100))
                }
                outcome => return outcome,
            }
        }
    }
}
