//! A program for tests to run in nodes, and beside them.
//!
//!     rig send HOST COUNT MILLISECONDS BYTES   numbered datagrams, at that interval
//!     rig listen                               prints each that comes for this node
//!     rig sniff                                prints each that its interface is given
//!     rig unplug PHY                           removes a simulated radio of this namespace
//!     rig plug-client                          adds a simulated radio that has no ad-hoc mode

mod datagrams;
mod hwsim;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["send", host, count, interval, bytes] => {
            datagrams::send(host, count.parse()?, interval.parse()?, bytes.parse()?)?
        }
        ["listen"] => datagrams::listen()?,
        ["sniff"] => datagrams::sniff()?,
        ["unplug", phy] => hwsim::unplug(phy)?,
        ["plug-client"] => hwsim::plug_client()?,
        _ => return Err("see the head of emud/tests/kernel/rig/main.rs".into()),
    }
    Ok(())
}
