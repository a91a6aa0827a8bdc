//! What every chart has: a heading, axes, a legend and notes, laid out from the top down.

use super::drawing::{Anchor, Drawing, Path, Point, Text};
use super::style::{BLACK, Style};
use super::{Axis, font};

pub(super) const MARGIN: f64 = 4.0;
const TEXT: f64 = 8.0;
pub(super) const SMALL: f64 = 7.0;
const LEADING: f64 = 1.25;
pub(super) const GRID: &str = "#dddddd";
const TICK_LENGTH: f64 = 2.5;

/// The rectangle that the data is drawn in.
#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub(crate) left: f64,
    pub(crate) right: f64,
    pub(crate) top: f64,
    pub(crate) bottom: f64,
}

impl Area {
    pub(crate) fn width(self) -> f64 {
        self.right - self.left
    }

    pub(super) fn x(self, axis: &Axis, value: f64) -> f64 {
        self.left + axis.share(value) * self.width()
    }

    pub(crate) fn y(self, axis: &Axis, value: f64) -> f64 {
        self.bottom - axis.share(value) * (self.bottom - self.top)
    }
}

/// A labelled place on the x axis.
#[derive(Clone, Copy)]
pub(crate) struct Tick<'a> {
    pub(crate) x: f64,
    pub(crate) label: &'a str,
}

pub(crate) struct Canvas {
    title: String,
    width: f64,
    /// How far down it is filled.
    depth: f64,
    paths: Vec<Path>,
    texts: Vec<Text>,
}

impl Canvas {
    pub(crate) fn new(title: &str, width: f64) -> Self {
        let title = emud_world::printable(title);
        Self { title, width, depth: 0.0, paths: Vec::new(), texts: Vec::new() }
    }

    pub(crate) fn finish(self) -> Drawing {
        let size = [self.width, (self.depth + MARGIN).ceil()];
        Drawing { title: self.title, size, paths: self.paths, texts: self.texts }
    }

    pub(crate) fn draw(&mut self, path: Path) {
        if !path.points.is_empty() {
            self.paths.push(path);
        }
    }

    pub(super) fn label(&mut self, text: &str, at: Point, anchor: Anchor) {
        let content = emud_world::printable(text);
        self.texts.push(Text { content, at, anchor, size: SMALL, is_rotated: false });
    }

    /// Writes the title, for a chart that has no caption round it.
    pub(crate) fn heading(&mut self) {
        let title = self.title.clone();
        self.paragraph(&title, [MARGIN, self.width - MARGIN], Anchor::Middle, TEXT + 0.5);
    }

    pub(crate) fn note(&mut self, text: &str) {
        self.depth += 2.0;
        self.paragraph(text, [MARGIN, self.width - MARGIN], Anchor::Start, SMALL);
    }

    /// Takes room for the data, `indent` from the left margin and from the right one.
    pub(super) fn area(&mut self, height: f64, indent: [f64; 2]) -> Area {
        let top = self.depth + 8.0;
        self.depth = top + height;
        let left = MARGIN + indent[0];
        Area { left, right: self.width - MARGIN - indent[1], top, bottom: self.depth }
    }

    /// Takes room for the data, and draws the y axis with its grid and the line of the x axis.
    pub(crate) fn axes(&mut self, y: &Axis, height: f64, right_indent: f64) -> Area {
        const MOST_TITLE_LINES: usize = 4;
        let mut title = font::wrap(&y.title, TEXT, height + 10.0);
        title.truncate(MOST_TITLE_LINES);
        let widest = y.ticks.iter().map(|(_, label)| font::width(label, SMALL)).fold(0.0, f64::max);
        let left_indent = title.len() as f64 * TEXT * LEADING + widest + 6.0;
        let area = self.area(height, [left_indent, right_indent]);
        let Area { left, right, top, bottom } = area;
        for (content, line) in title.into_iter().zip(1..) {
            let at = [MARGIN - 3.0 + f64::from(line) * TEXT * LEADING, (top + bottom) / 2.0];
            self.texts.push(Text {
                content,
                at,
                anchor: Anchor::Middle,
                size: TEXT,
                is_rotated: true,
            });
        }
        for (value, label) in &y.ticks {
            let level = area.y(y, *value);
            self.draw(Path::solid([[left, level], [right, level]], GRID, 0.4));
            self.label(label, [left - 3.0, level + SMALL * 0.35], Anchor::End);
        }
        self.draw(Path::solid([[left, top], [left, bottom], [right, bottom]], BLACK, 0.5));
        area
    }

    /// Writes an axis's ticks and title under the data.
    pub(super) fn x_axis(&mut self, axis: &Axis, area: Area) {
        let ticks = axis.ticks.iter().map(|(value, label)| Tick { x: area.x(axis, *value), label });
        self.ticks(ticks.collect(), area.width());
        self.x_title(&axis.title, area);
    }

    pub(crate) fn x_title(&mut self, title: &str, area: Area) {
        self.depth += 1.0;
        self.paragraph(title, [area.left, area.right], Anchor::Middle, TEXT);
    }

    /// Writes labels under their ticks, each within `room`, and leaves out those that would collide.
    pub(crate) fn ticks(&mut self, mut ticks: Vec<Tick<'_>>, room: f64) {
        ticks.sort_by(|a, b| a.x.total_cmp(&b.x));
        let top = self.depth;
        let mut bottom = top;
        let mut free_from = f64::MIN;
        for Tick { x, label } in ticks {
            self.draw(Path::solid([[x, top], [x, top + TICK_LENGTH]], BLACK, 0.5));
            let half = font::width(label, SMALL).min(room) / 2.0 + 0.01;
            if x - half >= free_from {
                self.depth = top + 1.5;
                self.paragraph(label, [x - half, x + half], Anchor::Middle, SMALL);
                bottom = bottom.max(self.depth);
                free_from = x + half + 1.5;
            }
        }
        self.depth = bottom;
    }

    /// The same for the names of categories, which are rotated if a word is wider than `room`.
    pub(crate) fn category_ticks(&mut self, ticks: Vec<Tick<'_>>, room: f64) {
        const LONGEST: f64 = 80.0;
        let mut words = ticks.iter().flat_map(|tick| tick.label.split(' '));
        if words.all(|word| font::width(word, SMALL) <= room) {
            return self.ticks(ticks, room);
        }
        let top = self.depth;
        let mut free_from = f64::MIN;
        for Tick { x, label } in ticks {
            self.draw(Path::solid([[x, top], [x, top + TICK_LENGTH]], BLACK, 0.5));
            if x >= free_from {
                let lines = font::wrap(label, SMALL, LONGEST);
                let content = lines[0].clone() + if lines.len() > 1 { "…" } else { "" };
                self.depth = self.depth.max(top + 4.0 + font::width(&content, SMALL));
                let at = [x + SMALL * 0.3, top + 4.0];
                self.texts.push(Text {
                    content,
                    at,
                    anchor: Anchor::End,
                    size: SMALL,
                    is_rotated: true,
                });
                free_from = x + SMALL;
            }
        }
    }

    /// In as many columns as the longest name allows.
    pub(crate) fn legend(&mut self, entries: &[(&str, Style)]) {
        const SAMPLE: f64 = 24.0;
        const NARROWEST_COLUMN: f64 = 100.0;
        if entries.is_empty() {
            return;
        }
        let room = self.width - 2.0 * MARGIN;
        let needed = entries.iter().map(|(name, _)| SAMPLE + font::width(name, SMALL) + MARGIN);
        let columns = (room / needed.fold(NARROWEST_COLUMN, f64::max)).floor().max(1.0);
        let rows = entries.len().div_ceil(columns as usize);
        let top = self.depth + 5.0;
        let mut bottom = top;
        for (column, entries) in entries.chunks(rows).enumerate() {
            let left = MARGIN + room / columns * column as f64;
            self.depth = top;
            for (name, style) in entries {
                let y = self.depth + SMALL * 0.9;
                if let Some(line) = style.line(vec![[left, y], [left + 20.0, y]]) {
                    self.draw(line);
                }
                self.draw(style.marker([left + 10.0, y]));
                self.paragraph(name, [left + SAMPLE, self.width - MARGIN], Anchor::Start, SMALL);
                self.depth += 1.0;
            }
            bottom = bottom.max(self.depth);
        }
        self.depth = bottom;
    }

    /// Writes below all that there is, in as many lines as it takes.
    fn paragraph(&mut self, text: &str, [left, right]: [f64; 2], anchor: Anchor, size: f64) {
        let x = if matches!(anchor, Anchor::Middle) { (left + right) / 2.0 } else { left };
        for content in font::wrap(text, size, right - left) {
            self.depth += size * LEADING;
            self.texts.push(Text { content, at: [x, self.depth], anchor, size, is_rotated: false });
        }
    }
}
