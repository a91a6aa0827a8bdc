//! A picture as lines and words, in points from its top left corner.

pub(super) type Spot = [f64; 2];
/// As `#rrggbb`.
pub(super) type Colour = &'static str;

pub(super) struct Drawing {
    pub(super) title: String,
    pub(super) size: [f64; 2],
    /// Later ones cover earlier ones, and words cover them all.
    pub(super) lines: Vec<Line>,
    pub(super) words: Vec<Words>,
}

pub(super) struct Line {
    pub(super) spots: Vec<Spot>,
    pub(super) colour: Colour,
    pub(super) width: f64,
    /// The lengths of dashes and gaps. None make a solid line.
    pub(super) dashes: &'static [f64],
    /// A line that is filled is also closed.
    pub(super) fill: Option<Colour>,
}

impl Line {
    pub(super) fn solid(spots: impl Into<Vec<Spot>>, colour: Colour, width: f64) -> Self {
        Self { spots: spots.into(), colour, width, dashes: &[], fill: None }
    }
}

/// One line of black text.
pub(super) struct Words {
    pub(super) text: String,
    /// A spot on its baseline.
    pub(super) at: Spot,
    pub(super) anchor: Anchor,
    pub(super) size: f64,
    /// Whether it reads upwards.
    pub(super) is_turned: bool,
}

/// Which part of a text is at its spot.
#[derive(Clone, Copy)]
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}
