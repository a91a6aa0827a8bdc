//! What nodes get beside their networks, with unmodified programs as the witnesses.

mod gps;
mod ports;
mod readiness;
mod sysctls;
mod uplink;

use crate::desk::Desk;

/// Debian's own, which any user can run.
const PYTHON: &str = "/usr/bin/python3";

#[test]
fn the_simulator_refuses_each_key_at_its_place() {
    let desk = Desk::new();
    let keys = [
        ("ports", "['18080:80']"),
        ("uplink", "true"),
        ("gps", "true"),
        ("sysctls", "[net.ipv4.ip_forward=0]"),
        ("ready", "{port: 80}"),
        ("depends_on", "[b]"),
    ];
    for (key, value) in keys {
        desk.up(&format!(
            "backend: sim\nnodes:\n  b: {{}}\n  a: {{command: 'true', {key}: {value}}}"
        ))
        .exits(2)
        .complains(&format!("the sim backend has no `{key}`"))
        .complains("test.yaml:4:");
    }
}
