//! Follows the warmest reading in the lab, and publishes what the heating should do.
//!
//! ```sh
//! cargo build --release --example thermostat
//! PATH=$PWD/target/release/examples:$PATH emud up node/solar/client/examples/thermostat.yaml
//! ```

use emud_solar_client::{Client, Error, Notice};
use serde_json::json;

const WARMEST: &str =
    "{aggregate: {warmest: max(value)}, from: /lab/*/temperature, subscription: state}";

fn main() -> Result<(), Error> {
    let client = Client::new(([127, 0, 0, 1], 8080));
    for notice in client.subscribe(WARMEST)? {
        let events = match notice? {
            Notice::State(events) => events,
            Notice::Event(event) => vec![event],
            other => {
                eprintln!("{other:?}");
                continue;
            }
        };
        for event in events {
            let warmest = &event.attributes["warmest"];
            println!("{warmest} at {}", event.source);
            client.publish("/lab/heating", &json!({"on": warmest.as_f64() < Some(50.0)}))?;
        }
    }
    Ok(())
}
