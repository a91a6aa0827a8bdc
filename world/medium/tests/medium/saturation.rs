//! Senders that always have a frame, and relays that pass frames along a row.

use std::time::Duration;

use emud_medium::{LinkStream, Medium, MediumEvent, MediumFrame};
use emud_scenario::Scenario;
use emud_world::{InterfaceId, Time};

/// Bytes in a datagram.
pub(crate) const PAYLOAD: usize = 1000;
/// Ethernet, IP and UDP.
const HEADERS: usize = 14 + 20 + 8;
/// Long enough for queues to fill and windows to widen.
pub(crate) const WARM_UP: Duration = Duration::from_secs(2);

/// The nodes that a flow passes, from its source to its sink.
pub(crate) type Route = Vec<u32>;

#[derive(Clone)]
struct Datagram<'a> {
    flow: usize,
    /// From the next hop on.
    ahead: &'a [u32],
}

impl MediumFrame for Datagram<'_> {
    fn size(&self) -> usize {
        PAYLOAD + HEADERS
    }

    fn addressee(&self) -> Option<InterfaceId> {
        Some(InterfaceId(self.ahead[0]))
    }
}

/// By flow, the payload that reaches its sink in `span` after the warm-up, in kbit/s.
pub(crate) fn throughputs(scenario: &Scenario, routes: &[Route], span: Duration) -> Vec<f64> {
    let mut medium = Medium::new(scenario);
    medium.schedule(&LinkStream::new(scenario.clone().into()).read(Time::NEVER));
    // Payload at the bit rate is more than the channel can carry.
    let interval = scenario.medium.rate.airtime(PAYLOAD);
    let mut now = Time::ZERO;
    let mut arrived = vec![0_u32; routes.len()];
    while now < Time::ZERO + WARM_UP + span {
        for (flow, route) in routes.iter().enumerate() {
            medium.send(now, InterfaceId(route[0]), Datagram { flow, ahead: &route[1..] });
        }
        now += interval;
        while let Some((at, event)) = medium.poll(now) {
            let MediumEvent::Arrived(node, Datagram { flow, ahead }) = event else { continue };
            match &ahead[1..] {
                [] => arrived[flow] += u32::from(at >= Time::ZERO + WARM_UP),
                ahead => medium.send(at, node, Datagram { flow, ahead }),
            }
        }
    }
    let kilobits = 8e-3 * PAYLOAD as f64;
    arrived.into_iter().map(|count| f64::from(count) * kilobits / span.as_secs_f64()).collect()
}

/// Nodes 100 m apart, so that only neighbours hear each other, with more settings of the medium.
pub(crate) fn row(nodes: u32, medium: &str) -> Scenario {
    let nodes = Vec::from_iter((0..nodes).map(|id| format!("n{id}: {{at: [{}, 0]}}", 100 * id)));
    let medium = format!("access: shared, delay: 0ms, queue: 50, {medium}");
    let text = format!("duration: 1h\nnodes: {{{}}}\nmedium: {{{medium}}}", nodes.join(", "));
    emud_scenario::load_text("row", &text, &[]).expect("the scenario loads")
}
