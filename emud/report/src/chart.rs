//! Charts as SVG. Each carries its own legend and styles, so it can stand alone as a file.

mod axis;
mod bars;
mod plot;

use maud::{Markup, html};

pub(crate) use axis::Axis;
pub(crate) use bars::bars;
pub(crate) use plot::{Curve, Plot, Rule};

const WIDTH: f64 = 560.0;
const INK: &str = "#1d2733";
const FAINT_INK: &str = "#5b6776";
const GRID: &str = "#e4e8ed";
/// A generous mean width of a character, for making room for text.
const CHARACTER: f64 = 6.8;
const LEGEND_ROW: f64 = 19.0;

/// Okabe and Ito's colours, which stay apart under colour blindness, with a violet and a grey.
const COLOURS: [&str; 8] =
    ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6f58a8", "#8a94a0"];

/// How many series can be told apart.
pub(crate) const MOST_SERIES: usize = COLOURS.len();

pub(crate) fn colour(series: usize) -> &'static str {
    COLOURS[series % COLOURS.len()]
}

/// A coordinate, to a tenth of a pixel.
fn pixels(coordinate: f64) -> String {
    format!("{coordinate:.1}")
}

/// Wraps a drawing of the given height, and puts a legend of `names` under it.
fn frame(title: &str, height: f64, names: &[&str], drawing: Markup) -> Markup {
    let (mut x, mut y) = (0.0, height + 6.0);
    let mut entries = Vec::new();
    for name in names {
        let width = 30.0 + CHARACTER * name.chars().count() as f64;
        if x > 0.0 && x + width > WIDTH {
            (x, y) = (0.0, y + LEGEND_ROW);
        }
        entries.push((x, y, name));
        x += width;
    }
    let height = if names.is_empty() { height } else { y + LEGEND_ROW };
    html! {
        svg xmlns="http://www.w3.org/2000/svg" viewBox={ "0 0 " (WIDTH) " " (height) } role="img"
            aria-label=(title) font-family="system-ui, sans-serif" font-size="12" fill=(FAINT_INK) {
            (drawing)
            @for (series, (x, y, name)) in entries.into_iter().enumerate() {
                rect x=(pixels(x)) y=(y) width="11" height="11" rx="2" fill=(colour(series)) {}
                text x=(pixels(x + 16.0)) y=(y + 10.0) fill=(INK) { (name) }
            }
        }
    }
}
