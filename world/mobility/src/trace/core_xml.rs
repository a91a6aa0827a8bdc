//! The devices, positions and links of a scenario that CORE has saved as XML.

mod topology;

use std::collections::BTreeSet;
use std::time::Duration;

use emud_world::{Fault, NodeId, Numbers, Period, Point, Ratio, Text, Time, cite};

use self::topology::{Cable, Element, Kind, Topology};
use super::axes::{Axes, on_earth};
use super::draft::Draft;
use super::{coordinate, file_name, within};
use crate::LinkEdit;
use crate::link::{FASTEST, bit_rate};
use crate::xml::{Step, Tag, walk};

/// Those on one switch or WLAN are linked pair by pair.
const MAX_ELEMENTS: usize = 4096;

/// What the element at depth 2 is.
enum Within {
    Element(String),
    Cable,
    /// The settings of a WLAN's model of range, or of its script of movement.
    Range(String),
    Script,
    Other,
}

struct Reader<'a, 'b> {
    draft: &'a mut Draft<'b>,
    numbers: Numbers,
    topology: Topology,
    within: Within,
    /// The metres in a pixel of the canvas.
    scale: f64,
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = text.name();
    let numbers = draft.begin(file, 1);
    let mut reader =
        Reader { draft, numbers, topology: Topology::default(), within: Within::Other, scale: 1.0 };
    walk(text, "scenario", |depth, step| match step {
        Step::Open(tag) if depth == 1 && tag.is("session_origin") => reader.origin(&tag),
        Step::Open(tag) if depth == 2 => reader.open(&tag),
        Step::Open(tag) if depth > 2 => reader.detail(&tag),
        _ => Ok(()),
    })?;
    let Reader { topology, scale, .. } = reader;
    let added =
        add_devices(&topology, scale, draft).and_then(|nodes| topology.add_links(&nodes, draft));
    added.map_err(|fault| fault.or_at(file, 1))
}

/// Returns the node of each element that is a device.
fn add_devices(
    topology: &Topology,
    scale: f64,
    draft: &mut Draft<'_>,
) -> Result<Vec<Option<NodeId>>, Fault> {
    let devices = || topology.elements.values().filter(|element| element.kind == Kind::Device);
    if devices().next().is_none() {
        return Err(Fault::new("this scenario has no `<device>`")
            .help("if it is from CORE 5.0 or before, have a later CORE save it anew"));
    }
    let names = BTreeSet::from_iter(devices().map(|device| &*device.name));
    let are_named = names.len() == devices().count() && !names.contains("");
    let is_on_earth = devices().any(|device| device.pixel.is_none() && device.degrees.is_some());
    let mut nodes = Vec::new();
    for (id, element) in &topology.elements {
        if element.kind != Kind::Device {
            nodes.push(None);
            continue;
        }
        let node = draft.node(if are_named { &element.name } else { id })?;
        nodes.push(Some(node));
        let on_canvas = element.pixel.map(|Point { x, y }| Point::new(x * scale, y * scale));
        if let Some(point) = if is_on_earth { element.degrees } else { on_canvas } {
            draft.place(node, Time::ZERO, point.into())?;
            draft.set_axes(if is_on_earth { Axes::DEGREES } else { Axes::METRES })?;
        }
    }
    Ok(nodes)
}

impl Reader<'_, '_> {
    fn origin(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        if let [Some(metres)] = tag.attributes(["scale"])? {
            self.scale = within(&mut self.numbers, "scale", &metres, 1e6)? / 100.0;
        }
        Ok(())
    }

    fn open(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        self.within = Within::Other;
        if tag.is("device") || tag.is("network") {
            let [id] = tag.needs(["id"])?;
            let [name, kind] = tag.attributes(["name", "type"])?.map(Option::unwrap_or_default);
            let kind = if tag.is("device") { Kind::Device } else { Kind::of_network(&kind) };
            let elements = &mut self.topology.elements;
            if elements.len() == MAX_ELEMENTS {
                return Err(Fault::new(format!(
                    "there are more than {MAX_ELEMENTS} devices and networks"
                )));
            } else if elements.insert(id.to_string(), Element::new(&name, kind)).is_some() {
                return Err(Fault::new(format!(
                    "another device or network has the id {}",
                    cite(&id)
                )));
            }
            self.within = Within::Element(id.into());
        } else if tag.is("link") {
            let [one, two, old_one, old_two] =
                tag.attributes(["node1", "node2", "node_one", "node_two"])?;
            let one = one.or(old_one).ok_or_else(|| tag.lacks("node1"))?;
            let two = two.or(old_two).ok_or_else(|| tag.lacks("node2"))?;
            self.topology.cables.push(Cable::new([one.into(), two.into()], tag.line));
            self.within = Within::Cable;
        } else if tag.is("mobility_configuration") {
            let [node, model] = tag.needs(["node", "model"])?;
            self.within =
                if model == "basic_range" { Within::Range(node.into()) } else { Within::Script };
        } else if tag.is("hook") {
            self.draft.remarks.ignore("nodes", "hooks");
        }
        Ok(())
    }

    fn detail(&mut self, tag: &Tag<'_>) -> Result<(), Fault> {
        match &self.within {
            Within::Element(id) if tag.is("position") => self.position(&id.clone(), tag)?,
            Within::Element(_) if tag.is("service") => {
                self.draft.remarks.ignore("nodes", "services")
            }
            Within::Cable if tag.is("options") => {
                const NAMES: [&str; 7] =
                    ["delay", "jitter", "loss", "per", "bandwidth", "dup", "unidirectional"];
                let values = tag.attributes(NAMES)?;
                let mut quality = LinkEdit::default();
                for (name, value) in NAMES.into_iter().zip(&values).take(6) {
                    self.set(&mut quality, name, value.as_deref().unwrap_or_default())?;
                }
                if let Some(cable) = self.topology.cables.last_mut() {
                    cable.quality = quality;
                    cable.is_one_way = matches!(values[6].as_deref(), Some("1" | "True"));
                }
            }
            Within::Range(id) if tag.is("configuration") => {
                let id = id.clone();
                let [name, value] = tag.needs(["name", "value"])?;
                let mut wlan = self.topology.wlans.get(&id).copied().unwrap_or_default();
                if name == "range" {
                    wlan.range = within(&mut self.numbers, "range", &value, 1e9)?;
                }
                self.set(&mut wlan.quality, &name, &value)?;
                self.topology.wlans.insert(id, wlan);
            }
            Within::Script if tag.is("configuration") => {
                if let [Some(name), Some(file)] = tag.attributes(["name", "value"])?
                    && name == "file"
                    && !file.is_empty()
                {
                    let file = cite(file_name(&file));
                    self.draft.remarks.warn(format!(
                        "the movement in {file} is not replayed; it is a trace of its own"
                    ));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn position(&mut self, id: &str, tag: &Tag<'_>) -> Result<(), Fault> {
        let [x, y, north, east] = tag.attributes(["x", "y", "lat", "lon"])?;
        let mut pixel = None;
        if let Some((x, y)) = x.zip(y) {
            pixel = Some(Point::new(
                coordinate(&mut self.numbers, &x)?,
                coordinate(&mut self.numbers, &y)?,
            ));
        }
        let mut degrees = None;
        if let Some((east, north)) = east.zip(north) {
            let east = self.numbers.read("longitude", &east)?;
            degrees = on_earth(east, self.numbers.read("latitude", &north)?, self.draft)?;
        }
        if let Some(element) = self.topology.elements.get_mut(id) {
            element.pixel = pixel;
            element.degrees = degrees;
        }
        Ok(())
    }

    /// CORE has delays in microseconds, losses in per cent, and bandwidths in bits a second.
    fn set(&mut self, quality: &mut LinkEdit, name: &str, value: &str) -> Result<(), Fault> {
        let period = |micros: f64| Some(Period(Duration::from_secs_f64(micros / 1e6)));
        match name {
            _ if value.is_empty() || value == "None" => {}
            "delay" => quality.delay = period(within(&mut self.numbers, name, value, 1e12)?),
            "jitter" => quality.jitter = period(within(&mut self.numbers, name, value, 1e12)?),
            "loss" | "per" | "error" => {
                quality.loss = Some(Ratio(within(&mut self.numbers, "loss", value, 100.0)? / 100.0))
            }
            "bandwidth" => {
                quality.rate = bit_rate(within(&mut self.numbers, name, value, FASTEST)?)
            }
            "dup" if within(&mut self.numbers, name, value, f64::MAX)? > 0.0 => {
                self.draft.remarks.ignore("links", name);
            }
            _ => {}
        }
        Ok(())
    }
}
