//! Writes ns-2's movement commands so that ns-2 and ns-3 both replay them as emud does.
//!
//! ns-3 carries out a timed `set X_` already while it reads the file, so a jump is written as a very
//! fast leg. ns-2 refuses a destination on or beyond the edge of its grid, which starts at 0.

use std::io::{self, Write};
use std::time::Duration;

use emud_world::{Point, Time, printable};

use super::placed;
use crate::Waypoint;
use crate::trace::ns2::{JUMP, PRESENT};
use crate::trace::{Trace, Traced};

/// ns-3 rounds times to nanoseconds, and so misses the end of a jump by a millionth of its length.
const JUMP_TIME: Duration = Duration::from_millis(1);
/// How far inside the grid a destination on its edge is put, in metres.
const INSIDE: f64 = 1e-6;

/// The least and the greatest x and y, with the origin among them.
fn corners(trace: &Trace) -> [Point; 2] {
    let points = placed(trace).flat_map(|(_, path)| path.waypoints()).map(|stop| stop.point);
    points.fold([Point::default(); 2], |[least, most], Point { x, y }| {
        [Point::new(least.x.min(x), least.y.min(y)), Point::new(most.x.max(x), most.y.max(y))]
    })
}

/// The whole metres that [`ns2`] adds to all positions, so that none is negative.
pub fn ns2_offset(trace: &Trace) -> Point {
    let [least, _] = corners(trace);
    let lift = |least: f64| if least < -INSIDE { (-least).ceil() } else { 0.0 };
    Point::new(lift(least.x), lift(least.y))
}

/// As ns-2's movement commands. Nodes are numbered anew unless all ids are numbers. Each keeps its
/// first height, since no command climbs.
pub fn ns2(trace: &Trace, mut out: impl Write) -> io::Result<()> {
    let offset = ns2_offset(trace);
    let [_, most] = corners(trace);
    let [width, height] = [most.x + offset.x, most.y + offset.y].map(|edge| edge.ceil() + 1.0);
    writeln!(out, "# For ns-2: load_flatgrid {width} {height}")?;
    if offset != Point::default() {
        writeln!(out, "# All positions are moved by {} m in x and {} m in y.", offset.x, offset.y)?;
    }
    let number =
        |node: &Traced| node.id.parse::<u32>().ok().filter(|number| number.to_string() == node.id);
    let are_numbered = trace.nodes.iter().all(|node| number(node).is_some());
    for (index, (node, path)) in (0..).zip(placed(trace)) {
        let number = number(node).filter(|_| are_numbered).unwrap_or(index);
        if !are_numbered {
            // In Tcl, a backslash at its end would carry a comment on to the next line.
            let id = printable(&node.id).replace(['\\', '{', '}'], "_");
            writeln!(out, "# node {number} is {id}")?;
        }
        for stay in node.presence.stays().iter().filter(|_| !node.presence.is_constant()) {
            write!(out, "{PRESENT}{number} {}", stay.from.seconds())?;
            if stay.until < Time::NEVER {
                write!(out, " {}", stay.until.seconds())?;
            }
            writeln!(out)?;
        }
        let moved = |stop: &Waypoint| {
            let point =
                Point::new((stop.point.x + offset.x).max(0.0), (stop.point.y + offset.y).max(0.0));
            Waypoint { point, ..*stop }
        };
        course(
            &format!("$node_({number})"),
            &Vec::from_iter(path.waypoints().iter().map(moved)),
            &mut out,
        )?;
    }
    out.flush()
}

fn course(name: &str, waypoints: &[Waypoint], out: &mut impl Write) -> io::Result<()> {
    let inside = |Point { x, y }| Point::new(x.max(INSIDE), y.max(INSIDE));
    let mut moments = waypoints.chunk_by(|a, b| a.time == b.time).peekable();
    // Of several places at time 0, the last holds.
    let at_start = moments.next_if(|moment| moment[0].time == Time::ZERO).and_then(<[_]>::last);
    let first = at_start.or(waypoints.first());
    let Point { x, y } = first.map(|first| first.point).unwrap_or_default();
    let z = first.map_or(0.0, |first| first.height);
    writeln!(out, "{name} set X_ {x}\n{name} set Y_ {y}\n{name} set Z_ {z}")?;
    let mut last = Waypoint::new(Time::ZERO, Point::new(x, y));
    for moment in moments {
        let Waypoint { time, point: reached, .. } = moment[0];
        let order = |from: Waypoint, to: Point| {
            let speed = from.point.distance(to) / (time - from.time).as_secs_f64();
            format!("$ns_ at {} \"{name} setdest {} {} {speed}\"", from.time.seconds(), to.x, to.y)
        };
        let mut here = last.point;
        if inside(reached) != inside(here) {
            here = inside(reached);
            writeln!(out, "{}", order(last, here))?;
        }
        let landing = inside(moment[moment.len() - 1].point);
        if landing != inside(reached) {
            let length = time - last.time;
            let lead = JUMP_TIME.min(length - length / 2);
            let point = last.point.towards(here, 1.0 - lead.div_duration_f64(length));
            let leap = order(Waypoint::new(time - lead, point), landing);
            writeln!(out, "{leap} ;{JUMP}{}", time.seconds())?;
            here = landing;
        }
        last = Waypoint::new(time, here);
    }
    Ok(())
}
