//! Traces whose positions can be worked out by hand.

use emud_world::Source;

use super::*;
use crate::Trajectory;
use crate::trace::{Format, Options, Trace};

const AT_ORIGIN: &str = "$node_(0) set X_ 0.0\n$node_(0) set Y_ 0.0\n$node_(0) set Z_ 0.0\n";

fn read(text: &str) -> Result<Vec<(String, Trajectory)>, Fault> {
    let options = Options { format: Some(Format::Ns2), ..Options::default() };
    let trace = Trace::read(&[Source::new("moves.tcl", text)], &options, None)?;
    Ok(trace.nodes.into_iter().map(|node| (node.id, node.trajectory.unwrap())).collect())
}

/// Checks node 0, which starts at the origin, against positions given as (time, x, y).
fn assert_passes(orders: &[(f64, &str)], positions: &[(f64, f64, f64)]) {
    let line = |(time, order): &(f64, &str)| format!("$ns_ at {time} \"$node_(0) {order}\"\n");
    let text = orders.iter().map(line).collect::<String>() + AT_ORIGIN;
    let trajectory = read(&text).unwrap().remove(0).1;
    for &(time, x, y) in positions {
        let found = trajectory.position(Time::from_seconds(time));
        assert!(found.distance(Point::new(x, y)) < 1e-6, "{found:?} at {time}");
    }
}

#[test]
fn a_node_waits_then_moves_at_its_speed_and_stops_on_arrival() {
    let positions = [(1.0, 0.0, 0.0), (7.0, 15.0, 20.0), (99.0, 30.0, 40.0)];
    assert_passes(&[(2.0, "setdest 30 40 5")], &positions);
}

#[test]
fn a_later_order_interrupts_a_leg_wherever_it_stands_in_the_file() {
    let orders = [(5.0, "setdest 50 100 2"), (0.0, "setdest 100 0 10")];
    assert_passes(&orders, &[(4.0, 40.0, 0.0), (15.0, 50.0, 20.0)]);
}

#[test]
fn of_two_orders_at_one_time_the_last_holds() {
    assert_passes(&[(1.0, "setdest 100 0 1"), (1.0, "setdest 0 100 1")], &[(11.0, 0.0, 10.0)]);
}

#[test]
fn speed_zero_stops_a_node_where_it_is() {
    assert_passes(&[(0.0, "setdest 100 0 10"), (3.0, "setdest 100 0 0")], &[(50.0, 30.0, 0.0)]);
}

#[test]
fn a_timed_position_is_a_jump_that_ends_the_leg() {
    let orders = [(0.0, "setdest 100 0 1"), (10.0, "set X_ -5"), (10.0, "set Y_ 7")];
    assert_passes(&orders, &[(9.0, 9.0, 0.0), (10.0, -5.0, 7.0), (20.0, -5.0, 7.0)]);
    let orders = [(10.0, "set X_ 5"), (10.0, "set Y_ 7"), (10.0, "setdest 5 100 1")];
    assert_passes(&orders, &[(9.0, 0.0, 0.0), (12.0, 5.0, 9.0)]);
}

#[test]
fn a_leg_too_slow_ever_to_end_keeps_its_speed() {
    assert_passes(&[(0.0, "setdest 1e6 0 1e-9")], &[(1e6, 1e-3, 0.0)]);
}

#[test]
fn nodes_come_in_numeric_order_and_bookkeeping_is_passed_over() {
    let text = "# by hand\r\nset god_ [God instance]\r\n$god_ set-dist 2 10 1\r\n\
                $ns_ at 3 \"$god_ set-dist 2 10 2\"\r\n\
                $node_(10) set X_ 1; $node_(10) set Y_ 2 ;# the depot\r\n\
                $ns_ at 4 {$node_(2) set Y_ 4}\r\n\t$ns at 4 \"\\$node(2)  set X_ 3\"";
    let fixed = |id: &str, x, y| (id.to_owned(), Trajectory::fixed(Point::new(x, y)));
    assert_eq!(read(text).unwrap(), [fixed("2", 3.0, 4.0), fixed("10", 1.0, 2.0)]);
}

#[test]
fn a_faulty_line_is_refused_with_its_number_and_cause() {
    for (line, cause) in [
        ("$ns_ at -1e9 \"$node_(0) setdest 1 1 1\"", "3 years before 0"),
        ("$ns_ at NaN \"$node_(0) setdest 1 1 1\"", "not a finite number"),
        ("$ns_ at 1e30 \"$node_(0) setdest 1 1 1\"", "further from 0"),
        ("$ns_ at 1 \"$node_(0) setdest 1 1 inf\"", "not a finite number"),
        ("$ns_ at 1 \"$node_(0) setdest 1 1 -2\"", "the speed `-2` is negative"),
        ("$ns_ at 1 \"$node_(0) setdest 1 1 1 1\"", "three numbers"),
        ("$ns_ at 1 \"$node_(0) setdest 1 1 1", "not closed"),
        ("$ns_ at 1 \"$node_(7) setdest 1 1 1\"", "node 7 has no starting position"),
        ("$node_(7) set X_ 1", "node 7 has no starting position"),
        ("$node_(0) set X_ 1e9", "further from 0"),
        ("$node_(0) set X_ 1,5", "another decimal mark"),
        ("$node_($i) set X_ 1", "not an ns-2 movement command"),
        ("time,node,x,y", "not an ns-2 movement command"),
    ] {
        let fault = read(&format!("{AT_ORIGIN}{line}\n")).unwrap_err();
        assert!(fault.line() == Some(4) && fault.cause().contains(cause), "{fault}");
    }
    assert!(read("nothing\n").unwrap_err().cause().contains("no nodes"));
}
