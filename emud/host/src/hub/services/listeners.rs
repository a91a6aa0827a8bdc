//! What listens in the calling thread's network namespace, by the kernel's tables.
//!
//! Asking those costs a server nothing, whereas a trial connection would use up one that takes a
//! single client.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

/// The state of a TCP socket that listens, and that of a UDP socket without a peer.
const LISTENING: &str = "0A";
const UNCONNECTED: &str = "07";

/// A transport protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Protocol {
    /// TCP.
    Tcp,
    /// UDP.
    Udp,
}

/// A socket that waits for clients.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listener {
    /// What it is bound to.
    pub address: IpAddr,
    /// Tells it from one that has the same port later.
    pub inode: u64,
}

/// Those of IPv4 come first.
pub(super) fn on_port(protocol: Protocol, port: u16) -> Vec<Listener> {
    let tables = match protocol {
        Protocol::Tcp => ["tcp", "tcp6"],
        Protocol::Udp => ["udp", "udp6"],
    };
    // A kernel without IPv6 has no second table.
    let tables = tables.map(|name| File::open(format!("/proc/thread-self/net/{name}")));
    tables.into_iter().flatten().flat_map(|it| read(BufReader::new(it), protocol, port)).collect()
}

fn read(table: impl BufRead, protocol: Protocol, port: u16) -> Vec<Listener> {
    let mut found = Vec::new();
    for line in table.lines().map_while(Result::ok).skip(1) {
        let fields = Vec::from_iter(line.split_whitespace());
        let [_, local, _, state, _, _, _, _, _, inode, ..] = fields[..] else { continue };
        match (protocol, state) {
            (Protocol::Tcp, LISTENING) | (Protocol::Udp, UNCONNECTED) => {}
            // The connections follow the listeners, and may be many.
            (Protocol::Tcp, _) => break,
            (Protocol::Udp, _) => continue,
        }
        if let Some((address, own_port)) = local.split_once(':')
            && u16::from_str_radix(own_port, 16) == Ok(port)
            && let Some(address) = address_of(address)
            && let Ok(inode) = inode.parse()
        {
            found.push(Listener { address, inode });
        }
    }
    found
}

/// The kernel prints an address as words of 32 bits, in the processor's byte order.
fn address_of(digits: &str) -> Option<IpAddr> {
    let mut bytes = Vec::new();
    for start in (0..digits.len()).step_by(8) {
        bytes.extend(u32::from_str_radix(digits.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    }
    match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(four) => Some(four.into()),
        Err(_) => Some(IpAddr::from(<[u8; 16]>::try_from(bytes).ok()?).to_canonical()),
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream, UdpSocket};

    use super::*;

    #[test]
    fn a_listener_is_found_and_a_client_is_not() {
        let addresses = |protocol, port| {
            Vec::from_iter(on_port(protocol, port).iter().map(|it| it.address.to_string()))
        };
        let server = TcpListener::bind("127.0.0.3:0").unwrap();
        let client = TcpStream::connect(server.local_addr().unwrap()).unwrap();
        let udp = UdpSocket::bind("127.0.0.4:0").unwrap();
        let own = |address: &str| address.to_owned();
        let port = server.local_addr().unwrap().port();
        assert!(addresses(Protocol::Tcp, port).contains(&own("127.0.0.3")));
        let from = client.local_addr().unwrap();
        assert!(!addresses(Protocol::Tcp, from.port()).contains(&from.ip().to_string()));
        let port = udp.local_addr().unwrap().port();
        assert!(addresses(Protocol::Udp, port).contains(&own("127.0.0.4")));
    }
}
