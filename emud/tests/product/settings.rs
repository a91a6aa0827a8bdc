//! Settings, flows and metric lines that would silently do nothing.

use crate::desk::Desk;

/// A sender that offers twice its rate keeps its queue full, so a datagram waits for all of it.
#[test]
fn the_default_queue_holds_half_a_second_at_the_senders_rate() {
    let waits = |offered: &str, more: &str| {
        let desk = Desk::new();
        desk.up(&format!(
            "{{backend: sim, duration: 40s, warmup: 25s, capture: none, {more},
              traffic: [{{from: a, to: b, rate: {offered}, size: 1472B, start: 0s}}]}}"
        ))
        .exits(0);
        desk.metric("traffic.latency.p50")
    };
    let pair = "nodes: {a: {}, b: {}}";
    let cases = [
        ("4Mbit", pair.to_owned(), 0.5),
        ("22Mbit", "nodes: {a: {medium: {rate: 11Mbit}}, b: {}}".into(), 0.5),
        ("4Mbit", format!("{pair}, events: [{{at: 2s, medium: {{rate: 500kbit}}}}]"), 0.5),
        ("12Mbit", format!("{pair}, events: [{{at: 2s, node: a, medium: {{rate: 6Mbit}}}}]"), 0.5),
        // Ten frames of 189 ms each.
        ("640kbit", format!("{pair}, medium: {{rate: 64kbit}}"), 1.89),
        // A hundred frames of 12 ms each.
        (
            "4Mbit",
            format!(
                "{pair}, medium: {{queue: 100}}, events: [{{at: 2s, medium: {{rate: 1Mbit}}}}]"
            ),
            1.21,
        ),
    ];
    for (offered, more, seconds) in cases {
        let waited = waits(offered, &more);
        assert!((waited / seconds - 1.0).abs() < 0.03, "{waited} with {more}");
    }
}
