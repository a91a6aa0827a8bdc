//! `emud-node`.

fn main() -> std::process::ExitCode {
    emud::field_node()
}
