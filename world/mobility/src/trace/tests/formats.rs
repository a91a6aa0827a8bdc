//! Each format, found by its content.

use super::*;
use crate::trace::Format;

fn point(x: f64, y: f64) -> Option<Point> {
    Some(Point::new(x, y))
}

#[test]
fn one_walk_reads_the_same_in_every_format_of_metres() {
    let fcd = "<fcd-export><timestep time='0'><vehicle id='0' x='10' y='5'/></timestep>\
               <timestep time='00:00:20'><person id='0' x='50' y='25'/></timestep></fcd-export>";
    for (format, text) in [
        (
            Format::Ns2,
            "$node_(0) set X_ 10\n$node_(0) set Y_ 5\n$ns_ at 0 \"$node_(0) setdest 50 25 2.23606797749979\"",
        ),
        (Format::Bonnmotion, "0 10 5 20 50 25 30 50 25"),
        (Format::Bonnmotion, "0 10 5 99 20 50 25 0"),
        (Format::Fcd, fcd),
        (Format::One, "0 20 0 100 0 100\n0 0 10 5\n20 0 50 25 7"),
        (Format::Csv, "time,node,x,y\n20,0,50,25\n0,0,10,5"),
        (Format::Csv, "# Time (ms)  ID  X [km]  Y [km]\n0 0 0.01 0.005\n20000 0 0.05 0.025"),
        (Format::Csv, "0.0 0 10 5\n20.0 0 50 25"),
        (
            Format::Csv,
            "{\"t\": 0, \"id\": 0, \"x\": 10, \"y\": 5}\n{\"t\": 20, \"id\": 0, \"x\": 50, \"y\": 25}",
        ),
    ] {
        let trace = read(text, "");
        assert_eq!((trace.format, trace.ids()), (format, vec!["0"]), "{text}");
        assert!(trace.at("0", 5.0).unwrap().distance(Point::new(20.0, 10.0)) < 1e-6, "{text}");
    }
}

#[test]
fn a_thousandth_of_a_degree_north_is_111_metres_in_every_format_of_degrees() {
    let fix = |latitude, second| {
        format!("<trkpt lat='{latitude}' lon='8.5'><time>2024-03-02T10:00:{second}Z</time></trkpt>")
    };
    let track = |name, to| {
        format!("<trk><name>{name}</name><trkseg>{}{}</trkseg></trk>", fix(47.0, 10), fix(to, 30))
    };
    let gpx = format!("<gpx><trk/>{}{}</gpx>", track(1, 47.0), track(2, 47.002));
    let step = |time, to| {
        format!(
            "<timestep time='{time}'><vehicle id='1' x='8.5' y='47' speed='0'/><vehicle id='2' x='8.5' y='{to}' speed='11'/></timestep>"
        )
    };
    let fcd = format!("<fcd-export>{}{}</fcd-export>", step(0, 47.0), step(20, 47.002));
    let rows = |row: fn(u8, u8, f64) -> String| {
        [(1, 10, 47.0), (2, 10, 47.0), (1, 30, 47.0), (2, 30, 47.002)]
            .map(|(id, second, north)| row(id, second, north) + "\n")
            .concat()
    };
    for text in [
        gpx,
        fcd,
        "0 nem:1 location gps 47,8.5,0\n0 nem:2 location gps 47,8.5,0\n10 nem:2 location gps 47.001,8.5,0\n20 nem:2 location gps 48,8.5,0".into(),
        "Lon;Lat;Taxi ID;Date;Time\n".to_owned() + &rows(|id, s, north| format!("8,5;{};{id};2.3.2024;10:00:{s}", north.to_string().replace('.', ","))),
        "X,Y,id,trajectory_id,t\n".to_owned() + &rows(|id, s, north| format!("8.5,{north},{id}{s},{id},17000000{s}000")),
        "wkt|car|when\n".to_owned() + &rows(|id, s, north| format!("POINT (8.5 {north})|{id}|Mar 2, 2024 10:00:{s} AM")),
        rows(|id, s, north| format!("{id};2024-03-02 10:00:{s}+01;POINT({north} 8.5)")),
        rows(|id, s, north| format!("{id} 2024-03-02 10:00:{s} 116.4 {north:.3}")),
    ] {
        let apart = read(&text, "").apart(["1", "2"], 10.0);
        assert!((apart - 111.17).abs() < 0.01, "{apart} m in {text}");
    }
}

#[test]
fn a_folder_is_one_trace_with_ids_from_the_names_of_its_files_or_folders() {
    let cabs = [
        ("c/README", "Cabs."),
        ("c/new_b.txt", "47.001 8.5 0 1700000020\n47.0 8.5 1 1700000000"),
        ("c/new_a.txt", "47.0 8.5 0 1700000010"),
        ("c/new_c.txt", ""),
    ];
    let trace = read_files(&cabs, "").unwrap();
    assert_eq!(
        (trace.ids(), trace.apart(["a", "b"], 20.0).round(), trace.at("a", 9.0)),
        (vec!["a", "b"], 111.0, None)
    );

    let plt = |hour| {
        let fix = |minute| format!("47.0,8.5,0,30,45244.5,2023-11-14,{hour}:{minute}:00\n");
        format!(
            "Geolife trajectory\nWGS 84\nAltitude is in Feet\nReserved 3\n0,2,255,My Track,0,0,2,8421376\n0\n{}{}",
            fix(10),
            fix(20)
        )
    };
    let trace =
        read_files(&[("007/Trajectory/a.plt", &plt(10)), ("007/Trajectory/b.plt", &plt(11))], "")
            .unwrap();
    assert_eq!((trace.format, trace.ids()), (Format::Geolife, vec!["007"]));
    assert_eq!(
        [600.0, 601.0, 3600.0].map(|time| trace.at("007", time).is_some()),
        [true, false, true]
    );
}

#[test]
fn two_contacts_read_the_same_in_every_format() {
    for (format, text) in [
        (Format::Contacts, "1 2 20 60 1 0\n2 3 40 80 1 0\n2 1 25 55 1 0"),
        (Format::Contacts, "1.0e0 2.0e0 2e1 6e1\n2.0e0 3.0e0 4e1 8e1"),
        (Format::Contacts, "2,3,40,80\n1,2,20,60"),
        (
            Format::Contacts,
            "Source;Target;Start;Duration (min)\n1;2;20;0,66666667\n3;2;40;0,66666667",
        ),
        (Format::Contacts, "time,a,b,state\n20,1,2,UP\n40,2,3,up\n60,2,1,down\n80,2,3,down"),
        (Format::Slots, "40 1 2 NUR PAT\n60 1 2 NUR PAT\n60 2 3 PAT MED\n80 2 3 PAT MED"),
        (
            Format::Conn,
            "20 CONN 1 2 up\n25 CONN 2 1 up\n30 C M1 1 3 9\n40 CONN 2 3 up\n55 CONN 2 1 down\n60 CONN 1 2 down\n80 CONN 2 3 down",
        ),
        (
            Format::Eel,
            "20 nem:1 pathloss nem:2,60\n40 nem:2 pathloss nem:3,95\n60 nem:1 pathloss nem:2,200\n80 nem:3 pathloss nem:2,110",
        ),
    ] {
        let trace = read(text, "");
        assert_eq!(
            (trace.format, trace.meetings(None)),
            (format, vec!["1-2 20..60".into(), "2-3 40..80".into()]),
            "{text}"
        );
    }
    assert_eq!(read("node1,node2,start,end\na,b,7,7", "").meetings(None), ["a-b 7..8"]);
}

#[test]
fn link_quality_becomes_loss_in_each_direction() {
    let eel = "-Inf nem:1 pathloss nem:2,95,100\n5 nem:1 commeffect nem:2,0.03,0,20,0,0,0";
    assert_eq!(read(eel, "").losses(), ["1>2 at 0: 25%", "2>1 at 0: 50%", "1>2 at 5: 40%"]);
    assert_eq!(read(eel, "").links[2].quality.as_ref().unwrap().delay, "30ms".parse().ok());
    assert_eq!(read(eel, r#""path_loss": [95, 100]"#).losses(), ["1>2 at 0: 0%", "1>2 at 5: 20%"]);

    let graph = |kind, link| {
        format!(
            r#"{{{kind} "nodes": [{{"id": "c"}}], "links": [{{"source": "a", "target": "b", {link}}}]}}"#
        )
    };
    let olsr = read(&graph(r#""type": "NetworkGraph", "metric": "ETX","#, r#""cost": 4096"#), "");
    assert_eq!(
        (olsr.format, olsr.losses()),
        (Format::Netjson, vec!["a>b at 0: 50%".into(), "b>a at 0: 50%".into()])
    );
    let lab = read(&graph("", r#""source_tq": 0.9, "target_tq": 0"#), "");
    assert_eq!(
        (lab.format, lab.ids(), lab.losses()),
        (Format::Meshnet, vec!["a", "b", "c"], vec!["a>b at 0: 10%".into()])
    );
}

const SHIFTS: &str = "time,node,x,y\n0,car10,0,0\n10,car10,100,0\n100,car10,100,0\n20,car9,0,0\n30,car9,0,100\n50,post,7,7";

#[test]
fn a_node_is_there_from_its_first_position_to_its_last() {
    let there = |settings, id| {
        [19.0, 20.0, 30.0, 31.0, 500.0]
            .map(|time| u8::from(read(SHIFTS, settings).at(id, time).is_some()))
    };
    assert_eq!(there("", "car9"), [0, 1, 1, 0, 0]);
    assert_eq!(there("", "post"), [0, 0, 0, 0, 1]);
    assert_eq!(there(r#""presence": "always""#, "car9"), [1; 5]);
    assert_eq!(there(r#""gap": "1min""#, "car10"), [0, 0, 0, 0, 1]);
}

#[test]
fn a_vehicle_that_sumo_leaves_out_for_a_while_is_away() {
    let step = |time| {
        format!(
            "<timestep time='{time}'>{}</timestep>",
            if time == 2 { "" } else { "<vehicle id='v' x='1' y='2'/>" }
        )
    };
    let trace =
        read(&format!("<fcd-export>{}</fcd-export>", [0, 1, 2, 3, 9].map(step).concat()), "");
    assert_eq!([0.5, 2.0, 5.0].map(|time| trace.at("v", time).is_some()), [true, false, true]);
}

#[test]
fn start_speed_and_nodes_choose_a_part() {
    assert_eq!(read(SHIFTS, "").ids(), ["car9", "car10", "post"]);
    let part = read(SHIFTS, r#""start": "25s", "speed": 5, "nodes": ["car*"]"#);
    assert_eq!((part.ids(), part.end.seconds()), (vec!["car9", "car10"], 15.0));
    assert_eq!(
        [0.0, 0.5, 1.5].map(|time| part.at("car9", time)),
        [point(0.0, 50.0), point(0.0, 75.0), None]
    );
    let alone = read(SHIFTS, r#""start": "first", "nodes": ["car9"]"#);
    assert_eq!((alone.at("car9", 0.0), alone.end.seconds()), (point(0.0, 0.0), 10.0));
    let dated = "t,id,x,y\n2024-03-02 10:00,a,0,0\n2024-03-02 10:10,a,600,0";
    assert_eq!(read(dated, r#""start": "2024-03-02 10:01""#).at("a", 0.0), point(60.0, 0.0));
}

#[test]
fn encounters_have_the_figures_that_their_contacts_give() {
    let trace = read("a,b,start,end\n1,2,0,10\n1,2,40,60\n2,3,50,100", "");
    let found = trace.encounters(&trace.contacts(None).unwrap());
    let figures =
        |spread: Option<crate::trace::Spread>| spread.map(|s| [s.min, s.median, s.max]).unwrap();
    assert_eq!(figures(found.contact_time), [10.0, 20.0, 50.0]);
    assert_eq!(figures(found.inter_contact_time), [30.0; 3]);
    assert_eq!(figures(found.degree), [0.3, 0.5, 0.8]);
    // Three parts for 30 s, one for 10 s, and two otherwise.
    assert_eq!((figures(found.partitions), found.partitions.unwrap().mean), ([1.0, 2.0, 3.0], 2.2));
    assert_eq!(read(SHIFTS, "").meetings(Some(110.0)), ["car9-car10 20..25", "car10-post 50..100"]);
}

#[test]
fn columns_are_known_by_their_content_where_their_names_or_places_say_little() {
    for text in [
        "1 100.5 200.5 0\n1 110.5 200.5 10\n2 300.5 400.5 0\n2 310.5 400.5 10",
        "0 100.5 200.5 1\n10 110.5 200.5 1\n0 300.5 400.5 2\n10 310.5 400.5 2",
    ] {
        assert_eq!(read(text, "").at("2", 5.0), point(305.5, 400.5), "{text}");
    }
    for text in [
        "time,a,b,type\n20,1,2,up\n60,1,2,down",
        "user1,user2,timestamp_start,timestamp_end\n1,2,20,60",
        "a,b,start_of_contact,end_of_contact\n1,2,20,60",
        "a,b,start_time,end_time\n1,2,20,60",
    ] {
        assert_eq!(read(text, "").meetings(None), ["1-2 20..60"], "{text}");
    }
    let south = read("t,lat,ns,lon,ew\n0,33.900,S,70.4,W\n9,33.901,S,70.4,W\n20,91,N,181,E", "");
    assert_eq!(south.at("trace", 0.0).map(|point| point.y.round()), Some(111.0));
    let by_place = r#"{"graph": {}, "nodes": [{"id": "a"}, {"id": "b"}], "edges": [{"source": 0, "target": 1}]}"#;
    assert_eq!(read(by_place, "").ids(), ["a", "b"]);
    let twins = [("a/track.csv", "t,x,y\n0,1,1"), ("b/track.csv", "t,x,y\n0,9,9")];
    assert_eq!(read_files(&twins, "").unwrap().ids(), ["b-track", "track"]);
}

#[test]
fn a_trace_with_times_before_0_starts_where_it_has_got_to() {
    for text in [
        "$node_(0) set X_ 0\n$node_(0) set Y_ 0\n$ns_ at -5 \"$node_(0) setdest 200 0 10\"",
        "time,node,x,y\n-5,0,0,0\n15,0,200,0\n-4,gone,0,0\n-2,gone,9,9",
        "<fcd-export><timestep time='-5'><vehicle id='0' x='0' y='0'/></timestep>\
         <timestep time='15'><vehicle id='0' x='200' y='0'/></timestep></fcd-export>",
    ] {
        let trace = read(text, "");
        assert_eq!(
            (trace.ids(), trace.at("0", 0.0), trace.end.seconds()),
            (vec!["0"], point(50.0, 0.0), 15.0)
        );
        let whole = read(text, r#""start": "first""#);
        assert_eq!((whole.at("0", 0.0), whole.end.seconds()), (point(0.0, 0.0), 20.0), "{text}");
    }
    for text in ["a,b,start,end\n1,2,-20,7\n2,3,-9,-1", "-20 CONN 1 2 up\n7 CONN 1 2 down"] {
        assert_eq!(read(text, "").meetings(None), ["1-2 0..7"], "{text}");
    }
}
