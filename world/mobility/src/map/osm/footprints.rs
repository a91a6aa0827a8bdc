//! The ways and the multipolygons that are buildings.

use std::collections::BTreeMap;

use emud_world::{Fault, Point};
use rustc_hash::{FxHashMap, FxHashSet};

use super::tags::Tags;
use super::{Extract, Node};
use crate::Degrees;
use crate::buildings::{Height, height_of};

/// A way that a relation has as a ring, or as a part of one.
pub(super) struct Member {
    pub(super) way: i64,
    /// Its course, if the relation spells that out, as Overpass's `out geom` does.
    pub(super) places: Vec<Degrees>,
}

#[derive(Default)]
pub(crate) struct Footprints {
    /// The nodes of every way, since a relation that comes later may name any.
    courses: FxHashMap<i64, Vec<i64>>,
    /// By id, each with its height.
    ways: BTreeMap<i64, Height>,
    relations: BTreeMap<i64, (Vec<Member>, Height)>,
    nodes: BTreeMap<i64, Node>,
}

/// Whether a value of the tag `building` is one with walls.
pub(crate) fn has_walls(kind: &str) -> bool {
    !matches!(kind, "no" | "false" | "roof" | "carport")
}

fn is_building(tags: &Tags) -> bool {
    tags.get("building").is_some_and(has_walls) && tags.get("location") != Some("underground")
}

impl Member {
    pub(super) fn has_role(role: &str) -> bool {
        matches!(role, "outer" | "inner" | "")
    }
}

impl Footprints {
    pub(super) fn gather(
        read: impl FnOnce(Extract) -> Result<Extract, Fault>,
    ) -> Result<Self, Fault> {
        let Extract { nodes, footprints, .. } =
            read(Extract { footprints: Some(Self::default()), ..Extract::default() })?;
        Ok(Self { nodes, ..footprints.unwrap_or_default() })
    }

    /// A copy without tags takes nothing away from an earlier one.
    pub(super) fn add_way(&mut self, id: i64, exists: bool, tags: &Tags, nodes: Vec<i64>) {
        self.courses.insert(id, nodes);
        if exists && is_building(tags) {
            self.ways.insert(id, height_of(|key| tags.get(key)));
        } else if !exists || !tags.is_empty() {
            self.ways.remove(&id);
        }
    }

    pub(super) fn add_relation(
        &mut self,
        id: i64,
        exists: bool,
        tags: &Tags,
        members: Vec<Member>,
    ) {
        if exists && is_building(tags) && tags.get("type") == Some("multipolygon") {
            self.relations.insert(id, (members, height_of(|key| tags.get(key))));
        } else if !exists || !tags.is_empty() {
            self.relations.remove(&id);
        }
    }

    fn members(&self) -> impl Iterator<Item = i64> {
        self.relations.values().flat_map(|(members, _)| members).map(|member| member.way)
    }

    /// The nodes that they are drawn with.
    pub(super) fn corners(&self) -> impl Iterator<Item = i64> {
        let ways = self.ways.keys().copied().chain(self.members());
        ways.filter_map(|way| self.courses.get(&way)).flatten().copied()
    }

    /// Each building's ways in longitude and latitude, unless the extract lacks a part, and its height.
    pub(crate) fn walls(&self) -> impl Iterator<Item = (Option<Vec<Vec<Point>>>, Height)> {
        let point = |place: &Degrees| Point::new(place.longitude, place.latitude);
        let course = move |way: i64| -> Option<Vec<Point>> {
            let nodes = self.courses.get(&way)?.iter();
            nodes.map(|id| self.nodes.get(id).map(|node| point(&node.place))).collect()
        };
        let member = move |Member { way, places }: &Member| match places.is_empty() {
            true => course(*way),
            false => Some(places.iter().map(point).collect()),
        };
        // Older maps tag a multipolygon's outer way as a building too.
        let members = FxHashSet::from_iter(self.members());
        let alone = self.ways.iter().filter(move |(way, _)| !members.contains(way));
        let joined = self.relations.values();
        alone.map(move |(way, height)| (course(*way).map(|only| vec![only]), *height)).chain(
            joined.map(move |(members, height)| (members.iter().map(member).collect(), *height)),
        )
    }
}
