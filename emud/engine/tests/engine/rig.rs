//! An engine without a backend.

use std::sync::Arc;

use emud_engine::{Engine, Receipt};
use emud_scenario::LiveEvent;
use emud_world::{Fault, Time};

pub(crate) fn engine(text: &str) -> Engine {
    let scenario = Arc::new(emud_scenario::load_text("t", text, &[]).unwrap());
    Engine::new(scenario.clone(), vec![true; scenario.nodes.len()]).unwrap()
}

pub(crate) fn millis(count: u64) -> Time {
    Time::from_nanos(count * 1_000_000)
}

pub(crate) fn submit(engine: &mut Engine, at: Time, text: &str) -> Result<Receipt, Fault> {
    engine.submit(LiveEvent::parse(engine.scenario(), "event", text)?, at)
}

/// The orders up to a time, each as its millisecond and its words.
pub(crate) fn orders(engine: &mut Engine, until: Time) -> Vec<String> {
    engine.plan_until(until);
    let orders = std::iter::from_fn(|| engine.poll_order(until));
    orders.map(|(at, order)| format!("{} {order}", at.nanos() / 1_000_000)).collect()
}
