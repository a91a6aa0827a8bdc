//! GPX. Each track that has times is a node.

use emud_world::{Fault, Point, Text};

use super::draft::Draft;
use super::heights;
use super::tracks::{self, Track};
use crate::xml::{Step, walk};
use crate::{Degrees, Position};

/// The element that is open at each depth, as far as it matters.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Track,
    Name,
    Segment,
    Fix(Point),
    Time,
    Height,
    Other,
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = text.name();
    let mut numbers = draft.begin(text.name(), 1);
    let mut tracks = Vec::<Track>::new();
    let mut path = Vec::new();
    let mut words = String::new();
    let mut time = None;
    let mut height = None;
    walk(text, "gpx", |depth, step| {
        match step {
            Step::Open(tag) => path.push(match path.last() {
                _ if depth == 1 && tag.is("trk") => {
                    tracks.push(Track::default());
                    Within::Track
                }
                Some(Within::Track) if tag.is("name") => Within::Name,
                Some(Within::Track) if tag.is("trkseg") => Within::Segment,
                Some(Within::Track | Within::Segment) if tag.is("trkpt") => {
                    let [north, east] = tag.needs(["lat", "lon"])?;
                    let place = Degrees::checked(
                        numbers.read("latitude", &north)?,
                        numbers.read("longitude", &east)?,
                    )?;
                    Within::Fix(Point::new(place.longitude, place.latitude))
                }
                _ if depth == 1 && (tag.is("wpt") || tag.is("rte")) => {
                    draft.remarks.omit("left out waypoints and routes, which are no tracks");
                    Within::Other
                }
                Some(Within::Fix(_)) if tag.is("time") => Within::Time,
                Some(Within::Fix(_)) if tag.is("ele") => Within::Height,
                _ => Within::Other,
            }),
            Step::Words(more)
                if matches!(path.last(), Some(Within::Name | Within::Time | Within::Height))
                    && words.len() < 1000 =>
            {
                words += more
            }
            Step::Close => {
                let words = std::mem::take(&mut words);
                match (path.pop(), tracks.last_mut()) {
                    (Some(Within::Name), Some(track)) => {
                        *track = Track::new(&words, std::mem::take(&mut track.waypoints))
                    }
                    (Some(Within::Height), _) => height = numbers.read("height", words.trim()).ok(),
                    (Some(Within::Time), _) if !words.trim().is_empty() => {
                        time = Some(draft.clock.read(&mut numbers, words.trim())?)
                    }
                    (Some(Within::Fix(point)), Some(track)) => {
                        let place = Position { point, height: height.take() };
                        match time.take() {
                            Some(time) => {
                                draft.count()?;
                                track.waypoints.push(heights::fix(time, place));
                            }
                            None => draft.remarks.omit("left out track points without a time"),
                        }
                    }
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    })?;
    tracks::add(tracks, file, draft)?;
    draft.set_degrees()
}
