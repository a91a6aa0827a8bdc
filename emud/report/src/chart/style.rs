//! How series are told apart.

use std::f64::consts::TAU;

use super::drawing::{Colour, Path, Point};

pub(super) const BLACK: Colour = "#000000";
const WHITE: Colour = "#ffffff";
/// Okabe and Ito's colours, which stay apart under colour blindness, with a violet and a grey.
const SCREEN_COLOURS: [Colour; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f58a8", "#8a94a0"];
/// How many series can be told apart.
pub(crate) const MOST_SERIES: usize = SCREEN_COLOURS.len();

pub(crate) fn colour(series: usize) -> Colour {
    SCREEN_COLOURS[series % MOST_SERIES]
}

/// A regular polygon, or a star if `waist` is below 1.
#[derive(Clone, Copy)]
struct Marker {
    corners: u8,
    /// How far round the first corner is from the top, in turns.
    turn: f64,
    radius: f64,
    waist: f64,
}

const fn polygon(corners: u8, turn: f64, radius: f64) -> Marker {
    Marker { corners, turn, radius, waist: 1.0 }
}

const fn star(points: u8, turn: f64, waist: f64) -> Marker {
    Marker { corners: points * 2, turn, radius: 3.8, waist }
}

const SHAPES: [Marker; 4] =
    [polygon(16, 0.0, 2.1), polygon(4, 0.125, 2.6), polygon(3, 0.0, 2.8), polygon(4, 0.0, 2.7)];
const DASHES: [&[f64]; 4] = [&[], &[4.0, 2.0], &[1.0, 1.5], &[5.0, 1.5, 1.0, 1.5]];
/// Dark enough to print as lines, and apart under colour blindness.
const PRINT_COLOURS: [Colour; 4] = ["#005a8d", "#b34d00", "#007455", "#8f3f6d"];
/// For figures from elsewhere.
const STARS: [Marker; 4] =
    [star(4, 0.125, 0.3), star(4, 0.0, 0.3), star(5, 0.0, 0.42), star(3, 0.5, 0.25)];

/// How a curve, or a set of marks, looks.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    marker: Marker,
    pub(crate) colour: Colour,
    is_hollow: bool,
    dashes: Option<&'static [f64]>,
}

impl Style {
    /// A line on a screen.
    pub(super) fn of_line(series: usize) -> Self {
        Self {
            marker: polygon(12, 0.0, 1.6),
            colour: colour(series),
            is_hollow: false,
            dashes: Some(&[]),
        }
    }

    /// A bar or a band on a screen.
    pub(super) fn of_area(series: usize) -> Self {
        Self { marker: polygon(4, 0.125, 4.0), dashes: None, ..Self::of_line(series) }
    }

    /// It differs from others in marker and dashes too, so that they stay apart in grey.
    pub(crate) fn for_print(number: usize, is_joined: bool) -> Self {
        let shape = number % 4;
        let round = number / 4;
        let dashes = is_joined.then_some(DASHES[(shape + round) % 4]);
        Self {
            marker: SHAPES[shape],
            colour: PRINT_COLOURS[shape],
            is_hollow: round % 2 == 1,
            dashes,
        }
    }

    pub(crate) fn of_marks(number: usize) -> Self {
        Self { marker: STARS[number % 4], colour: BLACK, is_hollow: number % 2 == 1, dashes: None }
    }

    /// `None` if its points are not joined.
    pub(crate) fn line(self, points: Vec<Point>) -> Option<Path> {
        Some(Path { dashes: self.dashes?, ..Path::solid(points, self.colour, 0.9) })
    }

    pub(crate) fn marker(self, [x, y]: Point) -> Path {
        let Marker { corners, turn, radius, waist } = self.marker;
        let corner = |number: u8| {
            let (sin, cos) = (TAU * (turn + f64::from(number) / f64::from(corners))).sin_cos();
            let radius = if number % 2 == 1 { radius * waist } else { radius };
            [x + radius * sin, y - radius * cos]
        };
        let fill = Some(if self.is_hollow { WHITE } else { self.colour });
        Path { fill, ..Path::solid(Vec::from_iter((0..corners).map(corner)), self.colour, 0.5) }
    }
}
