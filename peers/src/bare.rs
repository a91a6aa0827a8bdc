//! The relay's writes with nothing round them: one thread hands the same broadcast to each of some
//! veths, in batches, and another reads it from their sockets.

use std::fs::File;
use std::io::IoSlice;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use etherparse::PacketBuilder;
use nix::ifaddrs::getifaddrs;
use nix::libc::{PACKET_QDISC_BYPASS, SOL_PACKET};
use nix::sched::{CloneFlags, setns};
use nix::sys::socket::{
    AddressFamily, ControlMessage, LinkAddr, MsgFlags, MultiHeaders, SockFlag, SockType, sendmmsg,
    setsockopt, socket, sockopt,
};
use nix::{getsockopt_impl, libc, setsockopt_impl, sockopt_impl};

use crate::Result;

const PORT: u16 = 7007;
const PAYLOAD: usize = 100;
/// As many as the relay hands over in one system call.
const BATCH: usize = 64;
/// The reader rests as long as emud's does.
const PAUSE: Duration = Duration::from_millis(5);
const RECEIVE_BUFFER: usize = 4 << 20;

sockopt_impl!(
    /// The relay sets it too.
    QdiscBypass,
    Both,
    SOL_PACKET,
    PACKET_QDISC_BYPASS,
    bool
);

/// Writes for so long, and prints how many datagrams were read in a second.
pub(crate) fn run(receivers: u32, duration: Duration) -> Result<()> {
    let names = Vec::from_iter((1..=receivers).map(|number| format!("n{number}")));
    let sockets = open_sockets(&names)?;
    let is_over = AtomicBool::new(false);
    let read = thread::scope(|scope| {
        let reader = scope.spawn(|| read(&sockets, &is_over));
        let written = write(&names, duration);
        is_over.store(true, Relaxed);
        written.and_then(|()| reader.join().map_err(|_| "the reader has panicked".into()))
    })?;
    println!("{}", read as f64 / duration.as_secs_f64());
    Ok(())
}

fn open_sockets(namespaces: &[String]) -> Result<Vec<UdpSocket>> {
    let home = File::open("/proc/self/ns/net")?;
    let mut sockets = Vec::new();
    for name in namespaces {
        setns(File::open(format!("/run/netns/{name}"))?, CloneFlags::CLONE_NEWNET)?;
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, PORT))?;
        socket.set_nonblocking(true)?;
        setsockopt(&socket, sockopt::RcvBufForce, &RECEIVE_BUFFER)?;
        sockets.push(socket);
    }
    setns(home, CloneFlags::CLONE_NEWNET)?;
    Ok(sockets)
}

fn read(sockets: &[UdpSocket], is_over: &AtomicBool) -> u64 {
    let mut datagram = [0; PAYLOAD];
    let mut count = 0;
    loop {
        let is_last = is_over.load(Relaxed);
        for socket in sockets {
            while socket.recv(&mut datagram).is_ok() {
                count += 1;
            }
        }
        if is_last {
            return count;
        }
        thread::sleep(PAUSE);
    }
}

fn write(veths: &[String], duration: Duration) -> Result<()> {
    let own = getifaddrs()?.filter(|it| veths.contains(&it.interface_name));
    let addresses = Vec::from_iter(own.filter_map(|it| it.address?.as_link_addr().copied()));
    let batch = Vec::from_iter(addresses.repeat(BATCH / veths.len()).into_iter().map(Some));
    let mut frame = Vec::new();
    PacketBuilder::ethernet2([2, 0, 0, 0, 0, 1], [0xff; 6])
        .ipv4([10, 0, 1, 1], [10, 0, 255, 255], 64)
        .udp(PORT, PORT)
        .write(&mut frame, &[0; PAYLOAD])?;
    let frames = vec![[IoSlice::new(&frame)]; batch.len()];

    let outlet = socket(AddressFamily::Packet, SockType::Raw, SockFlag::empty(), None)?;
    setsockopt(&outlet, QdiscBypass, &true)?;
    let mut headers = MultiHeaders::<LinkAddr>::preallocate(batch.len(), None);
    let nothing: [ControlMessage<'_>; 0] = [];
    let began = Instant::now();
    while began.elapsed() < duration {
        sendmmsg(outlet.as_raw_fd(), &mut headers, &frames, &batch, nothing, MsgFlags::empty())?;
    }
    Ok(())
}
