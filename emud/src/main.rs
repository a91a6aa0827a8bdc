//! `emud`.

// The library leaves the choice of an allocator to the program that has it.
#[global_allocator]
static ALLOCATOR: emud_host::Pool = emud_host::Pool;

fn main() -> std::process::ExitCode {
    emud::controller()
}
