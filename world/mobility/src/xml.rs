//! XML as a stream of steps. Names are matched whatever their case and prefix.

use std::borrow::Cow;
use std::io::Read;

use emud_world::{Fault, Text, cite};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

const MAX_DEPTH: usize = 256;
/// The most bytes in one tag, comment or run of text.
const MAX_STEP: u64 = 64 << 20;

/// What a walk meets.
pub(crate) enum Step<'a> {
    Open(Tag<'a>),
    /// An element's text may come in several pieces.
    Words(&'a str),
    Close,
    Comment(&'a str),
}

/// A start tag.
pub(crate) struct Tag<'a> {
    start: &'a BytesStart<'a>,
    pub(crate) line: usize,
}

/// The name of the first element of a text that starts like XML, in lower case.
pub(crate) fn root(head: &str) -> Option<String> {
    let mut reader =
        Reader::from_str(Some(head.trim_start()).filter(|head| head.starts_with('<'))?);
    loop {
        match reader.read_event() {
            Ok(Event::Start(start) | Event::Empty(start)) => {
                return Some(start.local_name().into_inner().to_lowercase());
            }
            Ok(Event::Eof) | Err(_) => return Some(String::new()),
            Ok(_) => {}
        }
    }
}

/// Walks a document that opens with `<root>`, which has depth 0. A step's faults get its line.
pub(crate) fn walk(
    text: Text<'_>,
    root: &str,
    mut visit: impl FnMut(usize, Step<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let name = text.name();
    let mut reader = Reader::from_reader(text.take(MAX_STEP));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut depth = 0;
    let mut has_root = false;
    loop {
        buffer.clear();
        reader.get_mut().set_limit(MAX_STEP);
        let line = reader.get_ref().get_ref().line();
        let event = reader.read_event_into(&mut buffer);
        let taken = match event {
            _ if reader.get_ref().limit() == 0 => {
                Err(Fault::new(format!("this runs on for more than {} MiB", MAX_STEP >> 20)))
            }
            Err(quick_xml::Error::Io(error)) => Err(Fault::reading(name, &error)),
            Err(error) => Err(damaged(error)),
            Ok(Event::Start(start)) => {
                let tag = Tag { start: &start, line };
                (depth, has_root) = (depth + 1, true);
                if depth == 1 && !tag.is(root) {
                    let found = cite(&format!("<{}>", tag.name()));
                    Err(Fault::new(format!("this opens with {found}, not with `<{root}>`")))
                } else if depth > MAX_DEPTH {
                    Err(Fault::new(format!("elements are nested more than {MAX_DEPTH} deep")))
                } else {
                    visit(depth - 1, Step::Open(tag))
                }
            }
            Ok(Event::End(_)) => {
                depth = depth.saturating_sub(1);
                visit(depth, Step::Close)
            }
            Ok(Event::Text(words)) => visit(depth, Step::Words(&words)),
            Ok(Event::CData(words)) => visit(depth, Step::Words(&words)),
            Ok(Event::GeneralRef(entity)) => {
                let written = format!("&{};", &*entity);
                let meant = quick_xml::escape::unescape(&written);
                visit(depth, Step::Words(meant.as_deref().unwrap_or(&written)))
            }
            Ok(Event::Comment(words)) => visit(depth, Step::Comment(&words)),
            Ok(Event::Eof) if !has_root => Err(Fault::new(format!("the file has no `<{root}>`"))),
            Ok(Event::Eof) if depth > 0 => {
                Err(Fault::new(format!("the file ends before `</{root}>`"))
                    .help("it was cut short; export it again"))
            }
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => Ok(()),
        };
        taken.map_err(|fault| fault.or_at(name, line))?;
    }
}

fn damaged(error: impl std::fmt::Display) -> Fault {
    let error: String = error.to_string().chars().take(200).collect();
    Fault::new(format!("the XML is damaged: {error}"))
}

impl Tag<'_> {
    fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    /// The values of some attributes, less their padding.
    pub(crate) fn attributes<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Option<Cow<'_, str>>; N], Fault> {
        let mut values = [const { None }; N];
        for found in self.start.attributes().with_checks(false) {
            let found = found.map_err(damaged)?;
            let key = found.key.local_name().into_inner();
            let Some(index) = names.iter().position(|name| name.eq_ignore_ascii_case(key)) else {
                continue;
            };
            // A bad entity is most likely in a street's name, and no reason to refuse the map.
            let value = match found.normalized_value(XmlVersion::Implicit1_0).unwrap_or(found.value)
            {
                Cow::Borrowed(value) => value.trim().into(),
                Cow::Owned(value) => value.trim().to_owned().into(),
            };
            if values[index].replace(value).is_some() {
                return Err(Fault::new(format!("this `<{}>` has `{key}` twice", self.name())));
            }
        }
        Ok(values)
    }

    /// The same for attributes that it must have.
    pub(crate) fn needs<const N: usize>(
        &self,
        names: [&str; N],
    ) -> Result<[Cow<'_, str>; N], Fault> {
        let values = self.attributes(names)?;
        match values.iter().position(Option::is_none) {
            Some(index) => Err(self.lacks(names[index])),
            None => Ok(values.map(Option::unwrap_or_default)),
        }
    }

    pub(crate) fn lacks(&self, attribute: &str) -> Fault {
        Fault::new(format!("this `<{}>` has no `{attribute}`", self.name()))
    }
}
