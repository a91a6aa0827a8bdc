//! The `virtual` backend: real programs, in a kernel that keeps virtual time.
//!
//! That kernel is User-mode Linux, an ordinary process, with the additions in `kernel/`. This same
//! executable runs inside it, and does there what the `userspace` backend does. On the host it only
//! provides for that run and watches it. Nothing that the guest sees depends on real time.

mod backend;
mod guest;
mod host;
mod job;
pub mod kernel;
mod refusal;

use emud_linux::roles::EntryPoint;
use emud_runner::status::Error;
use emud_scenario::BuiltIns;

pub use self::backend::Virtual;
pub use self::host::try_out;

/// Does the whole work of a process that was started to become a guest's kernel, or inside one.
pub fn serve(entry_point: EntryPoint, built_ins: BuiltIns) -> Option<Result<(), Error>> {
    if entry_point.is_as(host::launcher::ROLE) {
        Some(host::launcher::serve())
    } else if entry_point.is_as(job::GUEST_ROLE) {
        Some(guest::serve(entry_point, built_ins))
    } else {
        None
    }
}
