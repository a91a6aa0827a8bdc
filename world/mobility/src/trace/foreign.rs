//! Names the formats that people take for traces, and that emud does not read.

use emud_world::{Fault, Source, cite};

const TO_GPX: &str = "convert it to GPX, for example with GPSBabel";
const TO_CSV: &str = "export its positions as CSV";
const TO_GEOJSON: &str = "convert it to GeoJSON, for example with `ogr2ogr`";
const TO_GRAPHML: &str = "convert it to GraphML, for example with NetworkX";
const RUN_SUMO: &str = "run SUMO with `--fcd-output`, and give that file";
const IS_MAP: (&str, &str) = ("a map, not a trace", "a scenario takes it as `map: {file: FILE}`");
const IS_CAPTURE: (&str, &str) = ("a packet capture, not a trace", "`emud report` reads it");

/// A mark, its offset, what has it, and what to do.
const BINARY: [(&[u8], usize, &str, &str); 13] = [
    (b".FIT", 8, "a Garmin FIT file", TO_GPX),
    (
        b"ULog\x01",
        0,
        "a PX4 ULog",
        "convert it with `ulog2csv`, and give the table of global positions",
    ),
    (
        b"\xa3\x95\x80",
        0,
        "an ArduPilot DataFlash log",
        "convert it with `mavlogdump.py --types GPS --format csv`",
    ),
    (b"\xb5\x62", 0, "a u-blox UBX log", "convert it to NMEA"),
    (b"#ROSBAG", 0, "a ROS bag", TO_CSV),
    (b"\x89MCAP", 0, "an MCAP recording", TO_CSV),
    (b"PAR1", 0, "a Parquet table", TO_CSV),
    (b"\x89HDF", 0, "an HDF5 file", TO_CSV),
    (b"MATLAB ", 0, "a MATLAB file", TO_CSV),
    (b"\x93NUMPY", 0, "a NumPy array", TO_CSV),
    (b"SQLite format 3", 0, "an SQLite database or a GeoPackage", TO_CSV),
    (b"\0\0\x27\x0a", 0, "a shapefile", TO_GEOJSON),
    (b"%PDF", 0, "a PDF document", TO_CSV),
];

fn unread(what: &str, help: &str) -> Fault {
    Fault::new(format!("this is {what}, which emud does not read")).help(help)
}

fn misplaced((what, help): (&str, &str)) -> Fault {
    Fault::new(format!("this is {what}")).help(help)
}

/// For a file that is no text.
pub(super) fn binary(source: &Source) -> Option<Fault> {
    const CAPTURES: [[u8; 2]; 4] = [[0xa1, 0xb2], [0xd4, 0xc3], [0x4d, 0x3c], [0x0a, 0x0d]];
    let head = source.head(32).ok()?;
    let has = |mark: &[u8], at: usize| head.get(at..).is_some_and(|rest| rest.starts_with(mark));
    // Each MAVLink frame follows its time in microseconds.
    let is_telemetry = has(b"\0", 0) && (has(b"\xfd", 8) || has(b"\xfe", 8));
    let fault = if let Some((.., what, help)) = BINARY.iter().find(|(mark, at, ..)| has(mark, *at))
    {
        unread(what, help)
    } else if head.windows(9).any(|mark| mark == b"OSMHeader") {
        misplaced(IS_MAP)
    } else if CAPTURES.iter().any(|mark| has(mark, 0)) {
        misplaced(IS_CAPTURE)
    } else if is_telemetry {
        unread(
            "a MAVLink telemetry log",
            "convert it with `mavlogdump.py --types GLOBAL_POSITION_INT --format csv`",
        )
    } else {
        return None;
    };
    Some(fault.in_file(&source.name))
}

/// For XML with a root, in lower case, that no trace has.
pub(super) fn xml(root: &str) -> Fault {
    match root {
        "osm" | "net" => misplaced(IS_MAP),
        "trainingcenterdatabase" => unread("a Garmin TCX file", TO_GPX),
        "gexf" => unread("a graph in GEXF", TO_GRAPHML),
        "featurecollection" => unread("a file of GML features", TO_GEOJSON),
        "routes" | "additional" | "configuration" | "sumoconfiguration" => {
            unread("an input of SUMO's", RUN_SUMO)
        }
        "tripinfos" | "netstate" | "trajectories" | "emission-export" | "full-export" => {
            unread("another output of SUMO's than floating-car data", RUN_SUMO)
        }
        "events" | "population" => unread("a file of MATSim's", TO_CSV),
        "anim" => unread("an animation for NetAnim", TO_CSV),
        "workbook" => unread("a workbook", "save the sheet as CSV"),
        other => Fault::new(format!("this XML is no trace: it opens with {}", cite(&format!("<{other}>"))))
            .help("emud reads GPX, KML, GraphML, CORE's scenarios, and what SUMO writes with `--fcd-output`"),
    }
}

/// For a JSON object that is no trace, by its `type` and its keys.
pub(super) fn json(kind: &str, has: impl Fn(&str) -> bool) -> Fault {
    if kind == "Topology" {
        unread("TopoJSON", TO_GEOJSON)
    } else if ["locations", "timelineObjects", "semanticSegments"].into_iter().any(&has) {
        unread("a Google location history", TO_GPX)
    } else if has("vis") {
        unread("the output of batadv-vis", "have it write NetJSON")
    } else if kind.starts_with("Network") || kind.starts_with("Device") {
        Fault::new(format!("this NetJSON is a {}, which has no `links`", cite(kind)))
    } else {
        Fault::new("this JSON has neither `links` nor `features`").help(
            "a graph is `{\"nodes\": [{\"id\": …}], \"links\": [{\"source\": …, \"target\": …}]}`",
        )
    }
}

/// For a text that opens with these lines of code, if they give its format away.
pub(super) fn text(lines: &[&str]) -> Option<Fault> {
    let opening = &lines[..lines.len().min(30)];
    let starts = |mark: &str| opening.iter().any(|line| line.starts_with(mark));
    let opens = |words: &[&str], mark: char| {
        let is_first =
            |line: &&str| words.iter().any(|word| line.split([' ', mark]).next() == Some(word));
        opening.iter().take(4).any(is_first)
            && opening.iter().take(5).any(|line| line.contains(mark))
    };
    Some(if opening.first().is_some_and(|line| line.contains("!AIVD")) {
        unread("raw AIS", "decode it to a table, for example with `gpsdecode`")
    } else if starts("HFDTE") {
        unread("an IGC flight record", TO_GPX)
    } else if starts("FMT, 128") || starts("FMT,128") {
        unread(
            "an ArduPilot DataFlash log",
            "convert it with `mavlogdump.py --types GPS --format csv`",
        )
    } else if starts("QGC WPL") {
        unread("a drone's mission", "write its places as `waypoints` in the scenario")
    } else if starts("node n") && opening.iter().any(|line| line.contains("network-config")) {
        unread("a CORE scenario in the old IMN format", "have CORE save it as XML")
    } else if opens(&["graph", "digraph", "strict"], '{') {
        unread("a graph in Graphviz's DOT", TO_GRAPHML)
    } else if opens(&["graph"], '[') {
        unread("a graph in GML", TO_GRAPHML)
    } else if starts("*Vertices") || starts("*vertices") {
        unread("a graph in Pajek's format", TO_GRAPHML)
    } else if starts("Table: Links") || starts("Table: Topology") {
        unread("the output of OLSR's txtinfo", "ask its jsoninfo plug-in for `/topology`")
    } else if opening.iter().any(|line| line.contains("RINEX VERSION")) {
        unread("a RINEX file", "work out positions from it, as NMEA")
    } else if opening.windows(2).any(|two| {
        two[0].starts_with("1 ")
            && two[1].starts_with("2 ")
            && two[0].len() == 69
            && two[0].contains("U ")
    }) {
        unread("a set of orbital elements", "work out the satellites' contacts, as an ION plan")
    } else {
        return None;
    })
}
