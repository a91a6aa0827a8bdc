//! The plots' typeface. It is built in, because publishers refuse a PDF without its fonts.

use std::sync::LazyLock;

use ttf_parser::{Face, GlyphId};

pub(super) const FAMILY: &str = "DejaVu Sans Condensed";

pub(super) fn file() -> &'static [u8] {
    dejavu::sans_condensed::regular()
}

pub(super) static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(file(), 0).expect("the built-in font is whole"));

/// A character that the font lacks is drawn as a box.
pub(super) fn glyph(character: char) -> GlyphId {
    FACE.glyph_index(character).unwrap_or_default()
}

pub(super) fn has(text: &str) -> bool {
    text.chars().all(|character| FACE.glyph_index(character).is_some())
}

/// A length in the font's units, as a share of its size.
pub(super) fn ems(length: impl Into<f64>) -> f64 {
    length.into() / f64::from(FACE.units_per_em())
}

pub(super) fn advance(glyph: GlyphId) -> f64 {
    ems(FACE.glyph_hor_advance(glyph).unwrap_or(0))
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    text.chars().map(glyph).map(advance).sum::<f64>() * size
}

/// Breaks a text into lines no wider than `room`, between words where it can.
pub(super) fn wrap(text: &str, size: f64, room: f64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for character in emud_world::printable(text).chars() {
        if !line.is_empty() && width(&line, size) + advance(glyph(character)) * size > room {
            let space = line.rfind(' ').filter(|_| character != ' ');
            let rest = line.split_off(space.map_or(line.len(), |space| space + 1));
            lines.push(std::mem::replace(&mut line, rest).trim_end().into());
        }
        if character != ' ' || !line.is_empty() {
            line.push(character);
        }
    }
    lines.push(line);
    lines
}
