//! OpenStreetMap's binary format. The ways are read first, so that only their nodes are kept.

use emud_world::{Fault, Source};
use osmpbf::{BlobDecode, BlobReader, Element};
use rustc_hash::FxHashSet;

use super::tags::Tags;
use super::{Extract, Node, Way};
use crate::Degrees;

pub(in crate::map) fn is_pbf(source: &Source) -> Result<bool, Fault> {
    let head = source.head(32)?;
    Ok(head.starts_with(&[0, 0]) && head.windows(9).any(|mark| mark == b"OSMHeader"))
}

pub(super) fn read(source: &Source) -> Result<Extract, Fault> {
    let mut extract = Extract::default();
    each_element(source, |element| {
        let Element::Way(way) = element else { return Ok(()) };
        let Some(rules) = tags(way.tags()).rules().filter(|_| way.info().visible()) else {
            extract.ways.remove(&way.id());
            return Ok(());
        };
        // `osmium add-locations-to-ways` puts the positions here, and drops the nodes.
        for (id, place) in way.refs().zip(way.node_locations()) {
            let place = Degrees::checked(place.lat(), place.lon());
            extract
                .nodes
                .extend(place.map(|place| (id, Node { place, has_lights: false, line: None })));
        }
        extract.ways.insert(way.id(), Way { nodes: way.refs().collect(), rules });
        Ok(())
    })?;
    let wanted: FxHashSet<i64> =
        extract.ways.values().flat_map(|way| &way.nodes).copied().collect();
    each_element(source, |element| {
        let (id, latitude, longitude, tags) = match element {
            Element::Node(node) if wanted.contains(&node.id()) => {
                (node.id(), node.lat(), node.lon(), tags(node.tags()))
            }
            Element::DenseNode(node) if wanted.contains(&node.id()) => {
                (node.id(), node.lat(), node.lon(), tags(node.tags()))
            }
            _ => return Ok(()),
        };
        let place = Degrees::checked(latitude, longitude)?;
        extract.nodes.insert(id, Node { place, has_lights: tags.has_lights(), line: None });
        Ok(())
    })?;
    Ok(extract)
}

fn tags<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Tags {
    let mut tags = Tags::default();
    pairs.for_each(|(key, value)| tags.insert(key, value));
    tags
}

fn each_element(
    source: &Source,
    mut take: impl FnMut(Element<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    for (number, blob) in (1..).zip(BlobReader::new(source.open()?)) {
        let faulty = |cause: &dyn std::fmt::Display| {
            Fault::new(format!("block {number} is damaged, cut short, or packed with something other than zlib: {cause}"))
                .in_file(&source.name)
        };
        let blob = blob.map_err(|error| faulty(&error))?;
        if let BlobDecode::OsmData(block) = blob.decode().map_err(|error| faulty(&error))? {
            block.elements().try_for_each(&mut take).map_err(|fault| faulty(&fault))?;
        }
    }
    Ok(())
}
