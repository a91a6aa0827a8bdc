//! Writes a trace for other tools. Reading it back gives the same positions and presence.

use std::io::{self, Write};

use emud_world::{Contact, Point, Time, inert_cell, printable};

use super::ns2::PRESENT;
use super::{Trace, Traced};
use crate::{Trajectory, Waypoint};

fn placed(trace: &Trace) -> impl Iterator<Item = (&Traced, &Trajectory)> {
    trace.nodes.iter().filter_map(|node| Some((node, node.trajectory.as_ref()?)))
}

/// As ns-2's movement commands. Nodes are numbered anew unless all ids are numbers.
pub fn ns2(trace: &Trace, mut out: impl Write) -> io::Result<()> {
    let number =
        |node: &Traced| node.id.parse::<u32>().ok().filter(|number| number.to_string() == node.id);
    let are_numbered = trace.nodes.iter().all(|node| number(node).is_some());
    for (index, (node, path)) in (0..).zip(placed(trace)) {
        let number = number(node).filter(|_| are_numbered).unwrap_or(index);
        if !are_numbered {
            // In Tcl, a backslash at its end would carry a comment on to the next line.
            writeln!(
                out,
                "# node {number} is {}",
                printable(&node.id).replace(['\\', '{', '}'], "_")
            )?;
        }
        for stay in node.presence.stays().iter().filter(|_| !node.presence.is_constant()) {
            let until = Some(stay.until)
                .filter(|until| *until < Time::NEVER)
                .map(|until| format!(" {}", until.seconds()));
            writeln!(
                out,
                "{PRESENT}{number} {}{}",
                stay.from.seconds(),
                until.unwrap_or_default()
            )?;
        }
        let name = format!("$node_({number})");
        let Point { x, y } = path.waypoints().first().map(|first| first.point).unwrap_or_default();
        writeln!(out, "{name} set X_ {x}\n{name} set Y_ {y}\n{name} set Z_ 0")?;
        for leg in path.waypoints().windows(2).filter(|leg| leg[0].point != leg[1].point) {
            let (at, Point { x, y }) = (leg[0].time.seconds(), leg[1].point);
            match leg[0].point.distance(leg[1].point) / (leg[1].time - leg[0].time).as_secs_f64() {
                speed if speed.is_finite() => {
                    writeln!(out, "$ns_ at {at} \"{name} setdest {x} {y} {speed}\"")?
                }
                _ => writeln!(
                    out,
                    "$ns_ at {at} \"{name} set X_ {x}\"\n$ns_ at {at} \"{name} set Y_ {y}\""
                )?,
            }
        }
    }
    out.flush()
}

/// As `time,node,x,y`, with a column `stay` if some node leaves and comes back.
pub fn csv(trace: &Trace, out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let is_fleeting =
        |node: &Traced| node.presence.stays().iter().any(|stay| stay.from == stay.until);
    let has_stays =
        trace.nodes.iter().any(|node| node.presence.stays().len() > 1 || is_fleeting(node));
    let width = if has_stays { 5 } else { 4 };
    table.write_record(&["time", "node", "x", "y", "stay"][..width])?;
    for (node, path) in placed(trace) {
        for (number, stay) in (1..).zip(node.presence.stays()) {
            let from = stay.from.max(trace.start);
            let until = stay.until.min(trace.end);
            let mut waypoints = path.between(from, until);
            if waypoints.last().is_some_and(|last| last.time < until) {
                waypoints.push(Waypoint { time: until, point: path.position(until) });
            }
            for Waypoint { time, point } in waypoints {
                let [time, x, y, stay] = [time.seconds(), point.x, point.y, f64::from(number)]
                    .map(|value| value.to_string());
                table.write_record(&[time, inert_cell(&node.id), x, y, stay][..width])?;
            }
        }
    }
    table.flush()
}

/// As `node1,node2,start,end`, or without the times if the trace has none.
pub fn contacts(trace: &Trace, contacts: &[Contact], out: impl Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let width = if trace.end > Time::ZERO { 4 } else { 2 };
    table.write_record(&["node1", "node2", "start", "end"][..width])?;
    for Contact { a, b, from, until } in contacts {
        let ids = [a, b].map(|node| inert_cell(&trace.nodes[node.index()].id));
        table.write_record(
            ids.into_iter().chain([from, until].map(|time| time.seconds().to_string())).take(width),
        )?;
    }
    table.flush()
}
