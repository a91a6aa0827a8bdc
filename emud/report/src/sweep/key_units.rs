//! Which keys take a length and which a time, since `100m` can be either. The schemas tell.

use std::collections::BTreeSet;

use emud_core::Registry;
use serde_json::Value;

use super::quantities::MeaningOfM;

/// The last parts of keys, by what their values measure.
#[derive(Default)]
pub(super) struct KeyUnits {
    lengths: BTreeSet<String>,
    times: BTreeSet<String>,
}

impl KeyUnits {
    pub(super) fn of(registry: Registry<'_>) -> Self {
        let mut units = Self::default();
        units.learn("", &emud_scenario::schema());
        for protocol in registry {
            let mut generator = schemars::SchemaGenerator::default();
            for schema in protocol.schemas(&mut generator) {
                units.learn("", schema.as_value());
            }
            units.learn("", &generator.take_definitions(true).into());
        }
        units
    }

    /// `key` is the innermost property that `schema` is a part of.
    fn learn(&mut self, key: &str, schema: &Value) {
        match schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            Some("Metres" | "Altitude") => _ = self.lengths.insert(key.into()),
            Some("Period" | "RunLength") => _ = self.times.insert(key.into()),
            _ => {}
        }
        for part in schema.as_array().into_iter().flatten() {
            self.learn(key, part);
        }
        for (keyword, part) in schema.as_object().into_iter().flatten() {
            match part.as_object().filter(|_| keyword == "properties") {
                Some(properties) => properties.iter().for_each(|(key, own)| self.learn(key, own)),
                None => self.learn(key, part),
            }
        }
    }

    pub(super) fn meaning_of_m(&self, dotted: &str) -> Option<MeaningOfM> {
        let key = dotted.rsplit('.').find(|part| part.parse::<usize>().is_err())?;
        match (self.lengths.contains(key), self.times.contains(key)) {
            // These take several forms, so the schema gives them no type.
            _ if key == "pause" => Some(MeaningOfM::Minutes),
            _ if key == "at" && dotted.starts_with("events.") => Some(MeaningOfM::Minutes),
            (true, false) => Some(MeaningOfM::Metres),
            (false, true) => Some(MeaningOfM::Minutes),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_says_whether_m_is_metres_or_minutes() {
        let units = KeyUnits::of(&[]);
        for key in ["medium.propagation.range", "medium.range", "buildings.height"] {
            assert_eq!(units.meaning_of_m(key), Some(MeaningOfM::Metres), "{key}");
        }
        for key in ["duration", "network.hello", "nodes.car.mobility.pause.1", "events.0.at"] {
            assert_eq!(units.meaning_of_m(key), Some(MeaningOfM::Minutes), "{key}");
        }
        assert_eq!(units.meaning_of_m("nodes.car.command"), None);
    }
}
