//! Writes a trace for other tools. Reading it back gives the same movement and presence.

mod ns2;

use std::io::{self, Write};

use emud_world::{Contact, Time, inert_cell};

pub use self::ns2::{ns2, ns2_offset};
use super::axes::may_be_degrees;
use super::pace::Pace;
use super::{Trace, Traced};
use crate::{Trajectory, Waypoint};

fn placed(trace: &Trace) -> impl Iterator<Item = (&Traced, &Trajectory)> {
    trace.nodes.iter().filter_map(|node| Some((node, node.trajectory.as_ref()?)))
}

fn clock_name<'a>(trace: &Trace, bare: &'a str, with_unit: &'a str) -> &'a str {
    if trace.end.seconds() > super::clock::YEAR { with_unit } else { bare }
}

/// As `time,node,x,y`, with a column `z` if some node has heights, and `stay` if one leaves and comes
/// back. The names have units only where a reader would doubt the numbers.
pub fn csv(trace: &Trace, out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let is_fleeting =
        |node: &Traced| node.presence.stays().iter().any(|stay| stay.from == stay.until);
    let has_stays =
        trace.nodes.iter().any(|node| node.presence.stays().len() > 1 || is_fleeting(node));
    let has_heights = trace.nodes.iter().any(|node| !node.heights.is_absent());
    let mut write = |cells: [&str; 6]| {
        let wanted = [true, true, true, true, has_heights, has_stays];
        table.write_record(cells.into_iter().zip(wanted).filter(|it| it.1).map(|it| it.0))
    };
    let courses = Vec::from_iter(placed(trace).map(|(_, path)| path.waypoints()));
    let is_slow =
        Pace::of(courses.iter().copied()).is_some_and(|pace| pace.doubts_the_clock(false));
    let time = if is_slow { "time_s" } else { clock_name(trace, "time", "time_s") };
    let [x, y] = if may_be_degrees(&courses) { ["x_m", "y_m"] } else { ["x", "y"] };
    write([time, "node", x, y, "z", "stay"])?;
    for (node, path) in placed(trace) {
        for (number, stay) in (1..).zip(node.presence.stays()) {
            let from = stay.from.max(trace.start);
            let until = stay.until.min(trace.end);
            let mut waypoints = path.between(from, until);
            if waypoints.last().is_some_and(|last| last.time < until) {
                waypoints.push(path.waypoint(until));
            }
            for Waypoint { time, point, height } in waypoints {
                let [time, x, y, z, stay] =
                    [time.seconds(), point.x, point.y, height, f64::from(number)]
                        .map(|value| value.to_string());
                let z = if node.heights.is_absent() { "" } else { &z };
                write([&time, &inert_cell(&node.id), &x, &y, z, &stay])?;
            }
        }
    }
    table.flush()
}

/// As `node1,node2,start,end`, or without the times if the trace has none.
pub fn contacts(trace: &Trace, contacts: &[Contact], out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let width = if trace.end > Time::ZERO { 4 } else { 2 };
    table
        .write_record(&["node1", "node2", clock_name(trace, "start", "start_s"), "end"][..width])?;
    for Contact { a, b, from, until } in contacts {
        let ids = [a, b].map(|node| inert_cell(&trace.nodes[node.index()].id));
        table.write_record(
            ids.into_iter().chain([from, until].map(|time| time.seconds().to_string())).take(width),
        )?;
    }
    table.flush()
}
