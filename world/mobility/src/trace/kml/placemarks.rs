//! Which placemarks are one node.

use std::collections::BTreeSet;

use emud_world::{Fault, Time};
use indexmap::IndexMap;

use crate::Position;
use crate::trace::draft::Draft;
use crate::trace::heights;
use crate::trace::tracks::{self, Track};

/// Nanoseconds since 1970, and longitude and latitude.
pub(super) type Fix = (i64, Position);

/// A time stamp begins and ends at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) begin: Option<i64>,
    pub(super) end: Option<i64>,
}

pub(super) struct Placemark {
    pub(super) name: String,
    /// The number and the name of the folder or document that it is in.
    pub(super) folder: (usize, String),
    pub(super) span: Span,
    /// Its point, or its line.
    pub(super) shape: Vec<Position>,
    pub(super) track: Vec<Fix>,
}

impl Placemark {
    /// A point stands during its span, and a line is gone along at an even speed.
    fn fixes(&self) -> Vec<Fix> {
        let Span { begin, end } = self.span;
        match (&self.shape[..], begin, end) {
            (&[point], ..) => {
                [begin, end].into_iter().flatten().map(|time| (time, point)).collect()
            }
            ([first, ..], Some(begin), Some(end)) if begin < end => {
                let narrowing = first.point.y.to_radians().cos();
                let length = |leg: &[Position]| {
                    let [from, to] = [leg[0].point, leg[1].point];
                    ((to.x - from.x) * narrowing).hypot(to.y - from.y)
                };
                let total = self.shape.windows(2).map(length).sum::<f64>().max(f64::MIN_POSITIVE);
                let mut fixes = vec![(begin, *first)];
                let mut gone = 0.0;
                for leg in self.shape.windows(2) {
                    gone += length(leg);
                    let after = (end.abs_diff(begin) as f64 * gone / total) as u64;
                    fixes.push((begin.saturating_add_unsigned(after).min(end), leg[1]));
                }
                fixes
            }
            _ => Vec::new(),
        }
    }
}

/// Tracks are the nodes. Failing those, placemarks with times make them, or else points stand.
pub(super) fn add(
    mut placemarks: Vec<Placemark>,
    file: &str,
    draft: &mut Draft<'_>,
) -> Result<(), Fault> {
    placemarks.retain(|mark| !mark.shape.is_empty() || !mark.track.is_empty());
    let all = placemarks.len();
    let has_tracks = placemarks.iter().any(|mark| !mark.track.is_empty());
    if !has_tracks {
        for mark in &mut placemarks {
            mark.track = mark.fixes();
        }
        drop_outlines(&mut placemarks);
    }
    let (timed, mut others): (Vec<_>, Vec<_>) =
        placemarks.into_iter().partition(|mark| !mark.track.is_empty());
    let mut tracks = Vec::new();
    if timed.is_empty() {
        if (all == 0 || others.iter().any(|mark| mark.shape.len() > 1)) && !draft.is_folder {
            return Err(Fault::new("this KML has no track, and no placemark with a time")
                .help("export it with times; or write its places as `waypoints`, with a `speed`"));
        }
        for mark in others.extract_if(.., |mark| mark.shape.len() == 1) {
            tracks.push(Track::new(&mark.name, vec![heights::fix(Time::ZERO, mark.shape[0])]));
        }
    }
    draft.remarks.omit_many("left out placemarks that are part of no track", others.len());
    let courses = match has_tracks {
        true => timed.into_iter().map(|mark| (mark.name, mark.track)).collect(),
        false => gather(timed)?,
    };
    for (name, fixes) in courses {
        let waypoint = |(nanos, place)| Ok(heights::fix(draft.clock.counted(nanos, true)?, place));
        tracks.push(Track::new(
            &name,
            fixes.into_iter().map(waypoint).collect::<Result<_, Fault>>()?,
        ));
    }
    tracks::add(tracks::join_namesakes(tracks), file, draft)?;
    draft.set_degrees()
}

/// Programs draw a line through the points that they stamp, and give it their span.
fn drop_outlines(placemarks: &mut [Placemark]) {
    let is_stamp = |mark: &&Placemark| mark.shape.len() == 1 && mark.span.begin == mark.span.end;
    let stamps =
        BTreeSet::from_iter(placemarks.iter().filter(is_stamp).filter_map(|mark| mark.span.begin));
    for mark in placemarks.iter_mut().filter(|mark| mark.shape.len() > 1) {
        if [mark.span.begin, mark.span.end]
            .iter()
            .all(|time| time.is_some_and(|time| stamps.contains(&time)))
        {
            mark.track.clear();
        }
    }
}

/// The placemarks of a folder are one node, unless their names come up again or their times clash.
fn gather(placemarks: Vec<Placemark>) -> Result<Vec<(String, Vec<Fix>)>, Fault> {
    let mut folders = IndexMap::<usize, Vec<Placemark>>::new();
    for mark in placemarks {
        folders.entry(mark.folder.0).or_default().push(mark);
    }
    let mut courses = IndexMap::<(Option<usize>, String), Vec<Fix>>::new();
    for (folder, mut marks) in folders {
        marks.sort_by_key(|mark| mark.track[0].0);
        let clashes = marks.windows(2).filter(|two| {
            let [begins, next] = [&two[0], &two[1]].map(|mark| mark.track[0]);
            let ends = two[0].track.last().unwrap_or(&begins);
            next.0 < ends.0 || (next.0 == begins.0 && next.1.point != begins.1.point)
        });
        let is_crowded = clashes.count() * 4 >= marks.len();
        let names = BTreeSet::from_iter(marks.iter().map(|mark| &*mark.name));
        if is_crowded && (names.contains("") || names.len() == 1) {
            return Err(Fault::new(
                "placemarks are in several places at once, but have no names to tell them apart",
            )
            .help("name each after its node, or give each node a folder"));
        }
        let are_points = marks.iter().all(|mark| mark.shape.len() == 1);
        let repeat = are_points && names.len() * 2 <= marks.len() && !names.contains("");
        let is_by_name = is_crowded || (repeat && names.len() > 1);
        let only_name = names.first().filter(|_| names.len() == 1).map(|name| name.to_string());
        for mark in marks {
            let key = match only_name.clone().filter(|name| !name.is_empty() && name != "Path") {
                _ if is_by_name && !mark.name.is_empty() => (None, mark.name),
                name => (Some(folder), name.unwrap_or(mark.folder.1)),
            };
            courses.entry(key).or_default().extend(mark.track);
        }
    }
    Ok(courses.into_iter().map(|((_, name), fixes)| (name, fixes)).collect())
}
