//! Large runs on netem, as an ordinary user under the kernel's stock limits.
//!
//! Emulation makes them slow, so `scripts/nightly` runs them.

#[allow(dead_code, reason = "the product tests use the rest")]
#[path = "../desk/mod.rs"]
mod desk;
#[allow(dead_code, reason = "the kernel tests use the rest")]
mod guest;

use std::collections::BTreeSet;

use guest::Guest;

fn with_stock_limits() -> Guest {
    let guest = Guest::as_user();
    let limits =
        "cd /proc/sys/net; cat ipv4/neigh/default/gc_thresh3 core/netdev_max_backlog; ulimit -n";
    assert_eq!(guest.sh(limits), "1024\n1000\n1024");
    guest
}

fn assert_nothing_was_lost(guest: &Guest) {
    let summary = guest.json("out/summary.json");
    assert!(summary["backend"] == "netem" && summary["status"] == "passed", "{summary}");
    assert_eq!(guest.metric("medium.dropped.host"), 0.0);
    assert!(!desk::Desk::new().shell("dmesg").exits(0).stdout().contains("table overflow"));
}

#[test]
fn all_of_manhattan_comes_up_and_passes_traffic() {
    let guest = with_stock_limits();
    let ran = guest.emud("up manhattan --backend netem --duration 20s --set expect=[] --out out");
    println!("{}", ran.exits(0).stdout());
    assert_nothing_was_lost(&guest);
    // Nodes send a frame to one other only after they have heard from it.
    let frames = guest.capture();
    let senders: BTreeSet<_> = frames.iter().map(|(sender, ..)| sender).collect();
    let unicast = frames.iter().filter(|(.., frame)| frame[0] == 2);
    let talkers: BTreeSet<_> = unicast.map(|(sender, ..)| sender).collect();
    println!("{} nodes sent frames, {} of them to a neighbour alone", senders.len(), talkers.len());
    assert!(senders.len() == 893 && talkers.len() > 100);
    assert!(guest.metric("medium.frames_delivered") > frames.len() as f64);
}

#[test]
fn one_node_reaches_300_others() {
    let guest = with_stock_limits();
    // Only the mast is heard afar. The others stand apart, so that it has all the links there are.
    let places: Vec<_> = (1..=300).map(|place| format!("[{place}, 0]")).collect();
    let scenario = format!(
        "
        backend: netem
        duration: 20s
        nodes:
          mast:
            medium: {{range: 1km}}
            command: until [ $(ls | grep -c ready) = 300 ]; do sleep 0.5; done; rig send group 10 200 200
          hearer: {{at: [{}], medium: {{range: 0.5m}}, command: [rig, listen]}}",
        places.join(", ")
    );
    println!("{}", guest.up(&scenario).exits(0).stdout());
    assert_nothing_was_lost(&guest);
    for hearer in 0..300 {
        assert_eq!(guest.heard(&format!("hearer-{hearer}")).len(), 10, "hearer-{hearer}");
    }
    assert_eq!(guest.metric("medium.frames_delivered"), 3000.0);
}
