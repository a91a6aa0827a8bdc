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
