//! Models, traces and links in a scenario.

use emud_scenario::{Scenario, load_text};
use emud_world::{Fault, Point, Time};

/// `FILE` stands for a file with this `trace` in it.
fn load(text: &str, trace: &str) -> Result<Scenario, Fault> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, trace).unwrap();
    load_text("t", &text.replace("FILE", file.path().to_str().unwrap()), &[])
}

fn places(scenario: &Scenario, seconds: f64) -> Vec<(f64, f64)> {
    let points =
        scenario.nodes.iter().map(|node| node.trajectory.position(Time::from_seconds(seconds)));
    points.map(|Point { x, y }| (x.round(), y.round())).collect()
}

fn moving(count: u8, mobility: &str) -> Scenario {
    load(&format!("duration: 200s\nnodes: {{n: {{count: {count}, mobility: {{{mobility}}}}}}}"), "")
        .unwrap()
}

fn names(scenario: &Scenario) -> Vec<&str> {
    scenario.nodes.iter().map(|node| &*node.name).collect()
}

#[test]
fn grids_lines_and_waypoints_are_where_they_are_written() {
    let grid = moving(3, "model: grid, spacing: 50m, origin: [5, 0]");
    assert_eq!(places(&grid, 0.0), [(5.0, 0.0), (55.0, 0.0), (5.0, 50.0)]);
    assert_eq!(places(&moving(3, "model: Line"), 9.0)[2], (200.0, 0.0));
    let timed = moving(1, "waypoints: [[10s, 0, 0], [20s, 100, 0]]");
    assert_eq!([5.0, 15.0, 99.0].map(|time| places(&timed, time)[0].0), [0.0, 50.0, 100.0]);
    let round = moving(1, "waypoints: [[0, 0], [100, 0]], speed: 10m/s, loop: true");
    assert_eq!([5.0, 17.0, 182.0].map(|time| places(&round, time)[0].0), [50.0, 30.0, 20.0]);
}

#[test]
fn random_models_keep_to_their_area_and_give_each_node_its_own_way() {
    for model in [
        "random",
        "random-waypoint",
        "random_walk",
        "random_direction",
        "Gauss-Markov",
        "reference_point_group",
    ] {
        let settings = format!("model: {model}, area: [300, 0.2km]");
        let few = moving(2, &settings);
        let many = moving(9, &settings);
        assert_eq!(places(&few, 150.0), places(&many, 150.0)[..2], "{model}");
        assert_ne!(places(&few, 150.0)[0], places(&few, 150.0)[1], "{model}");
        assert!(
            places(&many, 150.0)
                .iter()
                .all(|(x, y)| (0.0..=300.0).contains(x) && (0.0..=200.0).contains(y))
        );
    }
    let parties = moving(4, "model: reference_point_group, size: 2, radius: 10m, area: [9km, 9km]");
    let at = |index: usize| parties.nodes[index].trajectory.position(Time::from_seconds(77.0));
    assert!(
        at(0).distance(at(1)) <= 20.0
            && at(2).distance(at(3)) <= 20.0
            && at(1).distance(at(2)) > 20.0
    );
}

#[test]
fn a_traces_ids_become_names_and_its_length_the_duration() {
    let trace = "time,node,x,y\n0,route0.0,0,0\n0,a/b,0,0\n0,a_b,0,0\n0,A_B,0,0\n5,late,0,0\n9,late,1,1\n12,a/b,0,0";
    let scenario = load("nodes: {car: {mobility: {trace: FILE}}}", trace).unwrap();
    assert_eq!(names(&scenario), ["car-A_B", "car-a_b-1", "car-a_b-2", "car-late", "car-route0.0"]);
    let events: Vec<_> = scenario
        .events
        .iter()
        .map(|event| format!("{} {}", event.at, event.action.describe(&scenario)))
        .collect();
    assert_eq!(
        (scenario.duration.as_secs(), events),
        (12, vec!["5.000s car-late arrives".into(), "9.000s car-late leaves".into()])
    );
    let killing =
        load("nodes: {car: {mobility: {trace: FILE}}}\nevents: [{at: 2s, kill: car-late}]", trace);
    assert!(killing.unwrap_err().cause().contains("is not present at 2s"));
}

#[test]
fn degrees_share_the_maps_projection() {
    let map = "<osm><node id='1' lat='47' lon='8'/><node id='2' lat='47.001' lon='8'/>\
               <way id='1'><nd ref='1'/><nd ref='2'/><tag k='highway' v='primary'/></way></osm>";
    let nodes =
        "\nnodes: {n: {at: [{latitude: 47.001, longitude: 8}, {latitude: 47, longitude: 8}]}}";
    assert_eq!(
        places(&load(&format!("map: {{file: FILE}}{nodes}"), map).unwrap(), 0.0),
        [(0.0, 111.0), (0.0, 0.0)]
    );
    let text = "nodes: {post: {at: {latitude: 47, longitude: 8}}, bus: {mobility: {trace: FILE}}}";
    assert_eq!(
        places(&load(text, "time,id,lat,lon\n0,1,46.999,8").unwrap(), 0.0),
        [(0.0, 0.0), (0.0, -111.0)]
    );
}

#[test]
fn links_make_a_groups_nodes_unless_something_else_does() {
    assert_eq!(
        names(&load("nodes: {n: {links: [[a, b], [b, c]]}}", "").unwrap()),
        ["n-a", "n-b", "n-c"]
    );
    assert_eq!(load("nodes: {n: {count: 4, links: [[0, n-1]]}}", "").unwrap().nodes.len(), 4);
    let scenario = load(
        "nodes: {n: {links: {trace: FILE}, mobility: {model: line}}}",
        "a,b,start,end\n7,9,0,30",
    )
    .unwrap();
    assert_eq!(
        (names(&scenario), places(&scenario, 0.0)[1], scenario.duration.as_secs()),
        (vec!["n-7", "n-9"], (100.0, 0.0), 30)
    );
}

#[test]
fn a_faulty_setting_is_refused_where_it_stands() {
    for (group, words) in [
        ("mobility: {model: grid, speed: 1m/s}", "this model has no `speed`"),
        ("mobility: {model: random_walk, speed: [0m/s, 5m/s]}", "above 0"),
        ("mobility: {model: random_walk, speed: [9m/s, 5m/s]}", "lower value comes first"),
        ("mobility: {model: reference_point_group, area: [80, 80]}", "twice the `radius`"),
        ("count: 50000, mobility: {model: random_walk, interval: 1ms}", "would turn more than"),
        ("mobility: {waypoints: [[9s, 0, 0], [2s, 1, 1]]}", "earlier"),
        ("mobility: {trace: FILE}", "`links: {trace"),
        ("links: {trace: FILE, sped: 2}", "did you mean `speed`?"),
        ("links: {trace: FILE, speed: 0}", "factor"),
        ("links: {trace: FILE, nodes: [8]}", "no node `8`"),
        ("links: {trace: FILE, start: 1h}", "beyond the end"),
        ("count: 2, links: [[0, 2]]", "no node `2`"),
        ("links: [[a, a]]", "two different nodes"),
    ] {
        let fault =
            load(&format!("nodes:\n  n: {{{group}}}"), "a,b,start,end\n7,9,0,30").unwrap_err();
        assert!(fault.line() == Some(2) && fault.to_string().contains(words), "{fault}");
    }
}

#[test]
fn a_trace_that_loops_repeats_its_movement_presence_and_links() {
    let walk = "time,node,x,y\n0,a,0,0\n20,a,200,0\n5,b,0,0\n10,b,50,0";
    let moving =
        load("duration: 50s\nnodes: {n: {mobility: {trace: FILE, loop: true}}}", walk).unwrap();
    assert_eq!(
        [15.0, 20.0, 27.0, 47.0].map(|time| places(&moving, time)[0].0),
        [150.0, 0.0, 70.0, 70.0]
    );
    assert_eq!([19.0, 27.0].map(|time| places(&moving, time)[1].0), [50.0, 20.0]);
    let seconds = |stay: &emud_mobility::Stay| [stay.from, stay.until].map(Time::seconds);
    assert!(moving.nodes[0].presence.is_constant());
    let stays = moving.nodes[1].presence.stays().iter().map(seconds);
    assert_eq!(Vec::from_iter(stays), [[5.0, 10.0], [25.0, 30.0], [45.0, 50.0]]);

    let plan = "s loop 1\na contact 5 10 a b 0\na fixed b c 0";
    let linked = |duration: &str, settings: &str| {
        load(
            &format!("duration: {duration}\nnodes: {{n: {{links: {{trace: FILE{settings}}}}}}}"),
            plan,
        )
    };
    let spans = |scenario: Scenario| {
        Vec::from_iter(scenario.links.iter().map(|link| seconds(&link.stay)[0]))
    };
    assert_eq!(spans(linked("30s", "").unwrap()), [0.0, 5.0, 15.0, 25.0]);
    assert_eq!(spans(linked("30s", ", loop: false").unwrap()), [0.0, 5.0]);
    assert!(linked("forever", "").unwrap().warnings.concat().contains("not for ever"));
    assert!(linked("1h", ", speed: 1000000").unwrap_err().cause().contains("more than 10000000"));
}

#[test]
fn degrees_may_stand_wherever_a_position_does() {
    const NORTH: &str = "latitude: 47.001, longitude: 8.5";
    let north_at_20s = |node: &str, events: &str| {
        let anchor = "post: {at: {latitude: 47, longitude: 8.5}}";
        let scenario =
            load(&format!("nodes: {{{anchor}, n: {node}}}\nevents: [{events}]"), "").unwrap();
        places(&scenario, 20.0)[1]
    };
    for (node, events) in [
        (format!("{{mobility: {{model: line, origin: {{{NORTH}}}}}}}"), String::new()),
        (
            format!("{{mobility: {{waypoints: [[0s, 0, 0], {{time: 20s, {NORTH}}}]}}}}"),
            String::new(),
        ),
        (format!("{{mobility: {{waypoints: [[0s, 0, 0], [20s, {{{NORTH}}}]]}}}}"), String::new()),
        ("{at: [0, 0]}".into(), format!("{{at: 3s, move: {{node: n, to: {{{NORTH}}}}}}}")),
        ("{at: [0, 0]}".into(), format!("{{at: 3s, node: n, move: {{{NORTH}}}}}")),
    ] {
        assert_eq!(north_at_20s(&node, &events), (0.0, 111.0), "{node} {events}");
    }
    let adrift = format!(
        "nodes: {{n: {{at: [0, 0]}}}}\nevents: [{{at: 3s, move: {{node: n, to: {{{NORTH}}}}}}}]"
    );
    assert!(load(&adrift, "").unwrap_err().cause().contains("where on the Earth"));
}
