//! The buildings, antennas and jammers of a run, as its maps need them.

use emud_mobility::Building;
use emud_world::{NodeId, Point};
use serde::{Deserialize, Serialize};

/// What shapes the reach of the default network's senders, beside their ranges.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// The buildings.
    pub buildings: Vec<Building>,
    /// The height that they stand at, in metres.
    pub ground: f64,
    /// The path loss in sight, and with a building in the way. Each is its decibels at 1 m, its rise
    /// for a tenfold distance, the metres to its knee, and its rise beyond that.
    pub paths: [[f64; 4]; 2],
    /// The decibels for a wall, and for a metre inside.
    pub walls: [f64; 2],
    /// The antennas.
    pub antennas: Vec<AntennaRecord>,
    /// The nodes that send noise.
    pub jammers: Vec<NodeId>,
}

/// The antenna of a group's nodes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AntennaRecord {
    /// Whose it is.
    pub nodes: Vec<NodeId>,
    /// Its gains in dBi, at even steps clockwise all round from its direction.
    pub gains: Vec<f64>,
    /// Where it points.
    pub aim: Aim,
}

/// Where an antenna points.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aim {
    /// In degrees clockwise from north.
    Compass(f64),
    /// Where its node is going.
    Ahead,
    /// At a node.
    Node(NodeId),
    /// At a place.
    Place(Point),
}
