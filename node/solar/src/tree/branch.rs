//! A part of a tree that knows its place.

use emud_world::{cite, nearest};
use serde_json::Value as Json;

use crate::operator::Outcome;

#[derive(Clone)]
pub(super) struct Branch<'a> {
    pub(super) json: &'a Json,
    /// Such as `from.merge.1.filter`.
    path: String,
}

pub(super) fn unknown<'a>(
    what: &str,
    word: &str,
    choices: impl Iterator<Item = &'a str> + Clone,
) -> String {
    match nearest(word, choices.clone()) {
        Some(choice) => format!("unknown {what} {}; did you mean `{choice}`?", cite(word)),
        None => format!(
            "unknown {what} {}; choose from `{}`",
            cite(word),
            Vec::from_iter(choices).join("`, `")
        ),
    }
}

impl<'a> Branch<'a> {
    pub(super) fn root(json: &'a Json) -> Self {
        Self { json, path: String::new() }
    }

    pub(super) fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    pub(super) fn place(&self) -> String {
        if self.is_root() { "at the root".into() } else { format!("at `{}`", self.path) }
    }

    pub(super) fn fault(&self, cause: impl std::fmt::Display) -> String {
        format!("{}: {cause}", self.place())
    }

    fn child(&self, key: impl std::fmt::Display, json: &'a Json) -> Self {
        Self {
            json,
            path: if self.is_root() { key.to_string() } else { format!("{}.{key}", self.path) },
        }
    }

    pub(super) fn get(&self, key: &str) -> Option<Self> {
        self.json.get(key).map(|json| self.child(key, json))
    }

    pub(super) fn need(&self, key: &str) -> Outcome<Self> {
        self.get(key).ok_or_else(|| self.fault(format!("`{key}` is missing")))
    }

    pub(super) fn items(&self) -> Vec<Self> {
        self.json
            .as_array()
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(at, json)| self.child(at, json))
            .collect()
    }

    pub(super) fn entries(&self) -> Outcome<Vec<(&'a str, Self)>> {
        let map = self
            .json
            .as_object()
            .filter(|it| !it.is_empty())
            .ok_or_else(|| self.fault("expected a map with something in it"))?;
        Ok(map.iter().map(|(key, json)| (key.as_str(), self.child(key, json))).collect())
    }

    /// Makes something of a scalar's text.
    pub(super) fn read<T>(&self, read: impl FnOnce(&str) -> Outcome<T>) -> Outcome<T> {
        let read = match self.json {
            Json::String(text) => read(text),
            Json::Number(_) | Json::Bool(_) => read(&self.json.to_string()),
            _ => {
                Err("expected text, which needs quotes if it has braces, brackets or commas".into())
            }
        };
        read.map_err(|cause| self.fault(cause))
    }

    pub(super) fn word(&self) -> Outcome<String> {
        self.read(|text| Ok(text.into()))
    }

    /// One, or a list.
    pub(super) fn words(&self) -> Outcome<Vec<String>> {
        if self.json.is_array() {
            self.items().iter().map(Self::word).collect()
        } else {
            Ok(vec![self.word()?])
        }
    }

    pub(super) fn choice<T: Copy>(&self, what: &str, all: &[(&str, T)]) -> Outcome<T> {
        self.read(|word| {
            all.iter()
                .find(|it| it.0 == word)
                .map(|it| it.1)
                .ok_or_else(|| unknown(what, word, all.iter().map(|it| it.0)))
        })
    }
}
