//! The settings of the kernel that the `virtual` backend runs the nodes in.

use std::time::Duration;

use emud_world::{ByteSize, Period};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

const BASE_MEMORY: u64 = 1 << 30;
const MEMORY_PER_NODE: u64 = 16 << 20;
const MEMORY_RANGE: [u64; 2] = [128 << 20, 256 << 30];
const SHORTEST_SPIN_LIMIT: Duration = Duration::from_millis(100);
const YEARS: [i16; 2] = [1971, 2200];

/// The kernel that the `virtual` backend runs the nodes in.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guest {
    /// The most memory of all nodes together. By default 1GiB, and 16MiB more for each node.
    #[serde(deserialize_with = "memory")]
    memory: Option<ByteSize>,
    /// The processor time after which a program that makes no system call ends the run. 20s by default.
    #[serde(deserialize_with = "spin_limit")]
    pub spin_limit: Period,
    /// The day on which the run begins, in UTC. 2030-01-01 by default.
    #[serde(deserialize_with = "date")]
    #[schemars(with = "String")]
    date: jiff::civil::Date,
}

impl Default for Guest {
    fn default() -> Self {
        Self {
            memory: None,
            spin_limit: Period(Duration::from_secs(20)),
            date: jiff::civil::date(2030, 1, 1),
        }
    }
}

impl Guest {
    /// Its size for so many nodes. That shapes TCP's buffers, so it does not depend on the host.
    pub fn memory(&self, nodes: usize) -> ByteSize {
        let usual = BASE_MEMORY + MEMORY_PER_NODE * nodes as u64;
        self.memory.unwrap_or(ByteSize(usual.min(MEMORY_RANGE[1])))
    }

    /// From 1970 until its day begins.
    pub fn midnight(&self) -> Duration {
        self.date.duration_since(jiff::civil::date(1970, 1, 1)).unsigned_abs()
    }
}

fn memory<'de, D: Deserializer<'de>>(from: D) -> Result<Option<ByteSize>, D::Error> {
    match Option::<ByteSize>::deserialize(from)? {
        Some(size) if !(MEMORY_RANGE[0]..=MEMORY_RANGE[1]).contains(&size.0) => {
            Err(Error::custom("the guest has from 128MiB to 256GiB"))
        }
        size => Ok(size),
    }
}

fn spin_limit<'de, D: Deserializer<'de>>(from: D) -> Result<Period, D::Error> {
    match Period::deserialize(from)? {
        limit if limit.0 >= SHORTEST_SPIN_LIMIT => Ok(limit),
        _ => Err(Error::custom("the limit is at least 100ms")),
    }
}

fn date<'de, D: Deserializer<'de>>(from: D) -> Result<jiff::civil::Date, D::Error> {
    let text = String::deserialize(from)?;
    // The parser would take a time of day too, and drop it.
    let date = text.parse::<jiff::civil::Date>().ok().filter(|_| !text.contains(':'));
    date.filter(|date| (YEARS[0]..=YEARS[1]).contains(&date.year())).ok_or_else(|| {
        Error::custom("write a day from 1971 to 2200, as in 2030-01-01; `clock` has its time")
    })
}
