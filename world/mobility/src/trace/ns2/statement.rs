//! The few Tcl commands that an ns-2 movement trace is made of.

use emud_world::{Fault, Numbers, Point, cite};

use super::{JUMP, PRESENT};
use crate::trace::coordinate;

/// The most words in a command: `$ns_ at T $node_(N) setdest X Y SPEED`.
const MOST_WORDS: usize = 8;

pub(super) const FORMS: &str = "an ns-2 trace has lines such as `$node_(0) set X_ 150.0` and \
                     `$ns_ at 2.5 \"$node_(0) setdest 200.0 90.0 15.0\"`";

/// An order to one node.
pub(super) struct Statement {
    pub(super) node: u64,
    /// None if it is not scheduled with `at`.
    pub(super) time: Option<f64>,
    pub(super) order: Order,
}

pub(super) enum Order {
    /// Sets x (axis 0) or y (axis 1).
    Set { axis: u8, value: f64 },
    /// Sets out in a straight line.
    Head { to: Point, speed: f64 },
    /// Sets its height.
    Rise(f64),
    /// Comes or goes.
    Switch(bool),
    /// Changes nothing.
    Nothing,
}

/// Gives `take` the statements on one line. Comments and the bookkeeping of `god_` yield none.
pub(super) fn read_line(
    line: &str,
    numbers: &mut Numbers,
    mut take: impl FnMut(Statement) -> Result<(), Fault>,
) -> Result<(), Fault> {
    if let Some(stay) = line.strip_prefix(PRESENT) {
        let mut words = stay.split_whitespace();
        let Some(Ok(node)) = words.next().map(str::parse) else { return Ok(()) };
        return words.zip([true, false]).try_for_each(|(time, on)| {
            take(Statement {
                node,
                time: Some(numbers.read("time", time)?),
                order: Order::Switch(on),
            })
        });
    }
    let mut rest = line;
    while !rest.is_empty() {
        let mut words = [""; MOST_WORDS + 1];
        let (count, command);
        (count, command, rest) = split(rest, &mut words)?;
        let not_understood = || {
            Fault::new(format!("{} is not an ns-2 movement command", cite(command.trim())))
                .help(FORMS)
        };
        let Some(statement) = read_command(&words[..count], numbers, not_understood)? else {
            continue;
        };
        match (&statement.order, rest.strip_prefix(JUMP)) {
            (Order::Head { to, .. }, Some(time)) => {
                let time = Some(numbers.read("time", time.trim())?);
                for (axis, value) in [(0, to.x), (1, to.y)] {
                    take(Statement {
                        node: statement.node,
                        time,
                        order: Order::Set { axis, value },
                    })?;
                }
            }
            _ => take(statement)?,
        }
    }
    Ok(())
}

/// Puts the first command's words in `words`. Returns their number, that command, and the rest.
fn split<'a>(line: &'a str, words: &mut [&'a str]) -> Result<(usize, &'a str, &'a str), Fault> {
    let bytes = line.as_bytes();
    let mut at = 0;
    let mut count = 0;
    let mut is_quoted = false;
    let mut braces = 0;
    let rest = loop {
        match bytes.get(at) {
            None | Some(b'#') => break "",
            Some(b';') => break &line[at + 1..],
            Some(b'"') => is_quoted = !is_quoted,
            Some(b'{') => braces += 1_i64,
            Some(b'}') => braces -= 1,
            Some(0..=b' ' | b'\\') => {}
            // A byte-order mark where files were joined, or a no-break space.
            Some(0x80..) if line[at..].starts_with(['\u{feff}', '\u{a0}']) => {
                at = line.ceil_char_boundary(at + 1) - 1
            }
            Some(_) => {
                let ends = |byte: &u8| matches!(byte, 0..=b'#' | b';' | b'{' | b'}' | 0xc2);
                let length =
                    1 + bytes[at + 1..].iter().position(ends).unwrap_or(bytes.len() - at - 1);
                if let Some(word) = words.get_mut(count) {
                    (*word, count) = (&line[at..at + length], count + 1);
                }
                at += length - 1;
            }
        }
        at += 1;
    };
    if is_quoted || braces != 0 {
        let help = "end the command with `\"`, or check whether the file was cut short";
        return Err(Fault::new("a quotation is not closed").help(help));
    }
    Ok((count, &line[..at], rest))
}

fn read_command(
    words: &[&str],
    numbers: &mut Numbers,
    not_understood: impl Fn() -> Fault,
) -> Result<Option<Statement>, Fault> {
    let is = |word: &str, name: &str| word.eq_ignore_ascii_case(name);
    let (time, words) = match *words {
        [] => return Ok(None),
        [set, god, ..] if is(set, "set") && is(god, "god_") => return Ok(None),
        [ns, at, time, ref rest @ ..] if is(at, "at") && is(ns.trim_end_matches('_'), "$ns") => {
            (Some(numbers.read("time", time)?), rest)
        }
        _ => (None, words),
    };
    let [subject, order @ ..] = words else { return Err(not_understood()) };
    if is(subject.trim_end_matches('_'), "$god") {
        return Ok(None);
    }
    let node = read_node(subject).ok_or_else(&not_understood)?;
    let order = match *order {
        [verb, x, y, speed] if is(verb, "setdest") => {
            let to = Point::new(coordinate(numbers, x)?, coordinate(numbers, y)?);
            match numbers.read("speed", speed)? {
                speed @ 0.0.. => Order::Head { to, speed },
                _ => return Err(Fault::new(format!("the speed {} is negative", cite(speed)))),
            }
        }
        [verb, ..] if is(verb, "setdest") => {
            return Err(Fault::new("`setdest` takes three numbers: x, y and a speed").help(FORMS));
        }
        [verb, axis, value] if is(verb, "set") => {
            let axis = ["X_", "Y_", "Z_"]
                .iter()
                .position(|name| is(axis, name))
                .ok_or_else(not_understood)?;
            let value = coordinate(numbers, value)?;
            if axis < 2 { Order::Set { axis: axis as u8, value } } else { Order::Rise(value) }
        }
        [verb] if is(verb, "start") || is(verb, "stop") => Order::Switch(is(verb, "start")),
        [verb, "0"] if is(verb, "random-motion") => Order::Nothing,
        _ => return Err(not_understood()),
    };
    Ok(Some(Statement { node, time, order }))
}

/// `$node_(7)`, or `$g(7)` as in the activity files of SUMO's exporter.
fn read_node(word: &str) -> Option<u64> {
    let open = word.bytes().position(|byte| byte == b'(')?;
    let array = &word[..open];
    let index = word[open + 1..].strip_suffix(')')?;
    let is_known = ["$node_", "$node", "$g"].iter().any(|name| name.eq_ignore_ascii_case(array));
    index.parse().ok().filter(|_| is_known)
}
