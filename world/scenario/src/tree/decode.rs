//! Serde's view of the tree, with faults in users' words and at the right place.

use std::fmt;

use emud_world::Fault;
use serde::de::{self, DeserializeSeed, Deserializer, Unexpected, Visitor};

use super::located::{ASK_FOR_BRANCH, BRANCH};
use super::{Located, Meaning, Setting, Shape};

/// A fault on its way out of the tree. The innermost branch that it passes gives it a place.
#[derive(Debug)]
pub struct Error(pub(super) Fault);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for Error {}

/// Turns what serde's visitors say they expect into words that name no Rust type.
fn wanted(expected: &dyn de::Expected) -> String {
    let said = expected.to_string();
    match said.as_str() {
        "u8" => "a whole number from 0 to 255",
        "u16" => "a whole number from 0 to 65535",
        "u32" => "a whole number from 0 to 4294967295",
        "u64" | "usize" => "a whole number, 0 or more",
        "i8" | "i16" | "i32" | "i64" => "a whole number",
        "f32" | "f64" => "a number",
        "a boolean" => "`true` or `false`",
        "a string" => "text",
        "a sequence" => "a list",
        other if other.starts_with("struct ") || other == "a map" => "keys and values",
        other if other.starts_with("enum ") => "a name",
        other => {
            return other
                .replace("an array of length", "a list of")
                .replace("a tuple of size", "a list of");
        }
    }
    .to_owned()
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self(Fault::new(cause.to_string()))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let found = match found {
            Unexpected::Bool(truth) => format!("`{truth}`"),
            Unexpected::Unsigned(number) => format!("`{number}`"),
            Unexpected::Signed(number) => format!("`{number}`"),
            Unexpected::Float(number) => format!("`{number:?}`"),
            Unexpected::Str(text) => format!("`{}`", text.chars().take(60).collect::<String>()),
            Unexpected::Unit => "nothing".to_owned(),
            Unexpected::Seq => "a list".to_owned(),
            Unexpected::Map => "keys and values".to_owned(),
            other => other.to_string(),
        };
        Self::custom(format!("expected {}, found {found}", wanted(expected)))
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(length: usize, expected: &dyn de::Expected) -> Self {
        Self::custom(format!("expected {}, found a list of {length}", wanted(expected)))
    }

    fn unknown_variant(name: &str, choices: &'static [&'static str]) -> Self {
        Self(Fault::new(format!("unknown value `{name}`")).suggest(name, choices.iter().copied()))
    }

    fn unknown_field(key: &str, keys: &'static [&'static str]) -> Self {
        Self(Fault::new(format!("unknown key `{key}`")).suggest(key, keys.iter().copied()))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format!("the key `{key}` is missing"))
    }
}

impl Setting {
    fn feed<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| Error(self.place.locate(error.0)))
    }
}

fn key_as_setting(key: &Located<String>) -> Setting {
    Setting { place: key.place.clone(), shape: Shape::Quoted(key.value.clone()) }
}

fn visit_plain<'de, V: Visitor<'de>>(text: &str, visitor: V) -> Result<V::Value, Error> {
    match Meaning::of(text) {
        Meaning::Null => visitor.visit_unit(),
        Meaning::Bool(truth) => visitor.visit_bool(truth),
        Meaning::Unsigned(number) => visitor.visit_u64(number),
        Meaning::Signed(number) => visitor.visit_i64(number),
        Meaning::Float(number) => visitor.visit_f64(number),
        Meaning::Text(text) => visitor.visit_str(text),
    }
}

/// Where a number or a truth value is wanted, quotes around it do not matter.
macro_rules! ignoring_quotes {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.text() {
                Some(text) => visit_plain(text, visitor),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for &Setting {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.shape {
            Shape::Plain(text) => visit_plain(text, visitor),
            Shape::Quoted(text) => visitor.visit_str(text),
            Shape::List(items) => visitor.visit_seq(Items(items.iter())),
            Shape::Map(entries) => visitor.visit_map(Entries { rest: entries.iter(), value: None }),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) if !self.is_null() => visitor.visit_str(text),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if name == ASK_FOR_BRANCH {
            BRANCH.set(Some(self.clone()));
        }
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.items() {
            Some(items) if items.len() != length => {
                Err(de::Error::invalid_length(items.len(), &visitor))
            }
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() {
            visitor.visit_map(Entries { rest: [].iter(), value: None })
        } else {
            self.deserialize_any(visitor)
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let entries = match &self.shape {
            Shape::Map(entries) => entries,
            _ if self.is_null() => return self.deserialize_map(visitor),
            _ => {
                let found = self.text().map_or(Unexpected::Seq, Unexpected::Str);
                let Error(fault) = de::Error::invalid_type(found, &visitor);
                let shape: Vec<_> = keys.iter().map(|key| format!("{key}: …")).collect();
                return Err(Error(
                    fault.help(format!("write `{{{}}}`, or part of that", shape.join(", "))),
                ));
            }
        };
        if let Some((key, _)) = entries.iter().find(|(key, _)| !keys.contains(&key.as_str())) {
            let Error(fault) = de::Error::unknown_field(key, keys);
            return Err(Error(key.place.locate(fault)));
        }
        let rest = entries.iter().filter(|(_, value)| !value.is_null());
        visitor.visit_map(Entries { rest, value: None })
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (self.text(), self.entries()) {
            (Some(name), _) => {
                let choice = choices.iter().find(|choice| bare(choice) == bare(name));
                let name = choice.copied().unwrap_or(name);
                visitor.visit_enum(de::value::StrDeserializer::new(name))
            }
            (_, Some(entry @ [_])) => {
                let entry = Entries { rest: entry.iter(), value: None };
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entry))
            }
            _ => Err(de::Error::custom("expected a name, or one key with its value")),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.text() {
            Some(text) => visit_plain(&emud_world::with_decimal_point(text), visitor),
            None => self.deserialize_any(visitor),
        }
    }

    ignoring_quotes! {
        deserialize_bool deserialize_f32
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64
    }

    serde::forward_to_deserialize_any! {
        char bytes byte_buf unit unit_struct seq tuple_struct identifier
    }
}

struct Items<'a>(std::slice::Iter<'a, Setting>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| item.feed(seed)).transpose()
    }
}

struct Entries<'a, I> {
    rest: I,
    value: Option<&'a Setting>,
}

impl<'de, 'a, I> de::MapAccess<'de> for Entries<'a, I>
where
    I: Iterator<Item = &'a (Located<String>, Setting)>,
{
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.rest.next() else { return Ok(None) };
        self.value = Some(value);
        key_as_setting(key).feed(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.value.take().ok_or_else(|| de::Error::custom("a value has no key"))?.feed(seed)
    }
}

/// A choice's name, without the case and the separators that make no difference to it.
pub(super) fn bare(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' ', '–'], "")
}
