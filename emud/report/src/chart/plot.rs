//! Curves over two axes.

use maud::{Markup, html};

use super::{Axis, FAINT_INK, GRID, WIDTH, colour, frame, pixels};

const LEFT: f64 = 66.0;
const RIGHT: f64 = WIDTH - 28.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = 220.0;
/// A line with no more points than this shows each of them.
const FEW_POINTS: usize = 16;

/// One series of a plot.
pub(crate) struct Curve {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
}

/// An upright line that marks a place.
pub(crate) struct Rule {
    pub(crate) x: f64,
    pub(crate) colour: &'static str,
    pub(crate) words: String,
}

pub(crate) struct Plot<'a> {
    pub(crate) title: &'a str,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) curves: Vec<Curve>,
}

impl Plot<'_> {
    /// Each curve as a line.
    pub(crate) fn lines(&self) -> Markup {
        self.ruled(&[])
    }

    /// The same, over some rules.
    pub(crate) fn ruled(&self, rules: &[Rule]) -> Markup {
        self.draw(html! {
            @for Rule { x, colour, words } in rules {
                line.rule x1=(self.across(*x)) x2=(self.across(*x)) y1=(TOP) y2=(BOTTOM)
                    stroke=(colour) stroke-width="2" stroke-dasharray="5 3" { title { (words) } }
            }
            @for (series, curve) in self.curves.iter().enumerate() {
                polyline points=(self.path(&curve.points)) fill="none" stroke=(colour(series))
                    stroke-width="2" stroke-linejoin="round" { title { (curve.name) } }
                @if curve.points.len() <= FEW_POINTS {
                    @for (x, y) in &curve.points {
                        circle cx=(self.across(*x)) cy=(self.down(*y)) r="3" fill=(colour(series)) {}
                    }
                }
            }
        })
    }

    /// Each curve as a band on top of the one before. They must share their x values.
    pub(crate) fn stacked(&self) -> Markup {
        let first = self.curves.first().map_or(&[][..], |curve| &curve.points);
        let mut floor: Vec<_> = first.iter().map(|(x, _)| (*x, 0.0)).collect();
        let mut band = |curve: &Curve| {
            let mut outline: Vec<_> = floor.iter().rev().copied().collect();
            floor.iter_mut().zip(&curve.points).for_each(|(level, (_, y))| level.1 += y);
            outline.extend(&floor);
            self.path(&outline)
        };
        self.draw(html! {
            @for (series, curve) in self.curves.iter().enumerate() {
                polygon points=(band(curve)) fill=(colour(series)) fill-opacity="0.9" {
                    title { (curve.name) }
                }
            }
        })
    }

    fn draw(&self, marks: Markup) -> Markup {
        let names: Vec<_> = self.curves.iter().map(|curve| curve.name.as_str()).collect();
        let drawing = html! {
            @for (value, label) in &self.y.ticks {
                @let y = self.down(*value);
                line x1=(LEFT) x2=(RIGHT) y1=(y) y2=(y) stroke=(GRID) {}
                text x=(LEFT - 7.0) y=(y) dy="4" text-anchor="end" { (label) }
            }
            @for (value, label) in &self.x.ticks {
                @let x = self.across(*value);
                line x1=(x) x2=(x) y1=(BOTTOM) y2=(BOTTOM + 4.0) stroke=(FAINT_INK) {}
                text x=(x) y=(BOTTOM + 18.0) text-anchor="middle" { (label) }
            }
            (marks)
            line x1=(LEFT) x2=(RIGHT) y1=(BOTTOM) y2=(BOTTOM) stroke=(FAINT_INK) {}
            text x=((LEFT + RIGHT) / 2.0) y=(BOTTOM + 36.0) text-anchor="middle" { (self.x.title) }
            text transform="rotate(-90)" x=(-(TOP + BOTTOM) / 2.0) y="11" text-anchor="middle" {
                (self.y.title)
            }
        };
        frame(self.title, BOTTOM + 42.0, &names, drawing)
    }

    fn across(&self, x: f64) -> String {
        pixels(LEFT + (RIGHT - LEFT) * self.x.share(x))
    }

    fn down(&self, y: f64) -> String {
        pixels(BOTTOM - (BOTTOM - TOP) * self.y.share(y))
    }

    fn path(&self, points: &[(f64, f64)]) -> String {
        let pair = |(x, y): &(f64, f64)| format!("{},{}", self.across(*x), self.down(*y));
        points.iter().map(pair).collect::<Vec<_>>().join(" ")
    }
}
