//! Curves over two axes.

use maud::Markup;

use super::drawing::{Colour, Point};
use super::{Area, Axis, Canvas, PAGE_WIDTH, Path, Style, colour};

const HEIGHT: f64 = 124.0;
/// Room for half of the last tick's label.
const RIGHT_INDENT: f64 = 14.0;
/// A line with no more points than this shows each of them.
const FEW_POINTS: usize = 16;

/// One series of a plot.
pub(crate) struct Curve {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
}

/// A vertical line that marks a place.
pub(crate) struct Rule {
    pub(crate) x: f64,
    pub(crate) colour: Colour,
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
        let (mut canvas, area) = self.frame(Style::of_line);
        for rule in rules {
            let x = area.x(&self.x, rule.x);
            let line = Path::solid([[x, area.top], [x, area.bottom]], rule.colour, 1.2);
            let line = Path { dashes: &[3.0, 2.0], class: Some("rule"), ..line };
            canvas.draw(line.with_tooltip(&rule.words));
        }
        for (series, curve) in self.curves.iter().enumerate() {
            let points = self.place(&curve.points, area);
            canvas.draw(Path::solid(&*points, colour(series), 1.2).with_tooltip(&curve.name));
            if points.len() <= FEW_POINTS {
                for point in points {
                    canvas.draw(Style::of_line(series).marker(point));
                }
            }
        }
        canvas.finish().to_svg()
    }

    /// Each curve as a band on top of the one before. They must share their x values.
    pub(crate) fn stacked(&self) -> Markup {
        let (mut canvas, area) = self.frame(Style::of_area);
        let first = self.curves.first().map_or(&[][..], |curve| &curve.points);
        let mut floor: Vec<_> = first.iter().map(|(x, _)| (*x, 0.0)).collect();
        for (series, curve) in self.curves.iter().enumerate() {
            let mut outline: Vec<_> = floor.iter().rev().copied().collect();
            for ((_, level), (_, y)) in floor.iter_mut().zip(&curve.points) {
                *level += y;
            }
            outline.extend(&floor);
            let band = Path::filled(self.place(&outline, area), colour(series));
            canvas.draw(band.with_tooltip(&curve.name));
        }
        canvas.finish().to_svg()
    }

    /// All but the curves.
    fn frame(&self, style: fn(usize) -> Style) -> (Canvas, Area) {
        let mut canvas = Canvas::new(self.title, PAGE_WIDTH);
        let area = canvas.axes(&self.y, HEIGHT, RIGHT_INDENT);
        canvas.x_axis(&self.x, area);
        let names = self.curves.iter().map(|curve| curve.name.as_str());
        let legend: Vec<_> = names.zip((0..).map(style)).collect();
        canvas.legend(&legend);
        (canvas, area)
    }

    fn place(&self, points: &[(f64, f64)], area: Area) -> Vec<Point> {
        points.iter().map(|(x, y)| [area.x(&self.x, *x), area.y(&self.y, *y)]).collect()
    }
}
