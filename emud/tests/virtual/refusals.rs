//! What the backend cannot do, and what it lacks.

use crate::desk::Desk;
use crate::{build_refuser, desk_with};

#[test]
fn what_leads_out_of_the_guest_is_refused_with_the_reason_and_the_place() {
    let desk = Desk::new();
    let cases = [
        ("command: sleep 1, ports: ['8080:80']", "has no `ports`"),
        ("command: sleep 1, uplink: true", "has no `uplink`"),
        ("radio: wlan7", "its `radio` is a real card"),
        ("host: external", "it is a real machine"),
    ];
    for (keys, cause) in cases {
        let ran =
            desk.up(&format!("backend: virtual\nnodes:\n  n: {{{keys}}}\n  m: {{}}")).exits(2);
        ran.complains(cause)
            .complains("would not wait for the virtual clock")
            .complains("test.yaml:3");
    }
    for flag in ["--web", "--detach", "--start-at +5s", "--duration forever"] {
        desk.emud(&format!("up babel --backend virtual {flag}"))
            .exits(2)
            .complains("virtual backend");
    }
    for (setting, cause) in [
        ("memory=1MiB", "128MiB"),
        ("date=2030-01-01T10:00", "`clock`"),
        ("spin_limit=0s", "100ms"),
    ] {
        desk.emud(&format!("check routing --set guest.{setting}")).exits(2).complains(cause);
    }
    assert!(!desk.path("out").exists() && !desk.path("results").exists());
}

#[test]
fn a_sysctl_that_the_guest_lacks_is_refused_at_its_place() {
    let Some(desk) = desk_with(&[]) else { return };
    let ran =
        desk.up("backend: virtual\nnodes:\n  n: {command: sleep 1, sysctls: {net.ipv4.nil: 1}}");
    ran.exits(2)
        .complains("test.yaml:3")
        .complains("has no sysctl `net.ipv4.nil`")
        .complains("help: ");
    assert!(!desk.path("out").exists());
}

#[test]
fn sim_refers_a_scenario_with_programs_to_this_backend() {
    let ran = Desk::new().up("backend: sim\nnodes: {n: {command: sleep 1}}");
    ran.exits(2).complains("--backend virtual");
}

#[test]
fn without_the_kernel_every_command_says_how_to_build_it_and_makes_nothing() {
    let desk = Desk::new().with_variable("EMUD_KERNEL", "".into());
    desk.write("s.yaml", "backend: virtual\nnodes: {n: {command: sleep 1}}");
    desk.write("grid.yaml", "scenario: s.yaml\nvary: {medium.loss: [0%, 9%]}");
    for command in ["up s.yaml", "sweep grid.yaml", "bench s.yaml", "kernel path"] {
        desk.emud(command).exits(3).complains("run `emud kernel build`");
    }
    assert!(!desk.path("results").exists());
    desk.emud("check s.yaml").exits(0);
    desk.emud("doctor").prints("absent   virtual backend").prints("emud kernel build");
    desk.shell("EMUD_KERNEL=/bin/true \"$EMUD\" up s.yaml")
        .exits(3)
        .complains("`/bin/true` is not a kernel");
    desk.shell("EMUD_KERNEL=gone \"$EMUD\" up s.yaml").exits(3).complains("EMUD_KERNEL");
}

#[test]
fn a_host_that_forbids_ptrace_is_told_so() {
    let Some(desk) = desk_with(&["cc"]) else { return };
    build_refuser(&desk);
    desk.write("s.yaml", "backend: virtual\nnodes: {n: {command: sleep 1}}");
    desk.shell("./refuse ptrace \"$EMUD\" up s.yaml --out out")
        .exits(3)
        .complains("forbids `ptrace`");
    assert!(!desk.path("out").exists());
    desk.shell("./refuse ptrace \"$EMUD\" doctor").prints("forbids `ptrace`");
    desk.emud("doctor").prints("ok       virtual backend");
}

#[test]
fn a_source_that_is_not_that_linux_is_refused_and_leaves_nothing() {
    let Some(desk) = desk_with(&["flex", "bison", "bc"]) else { return };
    let make = "mkdir linux other; printf 'VERSION = 6\\nPATCHLEVEL = 1\\n' > linux/Makefile; echo hello > text
        tar czf old.tgz linux; tar cf other.tar other";
    desk.shell(make).exits(0);
    let cases = [
        ("old.tgz", "this is Linux 6.1, and emud's additions are for 6.12"),
        ("other.tar", "not the source of Linux"),
        ("text", "cannot unpack the source"),
        ("gone", "gone"),
    ];
    for (source, cause) in cases {
        desk.emud(&format!("kernel build --source {source}")).exits(2).complains(cause);
    }
    desk.emud("kernel build --config text --out mine")
        .exits(2)
        .complains("text:1")
        .complains("CONFIG_NAME=y");
    desk.write("modules", "# mine\r\nCONFIG_BONDING=m\r\n");
    desk.emud("kernel build --config modules --out mine").exits(2).complains("modules:2");
    desk.emud("kernel build --out text/mine").exits(3).complains("cannot write text/mine");
    desk.emud("kernel build --out other").exits(2).complains("exists");
    assert_eq!(std::fs::read_dir(desk.path(".cache/kernels")).unwrap().count(), 0);
}
