//! The `virtual` backend, with its real kernel. `scripts/test` builds that first.

mod clocks;
#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../desk/mod.rs"]
mod desk;
mod endings;
mod files;
mod images;
#[path = "../loss_cases/mod.rs"]
mod loss_cases;
mod networking;
mod refusals;
mod repeating;
mod studies;
mod tables;

use std::path::PathBuf;
use std::process::Command;

use self::desk::{Desk, NOBODY, skip};

/// The kernel that the user who runs the tests has.
fn kernel() -> Option<PathBuf> {
    let found = emud_virtual::kernel::Kernel::find();
    found.inspect_err(|lack| skip(&lack.cause)).ok().map(|kernel| kernel.path)
}

/// A desk whose runs have that kernel, if the host has these programs.
fn desk_with(programs: &[&str]) -> Option<Desk> {
    Some(Desk::new().having(programs)?.with_variable("EMUD_KERNEL", kernel()?))
}

/// The same for a user without privileges, who has copies of emud and of the kernel.
fn desk_of_nobody() -> Option<Desk> {
    if !nix::unistd::geteuid().is_root() {
        skip("it takes root to act as another user");
        return None;
    }
    let desk = Desk::new().without_root()?;
    std::os::unix::fs::chown(desk.path(""), Some(NOBODY), Some(NOBODY)).unwrap();
    with_copy_of_kernel(desk)
}

/// For a user who cannot read the cache that the kernel is in.
fn with_copy_of_kernel(desk: Desk) -> Option<Desk> {
    let copy = desk.path(".linux");
    // By another process, for the reason that `without_root` gives.
    assert!(Command::new("cp").arg(kernel()?).arg(&copy).status().unwrap().success());
    Some(desk.with_variable("EMUD_KERNEL", copy))
}

/// Builds `refuse` in a desk. `./refuse ptrace|namespaces|personality COMMAND…` runs a command on a
/// host that forbids that.
fn build_refuser(desk: &Desk) {
    desk.write("refuse.c", include_str!("refuse.c"));
    desk.shell("cc -o refuse refuse.c").exits(0);
}

/// What a node of the run in `out` has printed.
fn log(desk: &Desk, node: &str) -> String {
    desk.read(&format!("out/logs/{node}.log"))
}
