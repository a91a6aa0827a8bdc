//! `emud`, with some of its nodes run by a build for ARM, for `scripts/arm`.
//!
//! `EMUD_GUEST` is that build, `EMUD_QEMU` runs it, and `EMUD_GUEST_NODES` has the nodes' names
//! between spaces. The controller starts a node as `/proc/self/exe node NAME`, which here hands
//! over to the guest.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let guests = env::var("EMUD_GUEST_NODES").unwrap_or_default();
    if let [_, role, name] = &Vec::from_iter(env::args())[..]
        && role == "node"
        && guests.split(' ').any(|guest| guest == name)
    {
        let qemu = env::var("EMUD_QEMU").expect("EMUD_QEMU names the emulator");
        eprintln!("under {qemu}");
        let guest = env::var_os("EMUD_GUEST").expect("EMUD_GUEST names the build for ARM");
        let error = Command::new(&qemu).arg(guest).args([role, name]).exec();
        panic!("cannot run {qemu}: {error}");
    }
    emud::controller()
}
