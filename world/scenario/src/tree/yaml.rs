//! Builds the tree from YAML's events.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use emud_world::Fault;
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use super::{Located, Place, Setting, Shape, Source};

const MAX_DEPTH: usize = 48;
/// Counts what aliases stand for, so that a small file cannot unfold into a huge one. JSON has no
/// aliases, and a run's record lists any number of live events, so that is exempt.
const MAX_VALUES: usize = 2_000_000;

/// Parses the one document of `source`. An empty text is null.
pub(crate) fn parse(source: &Arc<Source>) -> Result<Setting, Fault> {
    let mut builder = Builder {
        source,
        events: Parser::new_from_str(&source.text),
        anchors: BTreeMap::new(),
        values: 0,
        deepest: 0,
    };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd, place) => {
                return Ok(root.unwrap_or(Setting { place, shape: Shape::Plain(String::new()) }));
            }
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, place) => {
                let document = builder.value(event, place, 0)?;
                if root.is_none() {
                    root = Some(document);
                } else if !document.is_null() {
                    return Err(
                        document.fault("a second YAML document starts here; a file holds one")
                    );
                }
            }
        }
    }
}

struct Anchor {
    setting: Setting,
    values: usize,
    height: usize,
}

struct Builder<'a> {
    source: &'a Arc<Source>,
    events: Parser<'a, StrInput<'a>>,
    anchors: BTreeMap<usize, Anchor>,
    values: usize,
    /// The greatest depth reached inside the value that is being built.
    deepest: usize,
}

impl<'a> Builder<'a> {
    fn place(&self, marker: &Marker) -> Place {
        Place { source: self.source.clone(), line: marker.line(), column: marker.col() + 1 }
    }

    fn next(&mut self) -> Result<(Event<'a>, Place), Fault> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, self.place(&span.start))),
            Some(Err(error)) => {
                let fault =
                    self.place(error.marker()).fault(format!("this is not YAML: {}", error.info()));
                let hidden = self.source.text.lines().position(|line| line.contains('\u{a0}'));
                Err(match hidden {
                    Some(index) => fault.help(format!(
                        "line {} has a no-break space; retype it as a plain one",
                        index + 1
                    )),
                    None => fault,
                })
            }
            None => Err(Fault::new("the text ends too early").in_file(&self.source.name)),
        }
    }

    fn is_json(&self) -> bool {
        self.anchors.is_empty() && self.source.name.ends_with(".json")
    }

    fn count(&mut self, values: usize, depth: usize, place: &Place) -> Result<(), Fault> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            Err(place.fault(format!("values are nested more than {MAX_DEPTH} deep")))
        } else if self.values > MAX_VALUES && !self.is_json() {
            Err(place.fault(format!("there are more than {MAX_VALUES} values, counting aliases")))
        } else {
            Ok(())
        }
    }

    fn value(&mut self, event: Event<'a>, place: Place, depth: usize) -> Result<Setting, Fault> {
        let values_before = self.values;
        let deepest_before = std::mem::take(&mut self.deepest);
        self.count(1, depth, &place)?;
        let (shape, anchor) = match event {
            Event::Scalar(text, _, anchor, Some(tag))
                if tag.is_yaml_core_schema() && tag.suffix == "str" =>
            {
                (Shape::Quoted(text.into()), anchor)
            }
            Event::Scalar(.., Some(tag))
            | Event::SequenceStart(_, Some(tag))
            | Event::MappingStart(_, Some(tag)) => {
                let fault = place.fault(format!("the YAML tag `{tag}` has no meaning here"));
                return Err(fault.help("put text that starts with `!` in quotes"));
            }
            Event::Scalar(text, style, anchor, None) => {
                // Long text counts for more, since an alias copies it.
                self.count(text.len() / 64, depth, &place)?;
                let plain = style == ScalarStyle::Plain;
                (if plain { Shape::Plain(text.into()) } else { Shape::Quoted(text.into()) }, anchor)
            }
            Event::SequenceStart(anchor, None) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, None) => (self.map(depth)?, anchor),
            Event::Alias(id) => {
                let Some(Anchor { setting, values, height }) = self.anchors.get(&id) else {
                    return Err(place.fault("this alias stands inside the value that it names"));
                };
                let setting = setting.clone();
                self.count(*values, depth + height, &place)?;
                self.deepest = self.deepest.max(deepest_before);
                return Ok(setting);
            }
            _ => return Err(place.fault("a value is missing here")),
        };
        let setting = Setting { place, shape };
        if anchor != 0 {
            let values = self.values - values_before;
            let height = self.deepest - depth;
            self.anchors.insert(anchor, Anchor { setting: setting.clone(), values, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(setting)
    }

    fn list(&mut self, depth: usize) -> Result<Shape, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Shape::List(items.into())),
                (event, place) => items.push(self.value(event, place, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Shape, Fault> {
        let mut entries = Vec::new();
        let mut inherited = Vec::new();
        let mut keys = BTreeSet::new();
        loop {
            let key = match self.next()? {
                (Event::MappingEnd, _) => break,
                (event, place) => self.value(event, place, depth + 1)?,
            };
            let name = key.text().ok_or_else(|| key.fault("a key must be plain text"))?.to_owned();
            let (event, place) = self.next()?;
            let mut value = self.value(event, place, depth + 1)?;
            if value.text() == Some("") {
                // The parser puts a missing value at the start of whatever follows it.
                value.place = key.place.clone();
            }
            if matches!(&key.shape, Shape::Plain(text) if text == "<<") {
                for map in value.items().unwrap_or(std::slice::from_ref(&value)) {
                    let merged = map.entries().ok_or_else(|| key.fault("`<<` takes maps"))?;
                    inherited.extend_from_slice(merged);
                }
            } else if keys.insert(name.clone()) {
                entries.push((Located { value: name, place: key.place }, value));
            } else {
                return Err(key.fault(format!("the key `{name}` is given twice")));
            }
        }
        entries.extend(inherited.into_iter().filter(|(key, _)| keys.insert(key.value.clone())));
        Ok(Shape::Map(entries.into()))
    }
}
