//! OpenStreetMap's binary format. The ways are read first, so that only their nodes are kept.

mod blocks;

use std::io::BufReader;

use emud_world::{Fault, Source};
use rustc_hash::FxHashSet;

use self::blocks::{Block, Group};
use super::footprints::{Footprints, Member};
use super::tags::Tags;
use super::{Extract, Node, Way};
use crate::Degrees;

pub(crate) fn is_pbf(source: &Source) -> Result<bool, Fault> {
    let head = source.head(32)?;
    Ok(head.starts_with(&[0, 0]) && head.windows(9).any(|mark| mark == b"OSMHeader"))
}

pub(super) fn read(source: &Source, mut extract: Extract) -> Result<Extract, Fault> {
    each_group(source, |block, group| {
        group.ways.iter().for_each(|way| add_way(&mut extract, block, way));
        if let Some(footprints) = &mut extract.footprints {
            group.relations.iter().for_each(|relation| add_relation(footprints, block, relation));
        }
        Ok(())
    })?;
    let on_streets = extract.ways.values().flat_map(|way| &way.nodes).copied();
    let wanted = FxHashSet::from_iter(
        on_streets.chain(extract.footprints.iter().flat_map(Footprints::corners)),
    );
    each_group(source, |block, group| {
        let mut add = |id, place, tags: Tags| {
            let place = block.degrees(place)?;
            extract.nodes.insert(id, Node { place, has_lights: tags.has_lights(), line: None });
            Ok::<_, Fault>(())
        };
        for node in group.nodes.iter().filter(|node| wanted.contains(&node.id)) {
            let tags = block.tags(node.keys.iter().zip(&node.values));
            add(node.id, (node.latitude, node.longitude), tags)?;
        }
        let Some(dense) = &group.dense else { return Ok(()) };
        let mut rest = &dense.tags[..];
        for (id, place) in sums(&dense.ids).zip(sums(&dense.latitudes).zip(sums(&dense.longitudes)))
        {
            // A value may be the string numbered 0, but a key never is.
            let (pairs, _) = rest.as_chunks();
            let pairs = &pairs[..pairs.iter().take_while(|[key, _]| *key != 0).count()];
            rest = rest.get(2 * pairs.len() + 1..).unwrap_or_default();
            if wanted.contains(&id) {
                add(id, place, block.tags(pairs.iter().map(|[key, value]| (key, value))))?;
            }
        }
        Ok(())
    })?;
    Ok(extract)
}

fn add_way(extract: &mut Extract, block: &Block, way: &blocks::Way) {
    let exists = way.info.as_ref().is_none_or(|info| info.visible != Some(false));
    let tags = block.tags(way.keys.iter().zip(&way.values));
    if let Some(footprints) = &mut extract.footprints {
        footprints.add_way(way.id, exists, &tags, sums(&way.nodes).collect());
    } else if let Some(rules) = tags.rules().filter(|_| exists) {
        extract.ways.insert(way.id, Way { nodes: sums(&way.nodes).collect(), rules });
    } else {
        extract.ways.remove(&way.id);
        return;
    }
    // `osmium add-locations-to-ways` puts the positions here, and drops the nodes.
    for (id, place) in sums(&way.nodes).zip(sums(&way.latitudes).zip(sums(&way.longitudes))) {
        if let Ok(place) = block.degrees(place) {
            extract.nodes.insert(id, Node { place, has_lights: false, line: None });
        }
    }
}

fn add_relation(footprints: &mut Footprints, block: &Block, relation: &blocks::Relation) {
    const WAY: i32 = 1;
    let exists = relation.info.as_ref().is_none_or(|info| info.visible != Some(false));
    let tags = block.tags(relation.keys.iter().zip(&relation.values));
    let mut rings = Vec::new();
    for (way, (kind, role)) in
        sums(&relation.members).zip(relation.kinds.iter().zip(&relation.roles))
    {
        if *kind == WAY && block.text(role).is_some_and(Member::has_role) {
            rings.push(Member { way, places: Vec::new() });
        }
    }
    footprints.add_relation(relation.id, exists, &tags, rings);
}

/// The numbers that these differences lead to.
fn sums(differences: &[i64]) -> impl Iterator<Item = i64> {
    differences.iter().scan(0, |sum: &mut i64, difference| {
        *sum = sum.wrapping_add(*difference);
        Some(*sum)
    })
}

impl Block {
    fn degrees(&self, (latitude, longitude): (i64, i64)) -> Result<Degrees, Fault> {
        let unit = i64::from(self.granularity.unwrap_or(100));
        let degrees = |offset: i64, units: i64| {
            1e-9 * offset.saturating_add(unit.saturating_mul(units)) as f64
        };
        Degrees::checked(
            degrees(self.latitude_offset, latitude),
            degrees(self.longitude_offset, longitude),
        )
    }

    fn text(&self, number: &u32) -> Option<&str> {
        str::from_utf8(self.strings.all.get(*number as usize)?).ok()
    }

    /// Takes the numbers of keys and values among the block's strings.
    fn tags<'a>(&self, pairs: impl Iterator<Item = (&'a u32, &'a u32)>) -> Tags {
        let mut tags = Tags::default();
        for (key, value) in pairs.filter_map(|(key, value)| self.text(key).zip(self.text(value))) {
            tags.insert(key, value);
        }
        tags
    }
}

fn each_group(
    source: &Source,
    mut take: impl FnMut(&Block, &Group) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let mut file = BufReader::new(source.open()?);
    for number in 1.. {
        let faulty = |cause: &dyn std::fmt::Display| {
            Fault::new(format!("block {number} is damaged, cut short, or compressed with something other than zlib: {cause}"))
                .in_file(&source.name)
        };
        let Some(block) = blocks::next(&mut file).map_err(|error| faulty(&error))? else { break };
        let taken = block.groups.iter().try_for_each(|group| take(&block, group));
        taken.map_err(|fault| faulty(&fault))?;
    }
    Ok(())
}
