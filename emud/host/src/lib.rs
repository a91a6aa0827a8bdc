//! Everything that emud asks of Linux: namespaces, veths, netem, packet sockets, cards and processes.
//!
//! The controller stays where it was started, and has no privileges of its own. It starts a [`Hub`]:
//! a second process that is the first one of a new PID namespace, and that lives in the network
//! namespace where every veth ends. The hub exits when the controller's end of their socket closes,
//! however that comes about, and the kernel then takes everything else with it.
//!
//! This is the only crate with `unsafe` code.

#![allow(unsafe_code)]

mod bpf;
mod capacity;
mod cards;
mod channel;
mod error;
mod filter;
mod hub;
mod memory;
mod messages;
mod modules;
mod neighbour_table;
mod netem;
mod netlink;
mod offload;
mod outlet;
mod pool;
pub mod program;
mod ring;
mod scheduling;
mod signals;
mod stack;
mod tap;
mod tcp;
mod usage;
mod wakeup;
mod window;

pub use capacity::{Demand, Resource, raise_descriptor_limit};
pub use cards::{
    Block, Card, CardLease, CardRole, CardSelector, CardSetup, Cell, Radio, Station, choose_cards,
    may_borrow_cards, radios, restore_cards,
};
pub use channel::Channel;
pub use error::HostError;
pub use filter::Filter;
pub use hub::{Hub, give_away, serve, services};
pub use memory::own_peak_memory;
pub use messages::{Drops, Exit, InterfaceState, Notice, OwnQdisc, ProcessId, Veth};
pub use modules::KernelModule;
pub use neighbour_table::NeighbourTable;
pub use netem::ends::{LinkQueues, Queue, Shaping};
pub use netem::{Bursts, Impairment, LinkDrops, NetemLinks};
pub use outlet::Outlet;
pub use pool::Pool;
pub use program::{Isolation, Program, UserProgram};
pub use ring::CapturedFrame;
pub use scheduling::{go_first, lower_own_priority, raise_priority};
pub use signals::{Interrupts, ignore_broken_pipes};
pub use stack::{Addressing, NodeStack, Peer, StaticRoute};
pub use tap::{NodeTap, ReceptionTap, Tap};
pub use tcp::{TcpProgress, tcp_progress};
pub use usage::UsageMeter;
pub use wakeup::Wakeup;
pub use window::copy_window_size;

/// The largest MTU whose frames a wireless medium carries, which is that of 802.11.
pub const MAX_MTU: u32 = 2304;

/// The `PATH` of users' programs: this process's, and then the administrator's tools.
pub fn program_path() -> std::ffi::OsString {
    with_admin_tools(std::env::var_os("PATH"))
}

/// The same for a program that is started on behalf of one who has this `PATH`.
pub fn with_admin_tools(path: Option<std::ffi::OsString>) -> std::ffi::OsString {
    let mut path = path.unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    path.push(":/usr/local/sbin:/usr/sbin:/sbin");
    path
}
