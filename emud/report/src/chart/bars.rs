//! Horizontal bars, each with its value beside it.

use emud_core::{Series, Unit};
use maud::Markup;

use super::canvas::{GRID, SMALL};
use super::drawing::Anchor;
use super::style::BLACK;
use super::{Axis, Canvas, PAGE_WIDTH, Path, Style, colour, font};
use crate::format_value;

const BAR: f64 = 10.0;
const GAP: f64 = 7.0;
/// Room for the longest bar's value.
const RIGHT_INDENT: f64 = 40.0;
const LONGEST_LABEL: usize = 26;
/// From the middle of a line of text down to its baseline.
const BASELINE: f64 = SMALL * 0.35;

/// For each category, a bar for each series. A lone series names the axis and needs no legend.
pub(crate) fn bars(title: &str, categories: &[String], series: &[Series], unit: Unit) -> Markup {
    let most = series.iter().flat_map(|series| &series.values).copied().fold(0.0, f64::max);
    let measure = if let [only] = series { &only.name } else { title };
    let axis = Axis::linear(measure, most, unit, "");
    let labels: Vec<_> = categories.iter().map(|name| shorten(name)).collect();
    let widest = labels.iter().map(|label| font::width(label, SMALL)).fold(0.0, f64::max);
    let row_height = BAR * series.len() as f64 + GAP;

    let mut canvas = Canvas::new(title, PAGE_WIDTH);
    let area = canvas.area(row_height * labels.len() as f64, [widest + 8.0, RIGHT_INDENT]);
    for (value, _) in &axis.ticks {
        let x = area.x(&axis, *value);
        let colour = if *value == 0.0 { BLACK } else { GRID };
        canvas.draw(Path::solid([[x, area.top], [x, area.bottom]], colour, 0.4));
    }
    for (row, label) in labels.iter().enumerate() {
        let row_top = area.top + row_height * row as f64;
        canvas.label(label, [area.left - 4.0, row_top + row_height / 2.0 + BASELINE], Anchor::End);
        for (index, series) in series.iter().enumerate() {
            let Some(&value) = series.values.get(row) else { continue };
            let top = row_top + GAP / 2.0 + BAR * index as f64 + 0.5;
            let bottom = top + BAR - 1.0;
            let end = area.x(&axis, value);
            let corners = [[area.left, top], [end, top], [end, bottom], [area.left, bottom]];
            canvas.draw(Path::filled(corners, colour(index)));
            let beside = [end + 3.0, (top + bottom) / 2.0 + BASELINE];
            canvas.label(&format_value(value, unit), beside, Anchor::Start);
        }
    }
    canvas.x_axis(&axis, area);
    if series.len() > 1 {
        let names = series.iter().map(|series| series.name.as_str());
        let legend: Vec<_> = names.zip((0..).map(Style::of_area)).collect();
        canvas.legend(&legend);
    }
    canvas.finish().to_svg()
}

/// Takes the middle out of a long label, since names tend to differ at their end.
fn shorten(label: &str) -> String {
    let mut characters: Vec<char> = label.chars().collect();
    if characters.len() > LONGEST_LABEL {
        characters.splice(LONGEST_LABEL / 2 - 1..characters.len() - LONGEST_LABEL / 2, ['…']);
    }
    characters.into_iter().collect()
}
