//! The columns that have no role, and what is lost with them.

use super::heading::Heading;
use super::layout::Layout;
use super::{Role, Survey};
use crate::trace::unit::Unit;
use crate::trace::words::is_among;

/// Beside contacts, these repeat what is known or only describe it.
const DESCRIPTIVE: &str = "id index no row name label type class count gap duration length date \
    day comment note notes description";
/// Beside positions, these would change who hears whom, or where and when a node is.
const OF_NODES: &str = "range radius radiorange txrange txpower power channel frequency bandwidth \
    rate datarate bitrate active online enabled antenna unit units tz timezone offset utcoffset";
const HEIGHTS: [&str; 6] = ["z", "alt", "altitude", "height", "ele", "elevation"];
/// Beside one of those, these make it the height of something else, or no height at all.
const NOT_OF_PLACE: &str = "v vel velocity speed rate acc accel acceleration accuracy error err \
    std sigma dop gyro mag angle quat q orientation max min home target setpoint geoid image \
    box bbox size ground terrain mode type";

fn is_height(words: &[String]) -> bool {
    words.iter().any(|word| HEIGHTS.contains(&&**word))
        && !words.iter().any(|word| is_among(word, NOT_OF_PLACE))
}

/// Notes the columns that say something of links or nodes, and the one that holds heights.
pub(super) fn note(layout: &mut Layout, headings: &[Heading], survey: &Survey<'_>) {
    for heading in headings {
        let name = &*heading.label.name;
        let is_empty = survey.texts(heading.field).all(|[text, _]| text.is_empty());
        if layout.uses(heading.field.cell) || name.is_empty() || is_empty {
            continue;
        }
        let is_lost = match layout.place() {
            Some(_) => is_among(name, OF_NODES),
            None => !is_among(name, DESCRIPTIVE) && Role::Time.doubt(&heading.label).is_none(),
        };
        if is_lost {
            layout.ignored.push(heading.written.clone());
        }
        if layout.height.is_none() && is_height(&heading.label.words) {
            layout.height = match heading.label.unit {
                Unit::Length(metres) => Some((heading.field.cell, metres)),
                // Where angles are whole numbers, heights are millimetres or centimetres.
                _ if layout.unit(Role::Latitude) == &Unit::Angle(1e-7) => {
                    Some((heading.field.cell, 1e-3))
                }
                _ => Some((heading.field.cell, 1.0)),
            };
        }
    }
}
