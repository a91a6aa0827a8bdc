//! What the keys of a graph's nodes and links mean.

use crate::trace::label::Label;
use crate::trace::unit::Unit;
use crate::trace::words::is_among;

/// Names that only describe a node or a link, draw it, or repeat what another key says.
const DESCRIPTIVE: &str = "id key name label title description type kind group color colour shape \
    size width style r g b icon hostname contact country owner localaddresses addresses address ip \
    mac costtext sourceaddr targetaddr sourcemac targetmac pathcost tcedgecost linkcost refcount \
    msgseq msghops hops ansn ansnedge validitytime olsrinterface ifname";

#[derive(Clone, Copy)]
pub(super) enum NodeKey {
    /// With its rank, from 0 for the surest.
    Id(usize),
    /// The axis, and the metres in one if the key says.
    Plane(usize, Option<f64>),
    /// 0 for the longitude and 1 for the latitude, and the degrees in one.
    Angle(usize, f64),
    Height(f64),
    Descriptive,
    Other,
}

/// A pair of flags says whether it holds from the source, and from the target.
#[derive(Clone, Copy)]
pub(super) enum LinkKey {
    End(usize),
    Cost,
    Delivery([bool; 2]),
    /// With the share of the whole that one is, if the key says.
    Loss([bool; 2], Option<f64>),
    /// With the nanoseconds in one, likewise.
    Delay([bool; 2], Option<f64>),
    Jitter([bool; 2], Option<f64>),
    /// With the bits a second in one, likewise.
    Rate([bool; 2], Option<f64>),
    Descriptive,
    Other,
}

fn is_descriptive(name: &str) -> bool {
    is_among(name, DESCRIPTIVE)
}

/// Whether a link's key holds from the source and from the target, and the rest of its name.
fn directions(name: &str) -> ([bool; 2], &str) {
    match (name.strip_prefix("source"), name.strip_prefix("target")) {
        (Some(rest), _) => ([true, false], rest),
        (_, Some(rest)) => ([false, true], rest),
        _ => ([true; 2], name),
    }
}

impl NodeKey {
    pub(super) fn called(key: &str) -> Self {
        let Label { name, unit, .. } = Label::read(key);
        let axis = usize::from(matches!(&*name, "y" | "lat" | "latitude"));
        match (&*name, unit) {
            ("id", _) => Self::Id(0),
            ("nodeid", _) => Self::Id(1),
            ("name", _) => Self::Id(2),
            ("x" | "y", Unit::Unnamed) => Self::Plane(axis, None),
            ("x" | "y", Unit::Length(metres)) => Self::Plane(axis, Some(metres)),
            ("lat" | "latitude" | "lon" | "lng" | "long" | "longitude", Unit::Unnamed) => {
                Self::Angle(axis, 1.0)
            }
            (
                "x" | "y" | "lat" | "latitude" | "lon" | "lng" | "long" | "longitude",
                Unit::Angle(scale),
            ) => Self::Angle(axis, scale),
            ("z" | "alt" | "altitude" | "elevation", Unit::Unnamed) => Self::Height(1.0),
            ("z" | "alt" | "altitude" | "elevation", Unit::Length(metres)) => Self::Height(metres),
            (name, _) if is_descriptive(name) => Self::Descriptive,
            _ => Self::Other,
        }
    }
}

impl LinkKey {
    /// The key of a rate, such as `bandwidth_mbit` or `Rate (kbit/s)`.
    fn of_rate(key: &str) -> Option<Self> {
        const NAMES: [&str; 6] = ["bandwidth", "datarate", "bitrate", "rate", "capacity", "bw"];
        let name = key.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        let (ways, quantity) = directions(&name);
        let unit = NAMES.iter().find_map(|name| quantity.strip_prefix(name))?;
        let unit = unit.strip_prefix("in").unwrap_or(unit);
        if unit.is_empty() {
            return Some(Self::Rate(ways, None));
        }
        let scales = [("", 1.0), ("k", 1e3), ("m", 1e6), ("g", 1e9)];
        let bits =
            scales.into_iter().find_map(|(prefix, scale)| match unit.strip_prefix(prefix)? {
                "bps" | "bs" if key.contains("Bps") || key.contains("B/s") => Some(8.0 * scale),
                "bit" | "bits" | "bitss" | "bps" | "bs" => Some(scale),
                "byte" | "bytes" | "bytess" => Some(8.0 * scale),
                _ => None,
            });
        Some(Self::Rate(ways, Some(bits?)))
    }

    pub(super) fn called(key: &str) -> Self {
        if let Some(rate) = Self::of_rate(key) {
            return rate;
        }
        let Label { name, unit, .. } = Label::read(key);
        let (ways, quantity) = directions(&name);
        match (quantity, unit) {
            ("", Unit::Unnamed) if ways != [true; 2] => Self::End(usize::from(ways[1])),
            ("lasthopip" | "localip", _) => Self::End(0),
            ("destinationip" | "remoteip", _) => Self::End(1),
            ("cost", Unit::Unnamed) => Self::Cost,
            ("tq", Unit::Unnamed) if ways != [true; 2] => Self::Delivery(ways),
            // OLSR's link quality is that of what the source hears.
            ("neighborlinkquality", Unit::Unnamed) => Self::Delivery([true, false]),
            ("linkquality", Unit::Unnamed) => Self::Delivery([false, true]),
            ("loss" | "packetloss" | "lossrate", Unit::Unnamed) => Self::Loss(ways, None),
            ("loss" | "packetloss" | "lossrate", Unit::Share(share)) => {
                Self::Loss(ways, Some(share))
            }
            // meshnet-lab and Shadow agree on milliseconds. Of `delay` there is no such agreement.
            ("latency", Unit::Unnamed) => Self::Delay(ways, Some(1e6)),
            ("delay", Unit::Unnamed) => Self::Delay(ways, None),
            ("latency" | "delay", Unit::Time(unit)) => Self::Delay(ways, Some(unit.nanos())),
            ("jitter", Unit::Unnamed) => Self::Jitter(ways, None),
            ("jitter", Unit::Time(unit)) => Self::Jitter(ways, Some(unit.nanos())),
            _ if is_descriptive(&name) => Self::Descriptive,
            _ => Self::Other,
        }
    }
}
