//! A program for tests to run in nodes, and beside them.
//!
//!     rig send HOST COUNT MILLISECONDS BYTES   numbered datagrams, at that interval
//!     rig listen                               prints each that comes for this node
//!     rig listen unicast                       the same without joining the group, so it sends nothing
//!     rig sniff                                prints each that its interface is given
//!     rig pour HOST BYTES                      sends that much by TCP
//!     rig drain                                takes it, and prints its bytes and seconds
//!     rig unplug PHY                           removes a simulated radio of this namespace
//!     rig plug-client                          adds a simulated radio that has no ad-hoc mode
//!     rig plug-mesh                            adds one that has mesh mode in its place

mod datagrams;
mod hwsim;
mod stream;

fn own_name() -> String {
    std::env::var("EMUD_NODE").unwrap_or("outsider".into())
}

/// Tells senders, by a file, that this node listens.
fn say_ready() -> std::io::Result<()> {
    std::fs::write(format!("{}.ready", own_name()), "")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["send", host, count, interval, bytes] => {
            datagrams::send(host, count.parse()?, interval.parse()?, bytes.parse()?)?
        }
        ["listen"] => datagrams::listen()?,
        ["listen", "unicast"] => datagrams::listen_for_unicast()?,
        ["sniff"] => datagrams::sniff()?,
        ["pour", host, bytes] => stream::pour(host, bytes.parse()?)?,
        ["drain"] => stream::drain()?,
        ["unplug", phy] => hwsim::unplug(phy)?,
        ["plug-client"] => hwsim::plug_client(false)?,
        ["plug-mesh"] => hwsim::plug_client(true)?,
        _ => return Err("see the head of emud/tests/kernel/rig/main.rs".into()),
    }
    Ok(())
}
