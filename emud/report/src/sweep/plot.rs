//! A sweep's means with their confidence intervals, as a chart for one column of a paper.

use super::curves::Figure;
use super::spacing::Spacing;
use crate::chart::{Area, Axis, Canvas, Drawing, Path, Style, Tick};

/// 3.5 inches.
const WIDTH: f64 = 252.0;
const HEIGHT: f64 = 135.0;

/// Where the varied key's values are on the canvas.
struct Columns {
    places: Vec<f64>,
    /// How wide a value's label may be.
    room: f64,
    is_measured: bool,
}

pub(super) fn draw(figure: &Figure) -> Drawing {
    let mut canvas = Canvas::new(&figure.title, WIDTH);
    canvas.heading();
    let axis = y_axis(figure);
    let area = canvas.axes(&axis, HEIGHT, 0.0);
    let columns = x_axis(&mut canvas, figure, area);
    let y = |value| area.y(&axis, value);

    // Curves stand a little apart, so that no error bar hides another.
    let step = if columns.is_measured { 1.0 } else { (columns.room / 10.0).min(7.0) };
    let mut legend = Vec::new();
    for (number, curve) in figure.curves.iter().enumerate() {
        let style = Style::for_print(number, columns.is_measured);
        let offset = (number as f64 - (figure.curves.len() - 1) as f64 / 2.0) * step;
        let mut points = Vec::new();
        for (value, estimate) in &curve.points {
            let x = columns.places[*value] + offset;
            if let Some(interval) = estimate.interval() {
                error_bar(&mut canvas, x, interval.map(y), style);
            }
            points.push([x, y(estimate.mean)]);
        }
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        if let Some(line) = style.line(points.clone()) {
            canvas.draw(line);
        }
        for point in points {
            canvas.draw(style.marker(point));
        }
        legend.push((&*curve.label, style));
    }
    for (number, marks) in figure.marks.iter().enumerate() {
        let style = Style::of_marks(number);
        for (value, figure) in &marks.figures {
            canvas.draw(style.marker([columns.places[*value], y(*figure)]));
        }
        legend.push((&marks.label, style));
    }
    canvas.legend(&legend);
    canvas.note(&figure.method());
    canvas.finish()
}

fn y_axis(figure: &Figure) -> Axis {
    let estimates = figure.curves.iter().flat_map(|curve| &curve.points).map(|(_, own)| own);
    let measured = estimates.flat_map(|own| own.interval().unwrap_or([own.mean; 2]));
    let marked = figure.marks.iter().flat_map(|marks| &marks.figures).map(|(_, figure)| *figure);
    let values: Vec<f64> = measured.chain(marked).collect();
    let least = values.iter().copied().fold(0.0, f64::min);
    let most = values.iter().copied().fold(0.0, f64::max);
    Axis::around(&figure.y_label, least, most, figure.unit)
}

fn x_axis(canvas: &mut Canvas, figure: &Figure, area: Area) -> Columns {
    let Spacing { shares, is_measured, is_logarithmic } = Spacing::of(&figure.values);
    let inset = if is_measured { 14.0 } else { 0.0 };
    let place = |share: &f64| area.left + inset + share * (area.width() - 2.0 * inset);
    let places: Vec<f64> = shares.iter().map(place).collect();
    let room = area.width() / if is_measured { 6.0 } else { places.len() as f64 };
    let ticks = figure.values.iter().zip(&places).map(|(label, &x)| Tick { x, label }).collect();
    if is_measured {
        canvas.ticks(ticks, room - 2.0);
    } else {
        canvas.category_ticks(ticks, room - 2.0);
    }
    let scale = if is_logarithmic { " (logarithmic)" } else { "" };
    canvas.x_title(&format!("{}{scale}", figure.x_label), area);
    Columns { places, room, is_measured }
}

fn error_bar(canvas: &mut Canvas, x: f64, [low, high]: [f64; 2], style: Style) {
    for y in [low, high] {
        canvas.draw(Path::solid([[x - 2.0, y], [x + 2.0, y]], style.colour, 0.5));
    }
    canvas.draw(Path::solid([[x, low], [x, high]], style.colour, 0.5));
}
