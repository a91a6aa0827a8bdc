//! Plugs and unplugs `mac80211_hwsim` radios, for which Debian has no program.

use std::io::{self, Read, Write};

use socket2::{Domain, Protocol, Socket, Type};

/// Makes a generic netlink request with one attribute, and returns the first reply.
fn request(family: u16, command: u8, attribute: u16, value: &[u8]) -> io::Result<Vec<u8>> {
    const NETLINK: i32 = 16;
    const GENERIC: i32 = 16;
    const REQUEST_AND_ACKNOWLEDGE: u16 = 5;
    const REFUSAL: [u8; 2] = 2_u16.to_ne_bytes();
    let length = 24 + value.len().next_multiple_of(4);
    let mut message = (length as u32).to_ne_bytes().to_vec();
    message.extend([family, REQUEST_AND_ACKNOWLEDGE, 0, 0, 0, 0].map(u16::to_ne_bytes).concat());
    message.extend([command, 1, 0, 0]);
    message.extend([4 + value.len() as u16, attribute].map(u16::to_ne_bytes).concat());
    message.extend(value);
    message.resize(length, 0);
    let mut socket = Socket::new(Domain::from(NETLINK), Type::RAW, Some(Protocol::from(GENERIC)))?;
    socket.write_all(&message)?;
    let mut reply = vec![0; 8192];
    let length = socket.read(&mut reply)?;
    reply.truncate(length);
    match i32::from_ne_bytes([reply[16], reply[17], reply[18], reply[19]]) {
        code @ ..0 if reply[4..6] == REFUSAL => Err(io::Error::from_raw_os_error(-code)),
        _ => Ok(reply),
    }
}

fn family() -> io::Result<u16> {
    // The reply has the name again, in 20 bytes, and then the number.
    let reply = request(16, 3, 2, b"MAC80211_HWSIM\0")?;
    Ok(u16::from_ne_bytes([reply[44], reply[45]]))
}

pub(crate) fn unplug(phy: &str) -> io::Result<()> {
    const DELETE_RADIO: u8 = 5;
    const NAME: u16 = 17;
    request(family()?, DELETE_RADIO, NAME, phy.as_bytes()).map(drop)
}

/// A radio that can be a client, and perhaps a mesh point, but has no ad-hoc mode.
pub(crate) fn plug_client(does_mesh: bool) -> io::Result<()> {
    const NEW_RADIO: u8 = 4;
    const MODES: u16 = 23;
    const STATION: u32 = 1 << 2;
    const MESH_POINT: u32 = 1 << 7;
    let modes = if does_mesh { STATION | MESH_POINT } else { STATION };
    request(family()?, NEW_RADIO, MODES, &modes.to_ne_bytes()).map(drop)
}
