//! Charts, for the pages and for papers alike.
//!
//! Each kind of chart is laid out on a [`Canvas`], which has the axes, the text and the legend. That
//! gives a [`Drawing`], which is written as SVG or as PDF.

mod axis;
mod bars;
mod canvas;
mod drawing;
mod font;
mod pdf;
mod plot;
mod style;
mod svg;

pub(crate) use axis::Axis;
pub(crate) use bars::bars;
pub(crate) use canvas::{Area, Canvas, Tick};
pub(crate) use drawing::{Drawing, Path};
pub(crate) use plot::{Curve, Plot, Rule};
pub(crate) use style::{MOST_SERIES, Style, colour};

/// The width of a page's chart, in points. The page scales it to its card.
const PAGE_WIDTH: f64 = 330.0;
