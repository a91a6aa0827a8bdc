//! Datagrams that say who sent them, and when. A receiver adds when they came.

use std::io::{self, Read};
use std::net::{ToSocketAddrs, UdpSocket};
use std::time::{Duration, Instant, SystemTime};

use socket2::{Domain, Protocol, Socket, Type};

use crate::{own_name, say_ready};

const PORT: u16 = 4000;
const GROUP: std::net::Ipv4Addr = std::net::Ipv4Addr::new(224, 0, 0, 77);
const HEADERS: usize = 14 + 20 + 8;

pub(crate) fn now() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// `bytes` counts the whole frame. The host `group` stands for every listener.
pub(crate) fn send(host: &str, count: u32, milliseconds: f64, bytes: usize) -> io::Result<()> {
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    let to = if host == "group" {
        Some((GROUP, PORT).into())
    } else {
        (host, PORT).to_socket_addrs()?.next()
    };
    let to = to.ok_or(io::ErrorKind::NotFound)?;
    let began = Instant::now();
    for number in 0..count {
        let due = Duration::from_secs_f64(f64::from(number) * milliseconds / 1e3);
        std::thread::sleep(due.saturating_sub(began.elapsed()));
        let text = format!("rig {} {number} {:.6}", own_name(), now());
        socket.send_to(format!("{text:0$}", bytes - HEADERS).as_bytes(), to)?;
    }
    Ok(())
}

fn print_all(mut socket: Socket, headers: usize) -> io::Result<()> {
    say_ready()?;
    let mut buffer = [0; 2048];
    loop {
        let length = socket.read(&mut buffer)?;
        let came = now();
        if let Some(text) = buffer[headers.min(length)..length].strip_prefix(b"rig ") {
            println!("{} {came:.6}", String::from_utf8_lossy(text).trim_end());
        }
    }
}

pub(crate) fn listen() -> io::Result<()> {
    let socket = UdpSocket::bind(("0.0.0.0", PORT))?;
    socket.join_multicast_v4(&GROUP, &std::net::Ipv4Addr::UNSPECIFIED)?;
    print_all(socket.into(), 0)
}

pub(crate) fn listen_for_unicast() -> io::Result<()> {
    print_all(UdpSocket::bind(("0.0.0.0", PORT))?.into(), 0)
}

pub(crate) fn sniff() -> io::Result<()> {
    let every_protocol = Protocol::from(i32::from(3_u16.to_be()));
    print_all(Socket::new(Domain::PACKET, Type::RAW, Some(every_protocol))?, HEADERS)
}
