//! Prices that shoppers see and post.

use emud_scenario::{Located, Scenario};
use emud_world::{Fault, Period, Time, Value};
use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Generated, MAX_TUPLES, brokers, moments, text, too_many, whole};
use crate::experiment::period;

/// Each with its usual price.
const ITEMS: [(&str, f64); 8] = [
    ("coffee beans 1kg", 18.0),
    ("ground coffee 250g", 5.0),
    ("olive oil 1l", 11.0),
    ("running shoes", 90.0),
    ("walking shoes", 120.0),
    ("wireless headphones", 70.0),
    ("bicycle light", 25.0),
    ("rain jacket", 80.0),
];

pub(super) const OFFERS: Generated = Generated {
    name: "offers",
    columns: &["id", "item", "price", "x", "y", "time"],
    rows: Vec::new(),
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerOffers")]
pub(super) struct Offers {
    /// The names of the shoppers or of their groups, such as `shopper*`.
    shoppers: Located<String>,
    /// The mean time between one shopper's offers. 2m by default.
    every: Option<Located<Period>>,
}

impl Offers {
    pub(super) fn generate(&self, scenario: &Scenario) -> Result<Generated, Fault> {
        let mean =
            self.every.as_ref().map(period).transpose()?.map_or(120.0, |it| it.as_secs_f64());
        let mut rows = Vec::new();
        for shopper in brokers(&self.shoppers, scenario)? {
            let seed = scenario.seed.named("broker").named(&shopper.name);
            let times = moments(mean, scenario, &mut seed.stream());
            let mut random = seed.named("items").stream();
            for (number, seconds) in times.into_iter().enumerate() {
                let now = Time::from_seconds(seconds);
                let (item, usual) = ITEMS[random.random_range(0..ITEMS.len())];
                let price =
                    Value::Float((usual * random.random_range(60.0..110.0)).round() / 100.0);
                let id = format!("{}/{}", shopper.name, number + 1);
                let place = shopper.trajectory.position(now);
                let row = [
                    text(id),
                    text(item),
                    price,
                    whole(place.x),
                    whole(place.y),
                    Value::Float(seconds),
                ];
                rows.push((shopper.id, now, row.into()));
            }
            if rows.len() > MAX_TUPLES {
                return Err(too_many(&self.shoppers));
            }
        }
        Ok(Generated { rows, ..OFFERS })
    }
}
