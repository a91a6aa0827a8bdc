//! OpenStreetMap's XML, as its website, Overpass, JOSM and osmium write it.

use emud_world::{Fault, Numbers, Text, cite};

use super::footprints::Member;
use super::tags::Tags;
use super::{Extract, Node, Way};
use crate::Degrees;
use crate::xml::{Step, Tag, walk};

/// A node, a way or a relation whose children are still being read.
struct Element {
    id: i64,
    /// False for what an editor or a history file marks as deleted.
    exists: bool,
    line: usize,
    tags: Tags,
    shape: Shape,
}

enum Shape {
    Node(Option<Degrees>),
    Way(Vec<i64>),
    /// Its rings so far, and whether the member that is open is one.
    Relation(Vec<Member>, bool),
}

pub(super) fn read(text: Text<'_>, mut extract: Extract) -> Result<Extract, Fault> {
    let wants_relations = extract.footprints.is_some();
    let mut numbers = Numbers::ungrouped();
    let mut open: Option<Element> = None;
    walk(text, "osm", |depth, step| {
        match (depth, step, &mut open) {
            (1, Step::Open(tag), _)
                if tag.is("node") || tag.is("way") || wants_relations && tag.is("relation") =>
            {
                open = Some(element(&tag, &mut numbers)?)
            }
            (2, Step::Open(tag), Some(element)) if tag.is("tag") => {
                let [key, value] = tag.needs(["k", "v"])?;
                element.tags.insert(&key, &value)
            }
            (2, Step::Open(tag), Some(Element { shape: Shape::Way(nodes), .. }))
                if tag.is("nd") =>
            {
                let id = id(&tag, "ref")?;
                nodes.push(id);
                // Overpass's `out geom` puts the position here, in place of a node.
                if let [Some(_)] = tag.attributes(["lat"])? {
                    let place = place(&tag, &mut numbers)?;
                    let line = Some(tag.line);
                    extract.nodes.entry(id).or_insert(Node { place, has_lights: false, line });
                }
            }
            (
                2,
                Step::Open(tag),
                Some(Element { shape: Shape::Relation(rings, is_in_ring), .. }),
            ) if tag.is("member") => {
                let [kind, role] = tag.attributes(["type", "role"])?.map(Option::unwrap_or_default);
                *is_in_ring = kind == "way" && Member::has_role(&role);
                if *is_in_ring {
                    rings.push(Member { way: id(&tag, "ref")?, places: Vec::new() });
                }
            }
            (3, Step::Open(tag), Some(Element { shape: Shape::Relation(rings, true), .. })) => {
                if let (Some(ring), [Some(_)]) = (rings.last_mut(), tag.attributes(["lat"])?) {
                    ring.places.push(place(&tag, &mut numbers)?);
                }
            }
            (1, Step::Close, _) => open.take().into_iter().for_each(|whole| extract.add(whole)),
            _ => {}
        }
        Ok(())
    })?;
    Ok(extract)
}

impl Extract {
    /// A later copy of an element replaces an earlier one, except that Overpass repeats elements
    /// without their tags, and such a copy takes nothing away.
    fn add(&mut self, Element { id, exists, line, tags, shape }: Element) {
        match (shape, &mut self.footprints) {
            (Shape::Way(nodes), Some(footprints)) => footprints.add_way(id, exists, &tags, nodes),
            (Shape::Relation(rings, _), Some(footprints)) => {
                footprints.add_relation(id, exists, &tags, rings)
            }
            (Shape::Relation(..), None) => {}
            (Shape::Node(Some(place)), _) => {
                let had_lights = self.nodes.get(&id).is_some_and(|node| node.has_lights);
                let has_lights = if tags.is_empty() { had_lights } else { tags.has_lights() };
                self.nodes.insert(id, Node { place, has_lights, line: Some(line) });
            }
            (Shape::Node(None), _) => drop(self.nodes.remove(&id)),
            (Shape::Way(_), None) if exists && tags.is_empty() => {}
            (Shape::Way(nodes), None) => match tags.rules().filter(|_| exists) {
                Some(rules) => drop(self.ways.insert(id, Way { nodes, rules })),
                None => drop(self.ways.remove(&id)),
            },
        }
    }
}

fn element(tag: &Tag<'_>, numbers: &mut Numbers) -> Result<Element, Fault> {
    let [action, visible] = tag.attributes(["action", "visible"])?;
    let exists = action.as_deref() != Some("delete") && visible.as_deref() != Some("false");
    let shape = if tag.is("node") {
        Shape::Node(exists.then(|| place(tag, numbers)).transpose()?)
    } else if tag.is("way") {
        Shape::Way(Vec::new())
    } else {
        Shape::Relation(Vec::new(), false)
    };
    Ok(Element { id: id(tag, "id")?, exists, line: tag.line, tags: Tags::default(), shape })
}

fn place(tag: &Tag<'_>, numbers: &mut Numbers) -> Result<Degrees, Fault> {
    let [latitude, longitude] = tag.needs(["lat", "lon"])?;
    Degrees::checked(numbers.read("latitude", &latitude)?, numbers.read("longitude", &longitude)?)
}

fn id(tag: &Tag<'_>, name: &str) -> Result<i64, Fault> {
    let [text] = tag.needs([name])?;
    let fault = |_| Fault::new(format!("`{name}` is {}, which is not a whole number", cite(&text)));
    text.parse().map_err(fault)
}
