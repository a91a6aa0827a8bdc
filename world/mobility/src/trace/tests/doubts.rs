//! What is refused: files that are faulty, and files that could be read in two ways.

use super::*;

#[track_caller]
fn fault(text: &str) -> Fault {
    read_files(&[("trace.txt", text)], "").expect_err(text)
}

#[test]
fn a_doubtful_file_names_the_setting_that_settles_it() {
    for (text, setting, value, end) in [
        (
            "t,id,x,y\n01/02/2024 23:59:59,a,0,0\n02/02/2024 00:00:01,a,9,9",
            "dates",
            r#""day_first""#,
            2.0,
        ),
        ("t;id;x;y\n0;a;0;0\n1.500;a;900;9", "decimal", r#""comma""#, 1500.0),
        ("t,id,x,y\n01:00,a,0,0\n01:30,a,9,9", "time_unit", r#""s""#, 30.0),
        ("t,id,x,y\n45244.5,a,0,0\n45244.5001157407,a,9,9", "time_unit", r#""d""#, 10.0),
        ("t,id,x,y\n0,a,8.51234,47.1\n7,a,10.1,48.98765", "coordinates", r#""degrees""#, 7.0),
        (
            "a,2024-03-02 10:00:00,47.001,8.5\na,2024-03-02 10:00:04,47.002,8.5",
            "columns",
            r#"["node", "time", "lat", "lon"]"#,
            4.0,
        ),
        (
            "0 0 5 5\n0 1 6 5\n1 0 5 6\n1 1 6 6\n2 1 7 6",
            "columns",
            r#"["time", "node", "x", "y"]"#,
            2.0,
        ),
        ("t,bus,car,x,y\n0,1,1,0,0\n0,1,2,5,5\n3,2,1,0,0", "columns", r#"{"node": "car"}"#, 3.0),
        ("t,tier,x,y\n0,1,0,0\n0,2,5,5\n3,1,0,0", "columns", r#"{"node": 2}"#, 3.0),
        ("frame,id,x,y\n0,1,0,0\n6,1,5,5", "columns", r#"{"time": "frame"}"#, 6.0),
        (
            "t,tier,x,y\n0.0,1,0,0\n0.1,2,500,0\n0.2,1,1,0\n0.3,2,501,0",
            "columns",
            r#"{"node": "tier"}"#,
            0.3,
        ),
        ("user1,user2,came,went\n1,2,10,50", "columns", r#"["a", "b", "start", "end"]"#, 50.0),
        ("a,b,time,span\n1,2,20,500", "columns", r#"{"duration": "span"}"#, 520.0),
        (
            "id,date,time,x,y\na,2024-03-02,95959,0,0",
            "columns",
            r#"["node", "_", "time", "x", "y"]"#,
            95_959.0,
        ),
        ("t,id,x,y\n202401311259,a,0,0\n202401311300,a,9,9", "time_unit", r#""ms""#, 0.041),
        (
            "1,2008-02-02 15:36:08,116.5117,39.92\n1,2008-02-02 15:36:09,116.5113,39.93\n1,2008-02-02 15:36:10,116.5,96.06",
            "strays",
            r#""skip""#,
            2.0,
        ),
        (
            "t,id,x,y\n0,1,116.5117,39.92\n1,1,116.5113,39.93\n2,1,5,3",
            "coordinates",
            r#""degrees""#,
            2.0,
        ),
        ("t,i,j\n7,1,2\n14,1,2", "slot", r#""7s""#, 14.0),
        ("0 1 2 3 4 5 6 7 8 9 10 11", "dimensions", "3", 8.0),
    ] {
        let fault = fault(text);
        assert!(
            fault.to_string().contains(&format!("`{setting}")) && fault.line().is_some(),
            "{text}\n{fault}"
        );
        let value = value.replace(": 2}", r#": "2"}"#);
        assert_eq!(read(text, &format!(r#""{setting}": {value}"#)).end.seconds(), end, "{text}");
    }
}

#[test]
fn a_day_past_the_twelfth_settles_all_dates() {
    let trace = read("t,id,x,y\n01/12/2024 12:00,a,0,0\n01/13/2024 12:00,a,9,9", "");
    assert_eq!(trace.end.seconds(), 86_400.0);
}

#[test]
fn a_faulty_file_is_refused_with_its_line_and_cause() {
    const TABLE: &str = "time,node,x,y\n0,a,1.5,2\n1,a,1.5,2\n";
    const FCD: &str = "<fcd-export>\n<timestep time='1'>\n\n";
    const CONN: &str = "1 CONN 1 2 up\n\n\n";
    const EEL: &str = "0 nem:1 pathloss nem:2,5\n\n\n";
    for (start, rest, cause) in [
        (TABLE, "NaN,a,0,0", "not a finite number"),
        (TABLE, "2,a,inf,0", "not a finite number"),
        (TABLE, "2,a,NaN,NaN", "not a finite number"),
        (TABLE, "-2e8,a,0,0", "3 years before 0"),
        (TABLE, "1e30,a,0,0", "further from 0"),
        (TABLE, "2,a,1e9,0", "further from 0"),
        (TABLE, "2,a,1,5,2", "5 values"),
        (TABLE, "2,a,1", "missing"),
        (TABLE, "2,,1,1", "id is missing"),
        (TABLE, "1700000000,a,1,1", "counts from 1970"),
        (TABLE, "2024-13-01 10:00:00,a,1,1", "no date"),
        ("t,id,x,y\n0,1,1,1\n1,1,2,2\n", "1,NaN,0,0", "a node's number"),
        ("t,id,lat,lon\n0,a,1,1\n\n", "1,a,91,0", "latitude `91`"),
        ("a,b,start,end\n1,2,0,5\n\n", "1,2,9,8", "ends before it starts"),
        ("1 2 100 100 1 0\n1 2 300 400 2 200\n\n", "1 45 20 10 1 0", "ends before it starts"),
        ("0 1 1 5 2 2 9 3 3\n0 1 1 5 2 2 9 3 3\n\n", "0 1 1 5 2 2 4 3 3", "`4` follows `5`"),
        ("0 1 1 5 2 2 9 3 3\n0 1 1 5 2 2 9 3 3\n\n", "0 1 1 5 2 2 9 3 x", "not a number"),
        (FCD, "<vehicle id='a' x='1'/>", "has no `y`"),
        (FCD, "</timestep><timestep time='-0:01'/>", "negative"),
        (FCD, "", "ends before"),
        (
            "<kml><Placemark><Track>\n<when>2024-03-02</when>\n\n",
            "</Track>",
            "1 times, but 0 places",
        ),
        ("<kml><Placemark><Track>\n\n\n", "<when>soon</when>", "`soon` is no date"),
        ("<kml><Placemark><Track>\n\n\n", "<coord>8 91</coord>", "latitude `91`"),
        ("$GPGSV,1,1,00*79\n\n\n", "$GPGLL,4806.0,N,01130.0,E,100000,A*00", "checksum"),
        (
            "{\"type\": \"FeatureCollection\",\n\"features\": [\n\n",
            r#"{"type": "MovingPoint", "coordinates": [[1, 2]]}]}"#,
            "but 0 times",
        ),
        ("<graphml><graph>\n\n\n", "<node id='a'><data key='k'/></node>", "no `<key>`"),
        (
            "<scenario><devices><device id='1'/></devices>\n<links>\n\n",
            "<link node1='1' node2='2'/></links></scenario>",
            "the id `2`",
        ),
        ("a contact +0 +9 1 2 9\n\n\n", "a contact +9 +5 1 2 9", "does not end after"),
        ("s loop 0\n\n\n", "a contact 0 9 1 2 9 101", "the loss `101`"),
        (CONN, "2 CONN 1 2 sideways", "neither"),
        (CONN, "NaN CONN 1 2 down", "not a finite number"),
        (EEL, "inf nem:1 pathloss nem:2,5", "not a finite number"),
        (EEL, "1 nem:1 commeffect nem:2,0,0,120,0,0,0", "more than 100"),
        ("{\"nodes\": [],\n\"links\": [\n\n", "{\"source\": 1}]}", "`target`"),
    ] {
        let fault = fault(&format!("{start}{rest}"));
        assert!(fault.line() == Some(4) && fault.cause().contains(cause), "{rest}\n{fault}");
    }
}

#[test]
fn what_is_no_trace_or_cannot_be_settled_is_refused() {
    for text in [
        "",
        "Dear reader,\nhello world",
        "<html/>",
        "<osm/>",
        "{\"a\": [1]}",
        "name,price\ntea,3",
        "time,node,x,y\n",
        "1 2\n3 4",
        "0.0 100 200 5\n1.0 101 200 5\n2.0 102 201 5",
        "t,id,x,y\n22:00:00,a,0,0\n02:00:00,a,1,0\n07:00:00,a,2,0",
    ] {
        assert_eq!(fault(text).file(), Some("trace.txt"), "{text}");
    }
    assert!(fault(&format!("<gpx>{}", "<a>".repeat(300))).cause().contains("nested more than 256"));
}

#[test]
fn a_format_that_is_known_but_not_read_is_named() {
    let workbook = super::recorded::zipped("xl/workbook.xml", b"<workbook/>");
    for (bytes, name) in [
        (&b"\x0e\x10\0\0\0\0\0\0.FIT\0\0@"[..], "FIT"),
        (b"ULog\x01\x125\x01\0\0\x07", "ULog"),
        (b"#ROSBAG V2.0\nE\0\0\0\x04", "ROS bag"),
        (b"<TrainingCenterDatabase/>", "TCX"),
        (b"<gexf/>", "GEXF"),
        (b"graph [\n  node [\n id 1\n ]\n]", "GML"),
        (b"digraph G {\n 1 -> 2\n}", "DOT"),
        (b"AXXX001\nHFDTE020324\nB1000004806000N01130000EA0050000500", "IGC"),
        (b"!AIVDM,1,1,,A,13u?etPv2;0n:dDPwUM1U1Cb069D,0*24", "AIS"),
        (br#"{"type": "Topology", "arcs": []}"#, "TopoJSON"),
        (&workbook, "workbook"),
    ] {
        let fault = Trace::read(&[Source::new("f", bytes)], &Options::default(), None).unwrap_err();
        assert!(fault.cause().contains(name) && fault.file() == Some("f"), "{fault}");
    }
}

#[test]
fn a_line_or_an_archive_beyond_a_limit_gets_that_limit() {
    use std::io::Write;
    let long = |before: &str| [before.as_bytes(), &vec![b'x'; 65 << 20]].concat();
    let bomb = |line: &str| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        packer.write_all(line.repeat((4 << 20) / line.len()).as_bytes()).unwrap();
        packer.finish().unwrap().repeat(20)
    };
    for (bytes, limit) in [
        (long("Dear reader,\n"), "64 MiB"),
        (long("time,node,x,y\n"), "64 MiB"),
        (bomb("        \n"), "500 times"),
        (bomb("aaaaaaaa\n"), "500 times"),
        (super::recorded::zipped("doc.kml", &vec![b' '; 65 << 20]), "500 times"),
    ] {
        let fault = Trace::read(&[Source::new("f", bytes)], &Options::default(), None).unwrap_err();
        assert!(fault.cause().contains(limit), "{fault}");
    }
    let late = format!("{}time,x,y\n0,0,0\n9,9,9", "# a long preamble\n".repeat(40_000));
    assert_eq!(read(&late, "").end.seconds(), 9.0);
}
