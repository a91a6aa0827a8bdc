//! Reading RDF files.

use emud_scenario::FileName;
use emud_world::Fault;
use oxrdfio::{RdfFormat, RdfParser};
use quick_xml::events::Event;

use crate::sparql::BASE;
use crate::term::{self, BlankNamer, Quad, REGISTER};

/// TriG reads Turtle and N-Triples too, so the content only has to tell XML from the rest.
fn formats(text: &str) -> &'static [RdfFormat] {
    let start = text.trim_start();
    let tag = start.strip_prefix('<').and_then(|rest| rest.split_once('>')).map(|(tag, _)| tag);
    let is_xml = start.starts_with("<?")
        || start.starts_with("<!")
        || tag.is_some_and(|it| it.contains("xmlns") && it.contains(char::is_whitespace));
    if is_xml { &[RdfFormat::RdfXml] } else { &[RdfFormat::TriG, RdfFormat::NQuads] }
}

/// The RDF parser takes the end of the file for the end of every element.
fn is_cut_short(xml: &str) -> bool {
    let mut reader = quick_xml::Reader::from_str(xml);
    let mut depth = 0;
    loop {
        match reader.read_event() {
            Ok(Event::Start(_)) => depth += 1,
            Ok(Event::End(_)) => depth -= 1,
            Ok(Event::Eof) | Err(_) => return depth > 0,
            Ok(_) => {}
        }
    }
}

/// A file's blank nodes are its own. `number` tells it from the run's other files.
pub(super) fn read(file: &FileName, number: usize) -> Result<Vec<Quad>, Fault> {
    let input = file.read()?;
    let text = input.text()?;
    let mut furthest = None::<(usize, usize, String)>;
    // The text is UTF-8 by now, whatever an XML declaration says.
    let text = match text.split_once("?>").filter(|_| text.trim_start().starts_with("<?xml")) {
        Some((declaration, rest)) => {
            format!("<?xml version='1.0'?>{}{rest}", "\n".repeat(declaration.matches('\n').count()))
        }
        None => text,
    };
    for format in formats(&text) {
        let parser = RdfParser::from_format(*format)
            .with_base_iri(BASE)
            .map_err(|it| Fault::new(it.to_string()))?;
        let mut names = BlankNamer::new(format!("f{number}"));
        let mut unread = Counted(text.as_bytes());
        let named = |quad: oxrdf::Quad| {
            let mut quad = term::quad(&quad);
            quad.iter_mut().for_each(|term| names.rename(term));
            quad
        };
        let quads: Result<Vec<Quad>, _> = parser
            .for_reader(&mut unread)
            .collect::<Result<Vec<_>, _>>()
            .map(|all| all.into_iter().map(named).collect());
        match quads {
            Ok(quads) if quads.iter().any(|quad| *quad[3] == *REGISTER) => {
                return Err(input.fault(1, format!("the graph {REGISTER} is the SIBs' own")));
            }
            Ok(_) if *format == RdfFormat::RdfXml && is_cut_short(&text) => {
                return Err(input
                    .fault(text.lines().count(), "the file ends before its elements are closed"));
            }
            Ok(quads) => return Ok(quads),
            Err(error) => {
                let place = if let oxrdfio::RdfParseError::Syntax(it) = &error {
                    it.location()
                } else {
                    None
                };
                let read = &text.as_bytes()[..text.len() - unread.0.len()];
                let so_far = read.trim_ascii_end().iter().filter(|byte| **byte == b'\n').count();
                let (line, column) = place
                    .map_or((so_far, 0), |it| (it.start.line as usize, it.start.column as usize));
                if furthest.as_ref().is_none_or(|(before, ..)| line > *before) {
                    furthest = Some((line, column, error.to_string()));
                }
            }
        }
    }
    let (line, column, message) = furthest.unwrap_or_default();
    let cause = message
        .strip_prefix("Parser error")
        .and_then(|it| it.split_once(": "))
        .map_or(&*message, |it| it.1);
    Err(input.fault(line + 1, cause).quoting(
        text.lines().nth(line).unwrap_or_default(),
        line + 1,
        column + 1,
    ))
}

/// Hands out a line at a time, since the XML parser does not say where a fault is.
struct Counted<'a>(&'a [u8]);

impl std::io::Read for Counted<'_> {
    fn read(&mut self, into: &mut [u8]) -> std::io::Result<usize> {
        let ahead = &self.0[..self.0.len().min(into.len())];
        let length = ahead.iter().position(|byte| *byte == b'\n').map_or(ahead.len(), |at| at + 1);
        self.0.read(&mut into[..length])
    }
}
