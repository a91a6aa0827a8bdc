//! `sysctls`, and the TCP settings that every node gets.

use crate::desk::{Desk, desk_with};

#[test]
fn a_node_has_its_own_settings_over_the_same_tcp_on_every_host() {
    let Some(desk) = desk_with(&["sysctl"]).and_then(Desk::without_root) else { return };
    let show = "sysctl -n net.ipv4.tcp_congestion_control net.ipv4.tcp_rmem net.ipv4.ip_forward \
                net.ipv4.conf.wlan0.rp_filter && echo end";
    let run = desk.start(&format!(
        "nodes:
          plain: {{command: {show}}}
          own:
            command: {show}
            sysctls:
              net.ipv4.tcp_rmem: 4096 8192 16384
              net.ipv4.ip_forward: 0
              net.ipv4.conf.wlan0.rp_filter: 2"
    ));
    desk.wait_for("out/logs/plain.log", "end");
    desk.wait_for("out/logs/own.log", "end");
    run.interrupt();
    assert_eq!(desk.read("out/logs/plain.log"), "reno\n4096\t131072\t6291456\n1\n0\nend\n");
    assert_eq!(desk.read("out/logs/own.log"), "reno\n4096\t8192\t16384\n0\n2\nend\n");
    let record = desk.json("out/run.json");
    assert_eq!(record["sysctls"]["net.ipv4.tcp_congestion_control"], "reno");
    assert_eq!(record["scenario"]["nodes"]["own"]["sysctls"]["net.ipv4.ip_forward"], 0);
    desk.emud("check out/run.json").exits(0);
}

#[test]
fn a_program_that_comes_to_a_node_of_protocols_finds_that_tcp_too() {
    let Some(desk) = desk_with(&["sysctl"]) else { return };
    let run = desk.start_live("nodes: {a: {protocols: {cqp: {}}}}");
    let shown = desk.live("exec a sysctl -n net.ipv4.tcp_congestion_control net.ipv4.tcp_rmem");
    shown.exits(0).prints("reno\n4096\t131072\t6291456");
    run.interrupt();
}

#[test]
fn what_the_kernel_refuses_is_bad_input_before_time_0() {
    let Some(desk) = desk_with(&[]) else { return };
    desk.write("late.csv", "time,node,x,y\n500,x,0,0\n600,x,9,0\n");
    let cases = [
        ("", "net.ipv4.tcp_sakc=0", "did you mean `tcp_sack`"),
        ("", "net.ipv4.ip_default_ttl=999", "refuses `999`"),
        ("", "net.ipv4.ip_default_ttl=9 9", "fewer values"),
        ("", "net.ipv4.tcp_rmem=4096 8192 16384 5", "fewer values"),
        ("", "net.ipv4.tcp_congestion_control=none", "this host allows `reno"),
        ("", "net.ipv4.tcp_available_congestion_control=reno", "cannot be set in a node"),
        ("mobility: {trace: late.csv}, ", "net.ipv4.conf.eth7.rp_filter=1", "has no sysctl"),
    ];
    for (more, setting, cause) in cases {
        desk.up(&format!("nodes:\n  b: {{}}\n  a: {{{more}sysctls: [{setting}]}}"))
            .exits(2)
            .complains(cause)
            .complains("test.yaml:3:");
        assert!(!desk.path("out").exists());
    }
}
