//! A drawing as SVG.

use maud::{Markup, html};

use super::drawing::{Anchor, Drawing, Path, Text};
use super::font;

impl Drawing {
    /// It needs no style sheet, so it can stand in a page or alone as a file.
    pub(crate) fn to_svg(&self) -> Markup {
        let [width, height] = self.size;
        html! {
            svg xmlns="http://www.w3.org/2000/svg" width={ (width) "pt" } height={ (height) "pt" }
                viewBox={ "0 0 " (width) " " (height) } role="img" stroke-linejoin="round"
                font-family={ "'" (font::FAMILY) "', Helvetica, Arial, sans-serif" } {
                title { (self.title) }
                rect width=(width) height=(height) fill="white" {}
                @for own in &self.paths { (path(own)) }
                @for own in &self.texts { (text(own)) }
            }
        }
    }
}

fn path(Path { points, colour, width, dashes, fill, tooltip, class }: &Path) -> Markup {
    let dashes = (!dashes.is_empty()).then(|| list(dashes));
    html! {
        path class=[class] d={ "M" (list(points.as_flattened())) @if fill.is_some() { "Z" } }
            stroke=(colour) stroke-width=(width) fill=(fill.unwrap_or("none"))
            stroke-dasharray=[dashes] {
            @if let Some(tooltip) = tooltip { title { (tooltip) } }
        }
    }
}

fn text(Text { content, at, anchor, size, is_rotated }: &Text) -> Markup {
    let anchor = match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    };
    html! {
        text transform={ "translate(" (list(at)) ")" @if *is_rotated { " rotate(-90)" } }
            font-size=(size) text-anchor=(anchor) { (content) }
    }
}

fn list(numbers: &[f64]) -> String {
    let numbers: Vec<_> = numbers.iter().map(|number| format!("{number:.2}")).collect();
    numbers.join(" ")
}
