//! A picture as paths and text, in points from its top left corner.

use super::font;

pub(crate) type Point = [f64; 2];
/// As `#rrggbb`.
pub(crate) type Colour = &'static str;

pub(crate) struct Drawing {
    pub(super) title: String,
    pub(super) size: [f64; 2],
    /// Later ones cover earlier ones, and text covers them all.
    pub(super) paths: Vec<Path>,
    pub(super) texts: Vec<Text>,
}

impl Drawing {
    /// Whether the font that goes into a PDF has all its characters.
    pub(crate) fn has_all_glyphs(&self) -> bool {
        self.texts.iter().all(|text| font::has(&text.content))
    }
}

pub(crate) struct Path {
    pub(super) points: Vec<Point>,
    pub(super) colour: Colour,
    pub(super) width: f64,
    /// The lengths of dashes and gaps. None make a solid line.
    pub(super) dashes: &'static [f64],
    /// A path that is filled is also closed.
    pub(super) fill: Option<Colour>,
    /// These two are for SVG alone.
    pub(super) tooltip: Option<String>,
    pub(super) class: Option<&'static str>,
}

impl Path {
    pub(crate) fn solid(points: impl Into<Vec<Point>>, colour: Colour, width: f64) -> Self {
        Self {
            points: points.into(),
            colour,
            width,
            dashes: &[],
            fill: None,
            tooltip: None,
            class: None,
        }
    }

    pub(super) fn filled(points: impl Into<Vec<Point>>, colour: Colour) -> Self {
        Self { fill: Some(colour), ..Self::solid(points, colour, 0.0) }
    }

    pub(super) fn with_tooltip(self, text: &str) -> Self {
        Self { tooltip: Some(emud_world::printable(text)), ..self }
    }
}

/// One line of black text.
pub(super) struct Text {
    pub(super) content: String,
    /// A point on its baseline.
    pub(super) at: Point,
    pub(super) anchor: Anchor,
    pub(super) size: f64,
    /// Whether it reads upwards.
    pub(super) is_rotated: bool,
}

/// Which part of a text is at its point.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}
