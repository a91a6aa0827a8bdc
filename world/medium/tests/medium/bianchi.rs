//! Saturated senders that all hear each other, against G. Bianchi's model of them (2000).

use std::time::Duration;

use crate::rig::scenario;
use crate::saturation::{PAYLOAD, throughputs};

/// The model's inputs. Times are in microseconds, worked out from the standard's figures for a
/// frame of 1064 bytes.
struct Cell {
    slot: f64,
    /// The narrowest window, and how often it doubles.
    window: f64,
    stages: i32,
    /// How long a success and a collision keep the channel, DIFS included.
    success: f64,
    collision: f64,
}

impl Cell {
    /// In kbit/s of payload.
    fn throughput(&self, senders: i32) -> f64 {
        let attempts = |collides: f64| {
            let widening: f64 = (0..self.stages).map(|stage| (2.0 * collides).powi(stage)).sum();
            2.0 / (1.0 + self.window + collides * self.window * widening)
        };
        let mut tau: f64 = 0.0;
        for _ in 0..1000 {
            tau += 0.05 * (attempts(1.0 - (1.0 - tau).powi(senders - 1)) - tau);
        }
        let idle = (1.0 - tau).powi(senders);
        let alone = f64::from(senders) * tau * (1.0 - tau).powi(senders - 1);
        let slot = idle * self.slot + alone * self.success + (1.0 - idle - alone) * self.collision;
        8e3 * PAYLOAD as f64 * alone / slot
    }

    /// The model never gives a frame up, so `medium` has to allow enough retries.
    fn check(&self, medium: &str, span: Duration) {
        let excesses = [1, 2, 5, 10, 20, 35, 50].map(|senders| {
            let scenario = scenario(&format!(
                "duration: 1h
nodes: {{sink: {{}}, sender: {{count: {senders}, at: [0, 0]}}}}
medium: {{access: shared, queue: 5, {medium}}}"
            ));
            let routes = Vec::from_iter((1..=senders).map(|sender| vec![sender, 0]));
            let found: f64 = throughputs(&scenario, &routes, span).iter().sum();
            let expected = self.throughput(senders as i32);
            let excess = found / expected - 1.0;
            println!("{medium}: {senders:2} {found:6.0} {expected:6.0} {:+.1}%", 100.0 * excess);
            excess
        });
        assert!(excesses.iter().all(|excess| excess.abs() <= 0.05), "{excesses:?}");
    }
}

#[test]
fn saturation_throughput_is_bianchis_at_2_mbit() {
    let data = 192.0 + 4256.0;
    let ack = 192.0 + 56.0;
    let success = data + 10.0 + ack + 50.0;
    let collision = data + 50.0;
    let cell = Cell { slot: 20.0, window: 32.0, stages: 5, success, collision };
    cell.check("rate: 2Mbit, channel: {retries: 255}", Duration::from_secs(40));
}

#[test]
fn saturation_throughput_is_bianchis_with_rts_and_cts() {
    let rts = 192.0 + 80.0;
    let data = 192.0 + 4256.0;
    let reply = 192.0 + 56.0;
    let success = rts + data + 2.0 * reply + 3.0 * 10.0 + 50.0;
    let collision = rts + 50.0;
    let cell = Cell { slot: 20.0, window: 32.0, stages: 5, success, collision };
    cell.check("rate: 2Mbit, channel: {retries: 255, rts: 0B}", Duration::from_secs(10));
}

#[test]
fn saturation_throughput_is_bianchis_at_54_mbit() {
    let data = 20.0 + 40.0 * 4.0;
    let ack = 20.0 + 2.0 * 4.0;
    let success = data + 16.0 + ack + 34.0;
    let collision = data + 34.0;
    let cell = Cell { slot: 9.0, window: 16.0, stages: 6, success, collision };
    cell.check("rate: 54Mbit, channel: {retries: 255}", Duration::from_secs(2));
}
