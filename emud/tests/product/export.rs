//! An exported ns-2 trace, as ns-3 and ns-2 themselves replay it.

use std::path::Path;

use emud_mobility::trace::{Options, Trace};
use emud_world::{Point, Seed, Source, Time};
use rand::RngExt;

use crate::desk::{Desk, desk_with, skip};

const NODES: usize = 12;
const SECONDS: u32 = 60;

/// Prints the same lines as `peers/ns3/replay.cc`. ns-2 brings a position up to date when it logs it.
const REPLAY_IN_NS2: &str = r#"
lassign $argv trace nodes seconds width height
set ns_ [new Simulator]
$ns_ trace-all [open /dev/null w]
set grid [new Topography]
$grid load_flatgrid $width $height
create-god $nodes
$ns_ node-config -adhocRouting DumbAgent -llType LL -macType Mac/802_11 -ifqType Queue/DropTail -ifqLen 5 \
    -antType Antenna/OmniAntenna -propType Propagation/TwoRayGround -phyType Phy/WirelessPhy \
    -channel [new Channel/WirelessChannel] -topoInstance $grid -movementTrace OFF
proc show {time node} {
    global node_
    $node_($node) log-movement
    puts "$time $node [$node_($node) set X_] [$node_($node) set Y_]"
}
for {set node 0} {$node < $nodes} {incr node} {
    set node_($node) [$ns_ node]
    $node_($node) random-motion 0
}
source $trace
for {set half 0} {$half <= 2 * $seconds} {incr half} {
    for {set node 0} {$node < $nodes} {incr node} {
        $ns_ at [expr $half / 2.0] "show [expr $half / 2.0] $node"
    }
}
$ns_ at [expr $seconds + 1] "exit 0"
$ns_ run
"#;

/// Nodes that walk, wait and jump, on both sides of the origin and along the edges of their area.
fn table() -> String {
    let random = &mut Seed(1).stream();
    let mut rows = String::from("time,node,x,y\n");
    for node in 0..NODES {
        let mut second = 0;
        let mut place = [0; 2];
        while second <= SECONDS {
            if random.random_bool(0.8) {
                place = [(); 2].map(|()| random.random_range(-3..4) * 150);
            }
            rows += &format!("{second},{node},{},{}\n", place[0], place[1]);
            second += random.random_range(0..5);
        }
    }
    rows
}

fn read(desk: &Desk, file: &str) -> Trace {
    Trace::read(&[Source::at(&desk.path(file)).unwrap()], &Options::default(), None).unwrap()
}

/// Every position that a simulator prints is the table's, moved into the grid, and the export's.
fn assert_replayed(desk: &Desk, printed: &str) {
    let [original, exported] = ["t.csv", "t.tcl"].map(|file| read(desk, file));
    let figures = |line: &str| line.split(' ').map(|word| word.parse().ok()).collect();
    let rows: Vec<Vec<f64>> = printed.lines().filter_map(figures).collect();
    assert_eq!(rows.len(), NODES * (2 * SECONDS as usize + 1), "{printed}");
    for row in rows {
        let [second, node, x, y] = row[..] else { panic!("{row:?}") };
        for (trace, offset) in [(&original, 450.0), (&exported, 0.0)] {
            let path = trace.nodes[node as usize].trajectory.as_ref().unwrap();
            let expected = path.position(Time::from_seconds(second));
            assert!(
                expected.distance(Point::new(x - offset, y - offset)) < 0.01,
                "{row:?}, {expected:?}"
            );
        }
    }
}

fn export(desk: &Desk) {
    desk.write("t.csv", &table());
    desk.emud("trace convert t.csv t.tcl").exits(0).complains("moved by 450 m in x and 450 m in y");
    assert!(desk.read("t.tcl").matches("# jump").count() > 20);
}

#[test]
fn ns3_replays_an_exported_trace_as_emud_does_jumps_included() {
    if !Path::new("/usr/include/ns3/ns2-mobility-helper.h").exists() {
        return skip("ns-3 is not installed");
    }
    let Some(desk) = desk_with(&["g++"]) else { return };
    export(&desk);
    desk.write("replay.cc", include_str!("../../../peers/ns3/replay.cc"));
    desk.shell(
        "g++ -std=c++17 -Wall -Werror -o replay replay.cc -lns3-core -lns3-network -lns3-mobility",
    )
    .exits(0);
    assert_replayed(
        &desk,
        &desk.shell(&format!("./replay t.tcl {NODES} {SECONDS}")).exits(0).stdout(),
    );
}

#[test]
fn ns2_takes_every_destination_of_an_exported_trace_and_replays_it_as_emud_does() {
    let Some(desk) = desk_with(&["ns"]) else { return };
    export(&desk);
    desk.write("replay.tcl", REPLAY_IN_NS2);
    let exported = desk.read("t.tcl");
    let grid = exported.lines().next().unwrap().split_once("load_flatgrid ").unwrap().1;
    let ran = desk.shell(&format!("ns replay.tcl t.tcl {NODES} {SECONDS} {grid}")).exits(0);
    assert_replayed(&desk, &ran.stdout());
}
