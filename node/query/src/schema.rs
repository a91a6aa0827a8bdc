//! What a query's names are bound against.

use emud_world::Value;
use serde::{Deserialize, Serialize};

use crate::clock::spells_time;
use crate::scalar::spells_number;

/// A named class of rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// What `FROM` calls it.
    pub name: String,
    /// In the order of a row's values. A row may stop short, and the rest is then NULL.
    pub attributes: Vec<Attribute>,
}

/// A named, typed column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    /// What a query calls it.
    pub name: String,
    /// What it holds.
    pub kind: Kind,
}

/// What an attribute holds, which decides how it is compared. See [`Typing`](crate::Typing).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// Numbers and truth values.
    Number,
    /// Text.
    Text,
    /// Both, or nothing yet.
    Mixed,
    /// Mostly text that spells times of day.
    Time,
    /// Mostly numbers or text that spells them, such as `007`, and some other text perhaps.
    Numeral,
}

impl Kind {
    /// The narrowest kind that holds all of `values`, as they are stored.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let counts = Counts::of(values);
        match (counts.numbers, counts.texts) {
            (1.., 0) => Self::Number,
            (0, texts) if counts.times * 2 > texts => Self::Time,
            (0, 1..) => Self::Text,
            _ => Self::Mixed,
        }
    }

    /// The kind of what `values` spell, for [`Typing::Strict`](crate::Typing::Strict).
    pub fn spelled_by<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let Counts { numbers, texts, numerals, times } = Counts::of(values);
        let all = numbers + texts;
        match texts {
            0 if numbers > 0 => Self::Number,
            1.. if numbers + numerals + times == 0 => Self::Text,
            1.. if times * 2 >= all => Self::Time,
            1.. if (numbers + numerals) * 2 >= all => Self::Numeral,
            _ => Self::Mixed,
        }
    }
}

#[derive(Default)]
struct Counts {
    numbers: usize,
    texts: usize,
    /// The texts that spell numbers,
    numerals: usize,
    /// and those that spell times of day.
    times: usize,
}

impl Counts {
    fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut counts = Self::default();
        for value in values {
            match value {
                Value::Null => {}
                Value::Bool(_) | Value::Int(_) | Value::Float(_) => counts.numbers += 1,
                Value::Text(text) => {
                    counts.texts += 1;
                    counts.numerals += usize::from(spells_number(text));
                    counts.times += usize::from(spells_time(text));
                }
            }
        }
        counts
    }
}

impl Schema {
    /// Where the attribute called `name` is in a row. Case does not matter.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.attributes.iter().position(|attribute| attribute.name.eq_ignore_ascii_case(name))
    }
}
