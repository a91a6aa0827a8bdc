//! Turns the movement in a run's `evidence.json` into a table, which `emud trace` reads.

use serde::Deserialize;

use crate::Result;

#[derive(Deserialize)]
struct Evidence {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    trajectory: Trajectory,
}

#[derive(Deserialize)]
struct Trajectory {
    waypoints: Vec<Waypoint>,
}

#[derive(Deserialize)]
struct Waypoint {
    /// In nanoseconds.
    time: u64,
    point: Point,
}

#[derive(Deserialize)]
struct Point {
    x: f64,
    y: f64,
}

pub(crate) struct Movement {
    pub(crate) nodes: usize,
    pub(crate) table: String,
}

impl Movement {
    pub(crate) fn from_evidence(json: &str) -> Result<Self> {
        let Evidence { nodes } = serde_json::from_str(json)
            .map_err(|error| format!("emud's evidence.json has changed its form: {error}"))?;
        let mut table = String::from("time,node,x,y\n");
        for (id, node) in nodes.iter().enumerate() {
            for Waypoint { time, point: Point { x, y } } in &node.trajectory.waypoints {
                table += &format!("{},{id},{x},{y}\n", *time as f64 / 1e9);
            }
        }
        Ok(Self { nodes: nodes.len(), table })
    }
}
