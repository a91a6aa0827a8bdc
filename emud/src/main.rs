//! `emud`.

fn main() -> std::process::ExitCode {
    emud::controller()
}
