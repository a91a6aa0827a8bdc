//! Lays a plot out for one column of a paper.
//!
//! Curves differ in marker and dashes as well as in colour, so that they stay apart in grey.

use std::f64::consts::TAU;

use super::curves::Figure;
use super::drawing::{Anchor, Colour, Drawing, Line, Spot, Words};
use super::font;
use super::spacing::Spacing;
use crate::chart::Axis;

/// 3.5 inches.
const WIDTH: f64 = 252.0;
const PLOT_HEIGHT: f64 = 135.0;
const MARGIN: f64 = 4.0;
const TEXT: f64 = 8.0;
const SMALL: f64 = 7.0;
const LEADING: f64 = 1.25;
const BLACK: Colour = "#000000";
const WHITE: Colour = "#ffffff";
const GRID: Colour = "#dddddd";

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
const COLOURS: [Colour; 4] = ["#005a8d", "#b34d00", "#007455", "#8f3f6d"];
/// For figures from elsewhere.
const STARS: [Marker; 4] =
    [star(4, 0.125, 0.3), star(4, 0.0, 0.3), star(5, 0.0, 0.42), star(3, 0.5, 0.25)];

/// How a curve, or a set of marks, looks.
#[derive(Clone, Copy)]
struct Style {
    marker: Marker,
    colour: Colour,
    is_hollow: bool,
    dashes: Option<&'static [f64]>,
}

impl Style {
    fn of_curve(number: usize, is_joined: bool) -> Self {
        let (shape, round) = (number % 4, number / 4);
        let dashes = is_joined.then_some(DASHES[(shape + round) % 4]);
        Self { marker: SHAPES[shape], colour: COLOURS[shape], is_hollow: round % 2 == 1, dashes }
    }

    fn of_marks(number: usize) -> Self {
        Self { marker: STARS[number % 4], colour: BLACK, is_hollow: number % 2 == 1, dashes: None }
    }

    fn line(self, spots: Vec<Spot>) -> Option<Line> {
        Some(Line { dashes: self.dashes?, ..Line::solid(spots, self.colour, 0.9) })
    }

    fn marker(self, [x, y]: Spot) -> Line {
        let Marker { corners, turn, radius, waist } = self.marker;
        let corner = |number: u8| {
            let (sin, cos) = (TAU * (turn + f64::from(number) / f64::from(corners))).sin_cos();
            let radius = if number % 2 == 1 { radius * waist } else { radius };
            [x + radius * sin, y - radius * cos]
        };
        let fill = Some(if self.is_hollow { WHITE } else { self.colour });
        Line { fill, ..Line::solid(Vec::from_iter((0..corners).map(corner)), self.colour, 0.5) }
    }
}

struct Sheet {
    drawing: Drawing,
    /// How far down it is filled.
    depth: f64,
}

impl Sheet {
    fn write(&mut self, text: &str, at: Spot, anchor: Anchor, size: f64) {
        self.drawing.words.push(Words { text: text.into(), at, anchor, size, is_turned: false });
    }

    /// Writes below all that there is, in as many lines as it takes.
    fn paragraph(&mut self, text: &str, [left, right]: [f64; 2], anchor: Anchor, size: f64) {
        let x = if matches!(anchor, Anchor::Middle) { (left + right) / 2.0 } else { left };
        for line in font::wrap(text, size, right - left) {
            self.depth += size * LEADING;
            self.write(&line, [x, self.depth], anchor, size);
        }
    }

    fn legend(&mut self, entries: &[(&str, Style)]) {
        const SAMPLE: f64 = 24.0;
        let column = (WIDTH - 2.0 * MARGIN) / 2.0;
        let fits = |(label, _): &(&str, _)| SAMPLE + font::width(label, SMALL) < column - MARGIN;
        let columns = if entries.iter().all(fits) { 2 } else { 1 };
        let (top, mut bottom) = (self.depth, self.depth);
        for (number, entries) in entries.chunks(entries.len().div_ceil(columns).max(1)).enumerate()
        {
            let left = MARGIN + column * number as f64;
            self.depth = top;
            for (label, style) in entries {
                let y = self.depth + SMALL * 0.9;
                self.drawing.lines.extend(style.line(vec![[left, y], [left + 20.0, y]]));
                self.drawing.lines.push(style.marker([left + 10.0, y]));
                self.paragraph(label, [left + SAMPLE, WIDTH - MARGIN], Anchor::Start, SMALL);
                self.depth += 1.0;
            }
            bottom = bottom.max(self.depth);
        }
        self.depth = bottom;
    }

    /// Writes names that would not fit side by side upright under their ticks.
    fn names(&mut self, names: &[String], places: &[f64]) {
        const LONGEST: f64 = 80.0;
        let (top, mut free) = (self.depth, f64::MIN);
        for (name, x) in names.iter().zip(places.iter().copied()) {
            self.drawing.lines.push(Line::solid([[x, top], [x, top + 2.5]], BLACK, 0.5));
            if x >= free {
                let lines = font::wrap(name, SMALL, LONGEST);
                let text = lines[0].clone() + if lines.len() > 1 { "…" } else { "" };
                self.depth = self.depth.max(top + 4.0 + font::width(&text, SMALL));
                let at = [x + SMALL * 0.3, top + 4.0];
                self.drawing.words.push(Words {
                    text,
                    at,
                    anchor: Anchor::End,
                    size: SMALL,
                    is_turned: true,
                });
                free = x + SMALL;
            }
        }
    }

    /// Writes the values under their ticks, and leaves out those for which there is no room.
    fn values(&mut self, values: &[String], places: &[f64], room: f64) {
        let mut order = Vec::from_iter(values.iter().zip(places.iter().copied()));
        order.sort_by(|a, b| a.1.total_cmp(&b.1));
        let (top, mut bottom, mut free) = (self.depth, self.depth, f64::MIN);
        for (value, x) in order {
            self.drawing.lines.push(Line::solid([[x, top], [x, top + 2.5]], BLACK, 0.5));
            let half = font::width(value, SMALL).min(room) / 2.0 + 0.01;
            if x - half >= free {
                self.depth = top + 1.5;
                self.paragraph(value, [x - half, x + half], Anchor::Middle, SMALL);
                (bottom, free) = (bottom.max(self.depth), x + half + 1.5);
            }
        }
        self.depth = bottom;
    }
}

pub(super) fn draw(figure: &Figure) -> Drawing {
    let title = emud_world::printable(&figure.title);
    let drawing = Drawing { title, size: [WIDTH, 0.0], lines: Vec::new(), words: Vec::new() };
    let mut sheet = Sheet { drawing, depth: 0.0 };
    sheet.paragraph(&figure.title, [MARGIN, WIDTH - MARGIN], Anchor::Middle, TEXT + 0.5);
    let (top, bottom) = (sheet.depth + 8.0, sheet.depth + 8.0 + PLOT_HEIGHT);
    let (up, left) = side(&mut sheet, figure, [top, bottom]);

    let (spacing, right) = (Spacing::of(&figure.values), WIDTH - MARGIN);
    let inset = if spacing.is_measured { 14.0 } else { 0.0 };
    let along = |share: &f64| left + inset + share * (right - left - 2.0 * inset);
    let places = Vec::from_iter(spacing.shares.iter().map(along));
    let room = (right - left) / if spacing.is_measured { 6.0 } else { places.len() as f64 };
    sheet.depth = bottom;
    let is_too_wide = |word: &str| font::width(word, SMALL) > room - 2.0;
    if !spacing.is_measured
        && figure.values.iter().flat_map(|value| value.split(' ')).any(is_too_wide)
    {
        sheet.names(&figure.values, &places);
    } else {
        sheet.values(&figure.values, &places, room - 2.0);
    }
    let scale = if spacing.is_logarithmic { " (logarithmic)" } else { "" };
    sheet.depth += 1.0;
    sheet.paragraph(&format!("{}{scale}", figure.x_label), [left, right], Anchor::Middle, TEXT);

    let height = |value: f64| bottom - up.share(value) * PLOT_HEIGHT;
    let (lines, mut legend) = (&mut sheet.drawing.lines, Vec::new());
    for (number, curve) in figure.curves.iter().enumerate() {
        let style = Style::of_curve(number, spacing.is_measured);
        // Curves stand a little apart, so that no bar hides another.
        let aside = (number as f64 - (figure.curves.len() - 1) as f64 / 2.0)
            * if spacing.is_measured { 1.0 } else { (room / 10.0).min(7.0) };
        let mut spots = Vec::new();
        for (value, estimate) in &curve.points {
            let x = places[*value] + aside;
            if let Some([low, high]) = estimate.interval().map(|ends| ends.map(height)) {
                let caps = [low, high].map(|y| [[x - 2.0, y], [x + 2.0, y]]);
                let parts = caps.into_iter().chain([[[x, low], [x, high]]]);
                lines.extend(parts.map(|part| Line::solid(part, style.colour, 0.5)));
            }
            spots.push([x, height(estimate.mean)]);
        }
        spots.sort_by(|a, b| a[0].total_cmp(&b[0]));
        lines.extend(style.line(spots.clone()));
        lines.extend(spots.into_iter().map(|spot| style.marker(spot)));
        legend.push((&*curve.label, style));
    }
    for (number, marks) in figure.marks.iter().enumerate() {
        let style = Style::of_marks(number);
        lines.extend(marks.figures.iter().map(|(x, y)| style.marker([places[*x], height(*y)])));
        legend.push((&marks.label, style));
    }

    sheet.depth += 5.0;
    sheet.legend(&legend);
    sheet.depth += 2.0;
    sheet.paragraph(&figure.method(), [MARGIN, right], Anchor::Start, SMALL);
    Drawing { size: [WIDTH, (sheet.depth + MARGIN).ceil()], ..sheet.drawing }
}

/// Draws the upright axis and its grid, and returns it with how far right it stands.
fn side(sheet: &mut Sheet, figure: &Figure, [top, bottom]: [f64; 2]) -> (Axis, f64) {
    let estimates = figure.curves.iter().flat_map(|curve| &curve.points).map(|(_, own)| own);
    let measured = estimates.flat_map(|own| own.interval().unwrap_or([own.mean; 2]));
    let marked = figure.marks.iter().flat_map(|marks| &marks.figures).map(|(_, figure)| *figure);
    let [least, most] = measured.chain(marked).fold([0.0_f64; 2], |[a, b], n| [a.min(n), b.max(n)]);
    let axis = Axis::around(&figure.y_label, least, most, figure.unit);

    let mut x = MARGIN - 3.0;
    for text in font::wrap(&axis.title, TEXT, PLOT_HEIGHT + 10.0).into_iter().take(4) {
        x += TEXT * LEADING;
        let at = [x, (top + bottom) / 2.0];
        sheet.drawing.words.push(Words {
            text,
            at,
            anchor: Anchor::Middle,
            size: TEXT,
            is_turned: true,
        });
    }
    let widest = axis.ticks.iter().map(|(_, label)| font::width(label, SMALL)).fold(0.0, f64::max);
    let (left, right) = (x + widest + 9.0, WIDTH - MARGIN);
    for (value, label) in &axis.ticks {
        let y = bottom - axis.share(*value) * PLOT_HEIGHT;
        sheet.drawing.lines.push(Line::solid([[left, y], [right, y]], GRID, 0.4));
        sheet.write(label, [left - 3.0, y + SMALL * 0.35], Anchor::End, SMALL);
    }
    sheet.drawing.lines.push(Line::solid(
        [[left, top], [left, bottom], [right, bottom]],
        BLACK,
        0.5,
    ));
    (axis, left)
}
