//! A fuzz target for each parser. `scripts/fuzz` runs them under libFuzzer, and the tests on seeded
//! mutations of the files in `seeds`.
//!
//! Whatever the bytes, nothing may panic, a refusal names its file, and what is accepted is sound.

mod agents;
mod brokers;
mod files;
mod nodes;
mod solar;

use emud_mobility::trace::Format;

/// Returns whether the input was accepted.
pub type Target = fn(&[u8]) -> bool;

/// By the name of their folder of seeds.
pub const TARGETS: [(&str, Target); 31] = [
    ("agents-query", agents::query),
    ("bonnmotion", |bytes| files::trace(bytes, Some(Format::Bonnmotion))),
    ("broker-message", brokers::message),
    ("broker-statement", brokers::statement),
    ("buildings", files::buildings),
    ("capture", files::stranger),
    ("ccp", |bytes| files::trace(bytes, Some(Format::Ccp))),
    ("conn", |bytes| files::trace(bytes, Some(Format::Conn))),
    ("core", |bytes| files::trace(bytes, Some(Format::Core))),
    ("data", files::data),
    ("eel", |bytes| files::trace(bytes, Some(Format::Eel))),
    ("fcd", |bytes| files::trace(bytes, Some(Format::Fcd))),
    ("geojson", |bytes| files::trace(bytes, Some(Format::Geojson))),
    ("gpx", |bytes| files::trace(bytes, Some(Format::Gpx))),
    ("graph", |bytes| files::trace(bytes, Some(Format::Netjson))),
    ("graphml", |bytes| files::trace(bytes, Some(Format::Graphml))),
    ("hlog", files::stranger),
    ("ion", |bytes| files::trace(bytes, Some(Format::Ion))),
    ("kml", |bytes| files::trace(bytes, Some(Format::Kml))),
    ("map", files::map),
    ("nmea", |bytes| files::trace(bytes, Some(Format::Nmea))),
    ("ns2", |bytes| files::trace(bytes, Some(Format::Ns2))),
    ("olsr", |bytes| files::trace(bytes, Some(Format::Olsr))),
    ("query", nodes::query),
    ("scenario", files::scenario),
    ("sib-statement", nodes::sib_statement),
    ("solar-tree", solar::tree),
    ("table", |bytes| files::trace(bytes, None)),
    ("values", files::values),
    ("wire", nodes::wire),
    ("xml", agents::document),
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use emud_world::{Seed, Stream};
    use rand::RngExt;
    use rand::seq::IndexedRandom;

    const AWKWARD: [&str; 14] =
        ["NaN", "inf", "-", "1e308", "99999999999", "0", "\n", "\"", ",", ".", " ", "é", "\0", "("];

    fn mutate(seed: &[u8], random: &mut Stream) -> Vec<u8> {
        let mut bytes = seed.to_vec();
        for _ in 0..random.random_range(1..4) {
            let from = random.random_range(0..=bytes.len());
            let span = from..bytes.len().min(from + random.random_range(0..6));
            let other = match random.random_range(0..3) {
                0 => AWKWARD.choose(random).unwrap().as_bytes().to_vec(),
                1 => span.clone().map(|_| random.random()).collect(),
                _ => seed
                    .chunks(random.random_range(1..40))
                    .nth(random.random_range(0..9))
                    .unwrap_or_default()
                    .to_vec(),
            };
            bytes.splice(span, other);
        }
        bytes
    }

    #[test]
    fn every_target_accepts_its_seeds_and_survives_their_mutations() {
        for (name, target) in super::TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(name);
            let seeds: Vec<_> =
                std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
            assert!(!seeds.is_empty(), "{name}");
            for path in seeds {
                let seed = std::fs::read(&path).unwrap();
                // The inputs that once broke something are kept as they were.
                let is_find = path.file_name().unwrap().to_string_lossy().starts_with("found");
                assert!(target(&seed) || is_find, "{}", path.display());
                for number in 0..300 {
                    let bytes = mutate(&seed, &mut Seed(number).stream());
                    let outcome = std::panic::catch_unwind(|| target(&bytes));
                    assert!(outcome.is_ok(), "{name}: {}", bytes.escape_ascii());
                }
            }
        }
    }
}
