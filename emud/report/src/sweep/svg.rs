//! A drawing as SVG.

use maud::{Markup, html};

use super::drawing::{Anchor, Drawing, Line, Words};
use super::font;

pub(super) fn spell(Drawing { title, size: [width, height], lines, words }: &Drawing) -> Markup {
    let list =
        |numbers: &[f64]| Vec::from_iter(numbers.iter().map(|n| format!("{n:.2}"))).join(" ");
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width={ (width) "pt" } height={ (height) "pt" }
            viewBox={ "0 0 " (width) " " (height) } role="img" stroke-linejoin="round"
            font-family={ "'" (font::FAMILY) "', Helvetica, Arial, sans-serif" } {
            title { (title) }
            rect width=(width) height=(height) fill="white" {}
            @for Line { spots, colour, width, dashes, fill } in lines {
                path d={ "M" (list(spots.as_flattened())) @if fill.is_some() { "Z" } }
                    stroke=(colour) stroke-width=(width) fill=(fill.unwrap_or("none"))
                    stroke-dasharray=[(!dashes.is_empty()).then(|| list(dashes))] {}
            }
            @for Words { text, at, anchor, size, is_turned } in words {
                text transform={ "translate(" (list(at)) ")" @if *is_turned { " rotate(-90)" } }
                    font-size=(size) text-anchor=(name(*anchor)) { (text) }
            }
        }
    }
}

fn name(anchor: Anchor) -> &'static str {
    match anchor {
        Anchor::Start => "start",
        Anchor::Middle => "middle",
        Anchor::End => "end",
    }
}
