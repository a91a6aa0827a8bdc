use emud_world::Point;

use super::*;

const GROUND: [f64; 2] = [0.0; 2];

fn read(text: &str) -> Result<Buildings, Fault> {
    Buildings::read(&Source::new("file", text), BuildingOptions::default(), None)
}

fn polygons(shapes: &[&str]) -> Buildings {
    let polygon = |shape| format!("<poly type='building' shape='{shape}'/>");
    read(&format!("<additional>{}</additional>", String::from_iter(shapes.iter().map(polygon))))
        .unwrap()
}

/// The walls, and the centimetres inside.
fn between(buildings: &Buildings, [x, y, to_x, to_y]: [f64; 4], heights: [f64; 2]) -> (u32, f64) {
    let ends = [Point::new(x, y), Point::new(to_x, to_y)];
    let there = buildings.between(ends, heights);
    assert_eq!(there, buildings.between([ends[1], ends[0]], [heights[1], heights[0]]));
    (there.walls, (100.0 * there.metres).round())
}

const SQUARE: &str = "0,0 20,0 20,20 0,20 0,0";

#[test]
fn a_line_counts_each_wall_and_its_length_inside() {
    let buildings = polygons(&[SQUARE, "30,0 40,0 40,20 30,20 30,0"]);
    let cases = [
        ([-10.0, 5.0, 25.0, 5.0], (2, 2000.0)),
        ([-10.0, 5.0, 50.0, 5.0], (4, 3000.0)),
        ([5.0, 5.0, 25.0, 5.0], (1, 1500.0)),
        ([5.0, 5.0, 8.0, 9.0], (0, 500.0)),
        ([-10.0, 25.0, 50.0, 25.0], (0, 0.0)),
        ([-10.0, 5.0, -1.0, 5.0], (0, 0.0)),
        // Through two corners, past one, and up to a wall.
        ([-5.0, -5.0, 25.0, 25.0], (2, 2828.0)),
        ([-5.0, 15.0, 5.0, 25.0], (0, 0.0)),
        ([-5.0, 5.0, 5.0, -5.0], (0, 0.0)),
        ([-10.0, 5.0, 0.0, 5.0], (0, 0.0)),
        // From a wall inwards.
        ([0.0, 5.0, 8.0, 5.0], (1, 800.0)),
    ];
    for (line, expected) in cases {
        assert_eq!(between(&buildings, line, GROUND), expected, "{line:?}");
    }
}

#[test]
fn a_notch_is_outside_and_its_tip_is_no_wall() {
    let buildings = polygons(&["0,0 30,0 30,20 15,10 0,20 0,0"]);
    assert_eq!(between(&buildings, [-5.0, 15.0, 35.0, 15.0], GROUND), (4, 1500.0));
    assert_eq!(between(&buildings, [-5.0, 10.0, 35.0, 10.0], GROUND), (2, 3000.0));
}

#[test]
fn a_line_passes_over_a_roof_or_comes_in_through_it() {
    let buildings = polygons(&[SQUARE]);
    let across = [-10.0, 5.0, 30.0, 5.0];
    assert_eq!(between(&buildings, across, [10.0, 10.0]), (0, 0.0));
    assert_eq!(between(&buildings, across, [9.9, 9.9]), (2, 2000.0));
    assert_eq!(between(&buildings, across, [0.0, 41.0]), (0, 0.0));
    // It climbs 3 m in 4, meets the wall at 7.5 m, and leaves by the roof 2.5 m higher.
    assert_eq!(between(&buildings, across, [0.0, 30.0]), (2, 417.0));
    assert_eq!(between(&buildings, [5.0; 4], [2.0, 50.0]), (1, 800.0));
    assert_eq!(between(&buildings, [5.0; 4], [2.0, 10.0]), (1, 800.0));
    assert_eq!(between(&buildings, [25.0; 4], [2.0, 50.0]), (0, 0.0));
}

#[test]
fn outlines_that_are_open_or_cross_themselves_are_counted_in_one_warning() {
    let buildings =
        polygons(&[SQUARE, "0,0 9,0 9,9 0,9", "0,0 9,9 9,0 0,8 0,0", "0,0 1,1 2,2 0,0", ""]);
    assert_eq!(buildings.all().len(), 1);
    assert!(buildings.warning.unwrap().ends_with("cross themselves: 4"));
    let fault = read("<shapes><poly shape='0,0 9,0 9,9'/></shapes>").unwrap_err();
    assert!(fault.to_string().contains("every outline"), "{fault}");
}

#[test]
fn sumo_has_types_heights_filled_shapes_and_courtyards_that_are_joined_to_the_wall() {
    let buildings = read(
        "<additional><poly type='water' shape='0,0 9,0 9,9 0,0'/>
        <poly type='building.yes' fill='1' shape='0,0 9,0 9,9'><param key='height' value='30 m'/></poly>
        <poly type='building' shape='20,0 50,0 50,30 20,30 20,0 30,10 30,20 40,20 40,10 30,10 20,0'/>
        </additional>",
    )
    .unwrap();
    assert_eq!(Vec::from_iter(buildings.all().iter().map(|it| it.height)), [30.0, 10.0]);
    assert_eq!(between(&buildings, [15.0, 15.0, 55.0, 15.0], GROUND), (4, 2000.0));
    assert_eq!(between(&buildings, [15.0, 5.0, 55.0, 5.0], GROUND), (2, 3000.0));
}

/// At the equator, a ten-thousandth of a degree is 11.13 m east and 11.06 m north.
fn node(id: u32, east: u32, north: u32) -> String {
    format!("<node id='{id}' lon='0.000{east}' lat='0.000{north}'/>")
}

#[test]
fn a_multipolygon_has_its_courtyard_whatever_ways_make_its_rings() {
    let corners = [(0, 0), (3, 0), (3, 3), (0, 3), (1, 1), (2, 1), (2, 2), (1, 2)];
    let nodes = String::from_iter((1..).zip(corners).map(|(id, (x, y))| node(id, x, y)));
    let way = |id: u32, nodes: &[u32], tags: &str| {
        let nodes = String::from_iter(nodes.iter().map(|id| format!("<nd ref='{id}'/>")));
        format!("<way id='{id}'>{nodes}{tags}</way>")
    };
    let ways = [
        way(1, &[1, 2, 3], ""),
        way(2, &[1, 4, 3], "<tag k='building' v='yes'/>"),
        way(3, &[5, 6, 7, 8, 5], ""),
        way(4, &[1, 2, 99, 1], "<tag k='building' v='yes'/>"),
        way(5, &[1, 2, 3, 1], "<tag k='building' v='roof'/>"),
    ];
    let relation = "<relation id='1'><member type='way' ref='1' role='outer'/>
        <member type='way' ref='3' role='inner'/><member type='way' ref='2' role='outer'/>
        <tag k='type' v='multipolygon'/><tag k='building' v='yes'/><tag k='building:levels' v='5'/></relation>";
    let buildings = read(&format!("<osm>{nodes}{}{relation}</osm>", ways.concat())).unwrap();
    assert_eq!((buildings.all().len(), buildings.all()[0].height), (1, 15.0));
    assert_eq!(between(&buildings, [-5.0, 16.0, 40.0, 16.0], GROUND), (4, 2226.0));
    assert!(buildings.warning.unwrap().ends_with(": 1") && buildings.credit.is_some());
}

#[test]
fn geojson_has_holes_and_heights_and_its_other_polygons_are_no_buildings() {
    let ring = |from: f64, to: f64| {
        format!("[[{from},{from}],[{to},{from}],[{to},{to}],[{from},{to}],[{from},{from}]]")
    };
    let feature = |properties: &str| {
        let geometry = format!(
            r#"{{"type":"Polygon","coordinates":[{},{}]}}"#,
            ring(0.0, 3e-4),
            ring(1e-4, 2e-4)
        );
        format!(r#"{{"type":"Feature","properties":{properties},"geometry":{geometry}}}"#)
    };
    let features =
        [feature(r#"{"building":"yes","HEIGHT":25}"#), feature(r#"{"natural":"water"}"#)];
    let buildings =
        read(&format!(r#"{{"type":"FeatureCollection","features":[{}]}}"#, features.join(",")))
            .unwrap();
    assert_eq!(between(&buildings, [-5.0, 16.0, 40.0, 16.0], [24.0; 2]), (4, 2226.0));
    let in_metres = format!(r#"{{"type":"Polygon","coordinates":[{}]}}"#, ring(0.0, 20.0));
    assert!(read(&in_metres).unwrap_err().to_string().contains("coordinates: metres"));
}

#[test]
fn heights_read_as_mappers_write_them() {
    let height = |text: &str| match height_of(|key| (key == "height").then_some(text)) {
        Height::Metres(metres) => Some((metres * 100.0).round()),
        Height::Absent | Height::Unusable => None,
    };
    let cases = ["12", "12.5 m", "12,5", "40'6\"", "40 ft", "tall", "0", "99999"].map(height);
    assert_eq!(cases[..5], [1200.0, 1250.0, 1250.0, 1234.0, 1219.0].map(Some));
    assert_eq!(cases[5..], [None; 3]);
}

#[test]
fn a_generated_citys_blocks_leave_its_streets_free() {
    for (city, count) in [(StreetMap::town(), 64..65), (StreetMap::manhattan(), 600..760)] {
        let buildings = Buildings::of_blocks(&city);
        assert!(count.contains(&buildings.all().len()), "{}", buildings.all().len());
        for street in city.streets() {
            assert_eq!(buildings.between([street.points[0], street.points[1]], GROUND).walls, 0);
        }
    }
    let town = Buildings::of_blocks(&StreetMap::town());
    assert_eq!(between(&town, [0.0, 100.0, 400.0, 100.0], GROUND), (4, 36_000.0));
}

#[test]
fn heights_that_make_no_sense_are_counted_in_the_warning() {
    let polygon = |height| format!("<poly shape='{SQUARE}' height='{height}'/>");
    let polygons = String::from_iter(["0", "-5", "tall", "1e30", "", "7"].map(polygon));
    let buildings = read(&format!("<shapes>{polygons}</shapes>")).unwrap();
    assert_eq!(
        buildings.warning.unwrap(),
        "took 10 m for buildings whose heights make no sense: 4"
    );
}
