//! Movement traces in the format of ns-2, which ns-3, BonnMotion, SUMO and CORE also use.

mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use emud_world::{Fault, NodeId, Point, Text, Time};
use rustc_hash::FxHashMap;

use super::axes::Axes;
use super::clock::{LATEST, OWN_ZERO};
use super::draft::Draft;
use crate::legs::Legs;
use crate::{Stay, Waypoint};
use statement::{Order, Statement};

/// Opens a comment that gives a stay, for which ns-2 has no command: the node, from and until.
pub(super) const PRESENT: &str = "#present ";

/// Opens a comment after a `setdest` that is so fast as to stand for a jump, and gives its time.
pub(super) const JUMP: &str = "# jump at ";

/// By the number that the trace gives each node.
pub(super) type Scripts = FxHashMap<u64, Script>;

/// What a trace says about one node.
pub(super) struct Script {
    node: NodeId,
    /// The file and line that first name it.
    mention: (Arc<str>, usize),
    /// Its x and y before anything happens, wherever in the file they are set.
    start: [Option<f64>; 2],
    /// The same for its height.
    height: f64,
    orders: Vec<(Time, Order)>,
    /// When it is switched on or off.
    switches: Vec<(Time, bool)>,
}

pub(super) fn is_command(code: &str) -> bool {
    let start = code.trim_start_matches('"').get(..4).unwrap_or_default();
    code.contains('(')
        && ["$nod", "$ns_", "$ns "].iter().any(|word| word.eq_ignore_ascii_case(start))
        || code.starts_with("$god_")
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let name = Arc::<str>::from(text.name());
    let mut numbers = draft.begin(text.name(), 1);
    let mut scripts = std::mem::take(&mut draft.scripts);
    let mut is_title = true;
    text.each_line(|line, words| {
        is_title = is_title && !words.contains('$');
        if is_title && !words.starts_with(PRESENT) {
            return Ok(());
        }
        statement::read_line(words, &mut numbers, |Statement { node, time, order }| {
            let script = match scripts.entry(node) {
                std::collections::hash_map::Entry::Occupied(known) => known.into_mut(),
                vacant => {
                    let node = draft.node(&node.to_string())?;
                    let mention = (name.clone(), line);
                    let (start, orders, switches) = Default::default();
                    vacant.or_insert(Script { node, mention, start, height: 0.0, orders, switches })
                }
            };
            let time = time.map(|number| draft.clock.number(number)).transpose()?;
            match (time, order) {
                (_, Order::Nothing) => {}
                (None, Order::Rise(height)) => script.height = height,
                (None, Order::Set { axis, value }) => script.start[usize::from(axis)] = Some(value),
                (time, Order::Switch(on)) => script.switches.push((time.unwrap_or_default(), on)),
                (time, order) => script.orders.push((time.unwrap_or(OWN_ZERO), order)),
            }
            draft.count()
        })
    })?;
    if scripts.is_empty() && !draft.is_folder {
        return Err(Fault::new("the trace has no nodes").or_at(&name, 1).help(statement::FORMS));
    }
    draft.scripts = scripts;
    draft.set_axes(Axes::METRES)
}

/// Turns the orders of all files into waypoints and stays.
pub(super) fn carry_out(draft: &mut Draft<'_>) -> Result<(), Fault> {
    for (number, mut script) in BTreeMap::from_iter(std::mem::take(&mut draft.scripts)) {
        let (node, (file, line)) = (script.node, script.mention.clone());
        script.switches.sort_by_key(|(time, on)| (*time, !on));
        let mut since = script.switches.first().filter(|(_, on)| !on).map(|_| Time::ZERO);
        let end = script.switches.first().map(|_| (Time::NEVER, false));
        for (time, on) in std::mem::take(&mut script.switches).into_iter().chain(end) {
            if on {
                since.get_or_insert(time);
            } else if let Some(from) = since.take() {
                draft.stays.insert((node, from.nanos().to_string()), Stay { from, until: time });
            }
        }
        *draft.track(node) = script.play().ok_or_else(|| {
            let fault = Fault::new(format!("node {number} has no starting position"));
            fault.or_at(&file, line).help(format!(
                "add the lines `$node_({number}) set X_ 0.0` and `$node_({number}) set Y_ 0.0`"
            ))
        })?;
    }
    Ok(())
}

impl Script {
    /// Carries out the orders, unless the node lacks a position to start from.
    fn play(mut self) -> Option<Vec<Waypoint>> {
        self.orders.sort_by_key(|(time, _)| *time);
        let mut orders = self.orders.into_iter();
        let start = loop {
            match self.start {
                [Some(x), Some(y)] => break Point::new(x, y),
                _ => match orders.next()? {
                    (_, Order::Set { axis, value }) => self.start[usize::from(axis)] = Some(value),
                    (_, Order::Rise(height)) => self.height = height,
                    _ => return None,
                },
            }
        };
        let mut course =
            Course(vec![Waypoint { time: Time::ZERO, point: start, height: self.height }]);
        course.0.reserve(orders.len());
        for (time, order) in orders {
            // Files that never leave the ground set the height all the time, and that halts nobody.
            if matches!(order, Order::Rise(height) if course.0.last().is_some_and(|it| it.height == height))
            {
                continue;
            }
            let here = course.halt(time);
            let at = |point| Waypoint { point, ..here };
            match order {
                Order::Set { axis: 0, value } => course.jump(at(Point { x: value, ..here.point })),
                Order::Set { value, .. } => course.jump(at(Point { y: value, ..here.point })),
                Order::Rise(height) => course.jump(Waypoint { height, ..here }),
                Order::Head { to, speed } => course.head(here, to, speed),
                Order::Switch(_) | Order::Nothing => {}
            }
        }

        Some(course.0)
    }
}

/// A node's waypoints so far. There is at least one, and only the last may lie in the future.
struct Course(Vec<Waypoint>);

impl Course {
    /// Ends at `time` any leg that is still under way, and gives the node's position then.
    fn halt(&mut self, time: Time) -> Waypoint {
        let here = Legs::new(&self.0[self.0.len().saturating_sub(2)..]).waypoint(time);
        if self.0.len() > 1 && self.0.pop_if(|last| last.time > time).is_some() {
            self.add(here);
        }
        here
    }

    /// `X_`, `Y_` and `Z_` set at one time make one jump, not three.
    fn jump(&mut self, to: Waypoint) {
        match &mut self.0[..] {
            [.., before, last] if before.time == to.time => *last = to,
            &mut [.., last] if !last.is_at(to) => {
                self.add(Waypoint { time: to.time, ..last });
                self.add(to);
            }
            _ => {}
        }
    }

    fn head(&mut self, from: Waypoint, to: Point, speed: f64) {
        if speed == 0.0 || from.point == to {
            return;
        }
        let needed = from.point.distance(to) / speed;
        let left = (LATEST - from.time.seconds()).max(0.0);
        let point = if needed > left { from.point.towards(to, left / needed) } else { to };
        let time = from.time + Duration::from_nanos((needed.min(left) * 1e9).round() as u64);
        self.add(from);
        self.add(Waypoint { time, point, ..from });
    }

    fn add(&mut self, waypoint: Waypoint) {
        if self.0.last() != Some(&waypoint) {
            self.0.push(waypoint);
        }
    }
}
