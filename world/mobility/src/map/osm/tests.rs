//! Extracts as they are really exported.

use super::*;

/// Nodes 1 to 9 are three rows of three on the equator, from the south-west, 0.001° apart.
fn nodes() -> String {
    let node = |id: u8| {
        let row = (id - 1) / 3;
        let column = (id - 1) % 3;
        format!("<node id='{id}' lat='0.00{row}' lon='0.00{column}'/>\n")
    };
    (1..=9).map(node).collect()
}

/// A residential street, unless `tags` such as `oneway=yes,access=no` say otherwise.
fn way(id: u8, nodes: &[u8], tags: &str) -> String {
    let nodes: String = nodes.iter().map(|node| format!("<nd ref='{node}'/>")).collect();
    let tags: String = format!("highway=residential,{tags}")
        .split(',')
        .filter_map(|tag| tag.split_once('='))
        .map(|(key, value)| format!("<tag k='{key}' v='{value}'/>"))
        .collect();
    format!("<way id='{id}'>{nodes}{tags}</way>\n")
}

fn read(body: &str) -> Result<StreetMap, Fault> {
    StreetMap::read(&Source::new("city.osm", format!("<osm>\n{body}</osm>")))
}

/// The street from node 4 to node 6, with `tags`, across a two-way ring road.
fn ring_and_street(tags: &str) -> StreetMap {
    read(&(nodes() + &way(1, &[1, 2, 3, 6, 9, 8, 7, 4, 1], "") + &way(2, &[4, 5, 6], tags)))
        .unwrap()
}

/// The lanes of that street, as whether each runs east, and its limit.
fn lanes_across(tags: &str) -> Vec<(bool, f64)> {
    let map = ring_and_street(tags);
    let across = map.roads.edge_weights().filter(|lane| (lane.length - 222.6).abs() < 0.1);
    across.map(|lane| (lane.first_heading().east > 0.0, lane.speed_limit)).collect()
}

#[test]
fn one_way_streets_are_honoured_in_every_spelling() {
    let (east, west, both): (&[bool], &[bool], &[bool]) = (&[true], &[false], &[true, false]);
    for (tags, expected) in [
        ("", both),
        ("oneway=no", both),
        ("oneway=yes", east),
        ("oneway=True", east),
        ("oneway=1", east),
        ("oneway=-1", west),
        ("oneway=reverse", west),
        ("junction=roundabout", east),
        ("highway=motorway", east),
        ("highway=motorway,oneway=no", both),
    ] {
        let eastward: Vec<_> = lanes_across(tags).iter().map(|lane| lane.0).collect();
        assert_eq!(eastward, expected, "{tags}");
    }
}

#[test]
fn ways_that_are_closed_to_cars_are_left_out() {
    for tags in ["highway=footway", "highway=service", "access=private", "motorcar=no", "area=yes"]
    {
        assert_eq!(lanes_across(tags), [], "{tags}");
    }
    for tags in ["access=no,motor_vehicle=yes", "access=destination", "highway=primary_link"] {
        assert_eq!(lanes_across(tags).len(), 2, "{tags}");
    }
}

#[test]
fn speed_limits_are_kilometres_an_hour_unless_they_say_otherwise() {
    let limit = |value: &str| lanes_across(&format!("maxspeed={value}"))[0].1;
    assert!((limit("36") - 10.0).abs() < 1e-9);
    assert!((limit("25 mph") - 11.176).abs() < 1e-9);
    assert!((limit("72;36") - 10.0).abs() < 1e-9);
    for unknown in ["none", "DE:urban", "0", "-5", "NaN"] {
        assert_eq!(limit(unknown), f64::INFINITY);
    }
}

#[test]
fn shape_nodes_and_joints_in_a_straight_street_are_not_intersections() {
    let found = ring_and_street("").intersections();
    for expected in [Point::new(0.0, 110.57), Point::new(222.64, 110.57), Point::default()] {
        assert!(found.iter().any(|point| point.distance(expected) < 0.1), "{found:?}");
    }
    assert_eq!(found.len(), 3);
    let joined = read(&(nodes() + &way(1, &[1, 2], "") + &way(2, &[2, 3], "maxspeed=30")));
    assert_eq!(joined.unwrap().intersections(), []);
}

#[test]
fn a_light_in_mid_block_faces_both_ways() {
    let light = "<node id='2' lat='0' lon='0.001'><tag k='highway' v='traffic_signals'/></node>";
    let map = read(&(light.to_owned() + &nodes() + &way(1, &[1, 2, 3], ""))).unwrap();
    assert_eq!(map.roads.edge_weights().filter(|lane| lane.light.is_some()).count(), 2);
    assert_eq!(map.intersections(), []);
}

#[test]
fn a_way_that_leaves_the_extract_is_not_joined_across_the_gap() {
    let map = read(&(way(1, &[50, 1, 2, 51, 7, 8, 52, 9], "") + &nodes())).unwrap();
    let lengths = map.streets().into_iter().map(|s| s.points[0].distance(s.points[1]).round());
    assert_eq!(Vec::from_iter(lengths), [111.0, 111.0]);
}

#[test]
fn deleted_and_repeated_elements_add_nothing() {
    let street = way(1, &[1, 2, 2, 3], "");
    let deleted = way(2, &[2, 5], "").replace("<way", "<way action='delete'");
    let gone = "<node id='70' visible='false'/><way id='1'><nd ref='1'/></way>";
    let copy = way(3, &[1, 2, 3], "");
    let map = read(&[&nodes(), &nodes(), &street, &street, &deleted, gone].concat()).unwrap();
    assert_eq!(map.streets().len(), 1);
    assert_eq!(read(&(nodes() + &street + &copy)).unwrap().streets().len(), 2);
}

#[test]
fn cars_keep_out_of_streets_from_which_there_is_no_return() {
    let ring = way(1, &[1, 2, 5, 4, 1], "oneway=yes");
    let map = read(&(nodes() + &ring + &way(2, &[5, 6, 9], "oneway=yes"))).unwrap();
    let drivable: f64 = map.roads.edge_weights().map(|lane| lane.length).sum();
    assert!((drivable - 2.0 * (111.32 + 110.57)).abs() < 0.1);
    assert!(map.credit().unwrap().contains("OpenStreetMap"));
}

#[test]
fn a_faulty_map_is_refused_with_its_line_and_cause() {
    let far = "<node id='1' lat='40' lon='-74'/>\n<node id='2' lat='40.1' lon='-74'/>\n\
               <node id='3' lat='0' lon='0'/>\n";
    for (body, line, cause) in [
        ("\n<node id='1' lat='91' lon='0'/>".into(), Some(3), "latitude `91`"),
        ("<node id='1' lat='1' lon='NaN'/>".into(), Some(2), "longitude `NaN`"),
        ("<node id='1' lat='1'/>".into(), Some(2), "has no `lon`"),
        ("<way id='1'>\n<nd ref='x'/></way>".into(), Some(3), "`ref` is `x`"),
        ("<way id='1'>\n</node>".into(), Some(3), "damaged"),
        (far.to_owned() + &way(1, &[1, 2, 3], ""), Some(4), "km from the middle"),
        (nodes(), None, "no street"),
        (nodes() + &way(1, &[1, 2], "oneway=yes"), None, "none leads back"),
    ] {
        let fault = read(&body).unwrap_err();
        assert!(fault.line() == line && fault.cause().contains(cause), "{fault}");
    }
}

#[test]
fn a_file_cut_short_anywhere_is_refused() {
    let whole = format!("<?xml version='1.0'?>\n<osm>{}{}</osm>", nodes(), way(1, &[1, 2], ""));
    let read = |length| StreetMap::read(&Source::new("city.osm", &whole[..length]));
    assert!(read(whole.len()).is_ok());
    assert!((0..whole.len()).all(|length| read(length).is_err()));
}
