//! Makes nodes of a file's tracks, which may or may not have names.

use std::collections::{BTreeMap, BTreeSet};

use emud_world::{Fault, composed};

use super::draft::Draft;
use super::stem;
use crate::Waypoint;

const MAX_NAME: usize = 200;

#[derive(Default)]
pub(super) struct Track {
    name: String,
    pub(super) waypoints: Vec<Waypoint>,
}

impl Track {
    pub(super) fn new(name: &str, waypoints: Vec<Waypoint>) -> Self {
        Self { name: composed(name.trim()).chars().take(MAX_NAME).collect(), waypoints }
    }
}

/// Joins the tracks of one name, where each begins after the one before it has ended.
pub(super) fn join_namesakes(tracks: Vec<Track>) -> Vec<Track> {
    let mut joined = Vec::<Track>::new();
    let mut places = BTreeMap::<String, usize>::new();
    for track in tracks {
        let earlier = places.get(&track.name).map(|place| &mut joined[*place].waypoints);
        let begins = track.waypoints.first().map(|first| first.time);
        match earlier.filter(|earlier| earlier.last().map(|last| last.time) <= begins) {
            Some(earlier) if !track.name.is_empty() => earlier.extend(track.waypoints),
            _ => {
                places.insert(track.name.clone(), joined.len());
                joined.push(track);
            }
        }
    }
    joined
}

/// A track's id is its name if all have their own, or else its number; in a folder, its file's.
pub(super) fn add(mut tracks: Vec<Track>, file: &str, draft: &mut Draft<'_>) -> Result<(), Fault> {
    tracks.retain(|track| !track.waypoints.is_empty());
    let names = BTreeSet::from_iter(tracks.iter().map(|track| &*track.name));
    let count = tracks.len();
    let are_named = names.len() == count && !names.contains("");
    for (number, Track { name, waypoints }) in tracks.into_iter().enumerate() {
        let mut id = match (draft.is_folder, are_named) {
            (true, _) if count == 1 => stem(file).to_owned(),
            (true, _) => format!("{}-{number}", stem(file)),
            (false, true) => name,
            (false, false) => number.to_string(),
        };
        while draft.knows(&id) {
            id += &format!("-{}", draft.node_count());
        }
        let node = draft.node(&id)?;
        *draft.track(node) = waypoints;
    }
    Ok(())
}

/// Each position holds until the next.
pub(super) fn held(fixes: &[Waypoint]) -> impl Iterator<Item = Waypoint> {
    let steps = fixes.windows(2).flat_map(|leg| [Waypoint { time: leg[1].time, ..leg[0] }, leg[1]]);
    fixes.first().copied().into_iter().chain(steps)
}

/// The id of a node that a whole file is about.
pub(super) fn namesake(file: &str, is_geolife: bool, draft: &mut Draft<'_>) -> String {
    let path = std::path::absolute(file).unwrap_or_default();
    let mut folders = path.iter().rev().skip(1).map(|name| name.to_string_lossy());
    let folder = folders.find(|name| !name.eq_ignore_ascii_case("trajectory")).unwrap_or_default();
    let name = stem(file).strip_prefix("new_").unwrap_or(stem(file));
    let place = path.with_file_name("");
    match *draft.namesakes.entry(name.into()).or_insert_with(|| place.clone()) == place {
        _ if is_geolife && !folder.is_empty() => folder.into(),
        true => name.into(),
        false => format!("{folder}-{name}"),
    }
}
