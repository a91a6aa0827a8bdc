//! Units in headers, clocks and positions in doubt, and headers that could pass for titles.

use super::*;

#[track_caller]
fn refusal(text: &str) -> String {
    read_files(&[("trace.txt", text)], "").expect_err(text).to_string()
}

#[test]
fn a_unit_of_time_is_used_however_it_is_attached() {
    for (name, six_seconds) in [
        ("time(millisecond)", 6e3),
        ("Time [ms since boot]", 6e3),
        ("time {in msec}", 6e3),
        ("time_millis", 6e3),
        ("time in milliseconds", 6e3),
        ("t/ms", 6e3),
        ("timestampMs", 6e3),
        ("TIMEMS", 6e3),
        ("ms_time", 6e3),
        ("millis", 6e3),
        ("millis_since_start", 6e3),
        ("time_boot_ms", 6e3),
        ("elapsed-ms", 6e3),
        ("TimeUS", 6e6),
        ("time_usec", 6e6),
        ("Zeit (µs)", 6e6),
        ("sim.time.nanos", 6e9),
        ("time_min", 0.1),
        ("time (minutes)", 0.1),
    ] {
        let trace = read(&format!("{name},x,y\n0,0,0\n{six_seconds},30,0"), "");
        assert_eq!(trace.end.seconds(), 6.0, "{name}");
    }
    for below in ["ms,km,km", "[ms],[km],[km]", "# a note\n(ms),(km),(km)\n"] {
        let trace = read(&format!("time,x,y\n{below}\n0,0,0\n6000,0.03,0"), "");
        assert_eq!(trace.at("trace", 3.0), Some(Point::new(15.0, 0.0)), "{below}");
    }
}

#[test]
fn a_unit_of_length_or_angle_is_used_however_it_is_attached() {
    let semicircles = 2_f64.powi(31) / 180.0;
    for (names, scale) in [
        ("lat_e7,lon_e7", 1e7),
        ("latitudeE6,longitudeE6", 1e6),
        ("lat (degE7),lon (degE7)", 1e7),
        ("lat [1e-7 deg],lon [1e-7 deg]", 1e7),
        ("lat_rad,lon_rad", 1_f64.to_radians()),
        ("y (radians),x (radians)", 1_f64.to_radians()),
        ("position_lat (semicircles),position_long (semicircles)", semicircles),
        ("Latitude (°N),Longitude (decimal degrees)", 1.0),
    ] {
        let row = |time, north: f64| format!("{time},{},{}\n", north * scale, 8.5 * scale);
        let trace = read(&format!("time,{names}\n{}{}", row(0, 47.0), row(10, 47.001)), "");
        assert_eq!(trace.at("trace", 10.0).unwrap().y.round(), 111.0, "{names}");
    }
    for (names, metres) in [
        ("x_ft,y_ft", 0.3048),
        ("xKm,yKm", 1e3),
        ("x in yards,y in yards", 0.9144),
        ("x/cm,y/cm", 0.01),
    ] {
        let trace = read(&format!("time,{names}\n0,0,0\n10,1000,0"), "");
        assert!((trace.at("trace", 10.0).unwrap().x - 1000.0 * metres).abs() < 1e-9, "{names}");
    }
    let west = read("time,lat,lon (°W)\n0,0.5,74.001\n10,0.5,74.000", "");
    assert_eq!(west.at("trace", 10.0).unwrap().x.round(), 111.0);
}

#[test]
fn each_column_of_a_contact_has_its_own_unit() {
    let trace = read("a,b,start_s,end_ms,latency_us,loss_pct\n1,2,20,60000,1500,25", "");
    assert_eq!(trace.meetings(None), ["1-2 20..60"]);
    assert_eq!(trace.losses(), ["1>2 at 20: 25%"]);
    assert_eq!(trace.links[0].quality.as_ref().unwrap().delay, "1.5ms".parse().ok());
}

#[test]
fn a_unit_that_is_unknown_or_does_not_fit_is_refused() {
    for (header, column) in [
        ("time_ticks,node,x,y", "time_ticks"),
        ("time (fortnights),node,x,y", "time (fortnights)"),
        ("time_pulses,node,x,y", "time_pulses"),
        ("time_100ms,node,x,y", "time_100ms"),
        ("time (0.1 s),node,x,y", "time (0.1 s)"),
        ("time (m),node,x,y", "time (m)"),
        ("time,node,x,y\nticks,,m,m", "time"),
        ("time,node,x_px,y_px", "x_px"),
        ("time,node,lat (m),lon (m)", "lon (m)"),
        ("a,b,start,end (frames)", "end (frames)"),
        ("a,b,start_beats,end_beats", "start_beats"),
        ("a,b,start,duration [slots]", "duration [slots]"),
    ] {
        let said = refusal(&format!("{header}\n0,1,2,3\n1,2,4,5"));
        assert!(said.contains(&format!("the column `{column}`")), "{said}");
    }
    assert!(refusal("a,b,loss (dB)\n1,2,0.5").contains("the column `loss (dB)`"));
    assert!(refusal("t,x_km,y\n0,1,1").contains("do not go together"));
    assert!(refusal("t,lat,lon\n0,481000000,115000000").contains("`lat_e7`"));
    assert_eq!(read("time_ticks,x,y\n0,0,0\n6000,9,9", r#""time_unit": "ms""#).end.seconds(), 6.0);
}

#[test]
fn a_clock_that_may_not_count_seconds_is_refused_until_its_unit_is_given() {
    let flight = |first: u64, step: u64| {
        let rows = (0..20).map(|row| format!("{},{row},0\n", first + row * step));
        format!("timestamp,x,y\n{}", String::from_iter(rows))
    };
    for (text, unit) in [
        (flight(0, 100), "ms"),
        (flight(5_000_000, 100_000), "us"),
        (flight(120_000_000, 100_000), "us"),
        // As seconds, these begin in 2023.
        (flight(1_700_000_000, 100_000), "us"),
        (flight(1_700_000_000_000, 100_000_000), "ns"),
        ("time,clock,x,y\n0,10:00:00,5,5\n1900,10:00:02,5,5".into(), "ms"),
    ] {
        assert!(refusal(&text).contains("`time_unit: "), "{text}");
        let trace = read(&text, &format!(r#""time_unit": "{unit}""#));
        assert_eq!((trace.end - trace.start).as_millis(), 1900, "{text}");
    }
    // A walker, and a tortoise that is tracked by the hour.
    assert_eq!(read(&flight(0, 1), "").end.seconds(), 19.0);
    assert_eq!(read("time,x,y\n1700000000,0,0\n1700003600,20,0", "").end.seconds(), 3600.0);
}

#[test]
fn positions_that_may_be_degrees_are_refused_until_their_unit_is_given() {
    for (text, kilometres) in [
        (
            "time,node,x,y\n0,a,116.10,39.70\n60,a,116.11,39.70\n0,b,116.70,40.10\n60,b,116.71,40.10",
            68.0,
        ),
        ("node,x,y\na,116.1,39.7\nb,116.7,40.1", 68.0),
        ("time,node,x,y\n0,a,2.35,48.85\n600,a,2.4,48.9\n0,b,13.4,52.5\n600,b,13.4,52.6", 879.0),
    ] {
        assert!(refusal(text).contains("`coordinates: degrees`"), "{text}");
        let apart = read(text, r#""coordinates": "degrees""#).apart(["a", "b"], 0.0);
        assert!((apart / 1e3 - kilometres).abs() < 1.0, "{apart} m in {text}");
    }
    // As degrees, this walker would cover 150 km in a second.
    assert_eq!(
        read("t,x,y\n0,20.5,30.5\n10,34.5,30.5", "").at("trace", 5.0),
        Some(Point::new(27.5, 30.5))
    );
}

#[test]
fn a_header_is_not_taken_for_a_title_whatever_stands_below_it() {
    const ROWS: &str =
        "32,U,500000,5400000,2024-03-02,10:00:00\n32,U,500100,5400000,2024-03-02,10:00:10";
    for below in ["", "# a note\n", "\n\n", "----------\n", "Morning shift\n", "-,-,m,m,-,-\n"] {
        for (spare, separator) in [("", ","), ("", " "), (",spare", ",")] {
            let text =
                format!("zone,band,e,n,day,clock{spare}\n{below}{ROWS}").replace(',', separator);
            assert!(refusal(&text).contains("columns"), "{text}");
        }
    }
    // These numbers would do as BonnMotion's waypoints.
    assert!(
        refusal("p,q,r,s,k,l,m,n,o\n0,1,1,5,2,2,9,3,3\n0,1,1,5,2,2,9,3,3")
            .contains("no column is known")
    );
    assert_eq!(read("time,x,y\n# a note\n\n0,0,0\n10,50,0", "").end.seconds(), 10.0);
}

#[test]
fn ids_that_differ_only_in_normalisation_are_one_node() {
    let text = "time,node,x,y\n0,Zoe\u{301},0,0\n10,Zoé,100,0\n20,Zoe\u{301},200,0";
    for settings in ["", "\"nodes\": [\"Zoe\u{301}\"]"] {
        let trace = read(text, settings);
        assert_eq!(
            (trace.ids(), trace.at("Zoé", 15.0)),
            (vec!["Zoé"], Some(Point::new(150.0, 0.0)))
        );
    }
    let graph = read(
        "{\"nodes\": [{\"id\": \"é\"}], \"links\": [{\"source\": \"e\u{301}\", \"target\": \"b\"}]}",
        "",
    );
    assert_eq!(graph.ids(), ["b", "é"]);
}

#[test]
fn a_column_that_changes_along_one_track_is_not_its_node() {
    for name in ["alt_ellipsoid", "cell_id", "centroid"] {
        let rows = (0..20).map(|second| format!("{second},{},0,{}\n", second * 5, second / 5));
        assert_eq!(
            read(&format!("time,x,y,{name}\n{}", String::from_iter(rows)), "").ids(),
            ["trace"],
            "{name}"
        );
    }
    assert_eq!(read("time,x,y,dgpsid,other_id\n0,0,0,,\n9,9,9,,", "").ids(), ["trace"]);
    for rows in [
        "0,0,0,1\n1,500,0,2\n2,1,0,1\n3,501,0,2",
        "0,0,0,1\n1,1,0,1\n2,2,0,1\n3,500,0,2\n4,501,0,2",
    ] {
        assert_eq!(read(&format!("time,x,y,bird_id\n{rows}"), "").ids(), ["1", "2"], "{rows}");
    }
}

#[test]
fn a_time_that_is_spread_over_columns_or_has_no_marks_is_read_whole() {
    for (text, seconds) in [
        ("Lcl Date,Lcl Time,x,y\n2024-03-02,10:00:00,0,0\n2024-03-03,10:00:30,9,9", 86_430.0),
        ("sec,nanosec,x,y\n0,0,0,0\n0,500000000,1,0\n1,0,2,0\n1,500000000,3,0", 1.5),
        ("date,time,ms,x,y\n2024-03-02,10:00:00,0,0,0\n2024-03-02,10:00:00,200,1,0", 0.2),
        ("time (hhmmss),x,y\n95945,0,0\n100015,9,9", 30.0),
        ("time (mm:ss),x,y\n01:00,0,0\n01:30,9,9", 30.0),
        ("date,time,x,y\n14/03/24,23:59:45,0,0\n15/03/24,00:00:15,9,9", 30.0),
    ] {
        assert_eq!(read(text, "").end.seconds(), seconds, "{text}");
    }
    assert!(refusal("time,x,y\n105958,0,0\n105959,1,0\n110000,2,0").contains("`time (hhmmss)`"));
    for [one, next] in [["24/03/14", "24/03/15"], ["240314", "240315"]] {
        let text = format!("date,time,x,y\n{one},23:59:45,0,0\n{next},00:00:15,9,9");
        assert!(refusal(&text).contains("`dates: year_first`"), "{text}");
        assert_eq!(read(&text, r#""dates": "year_first""#).end.seconds(), 30.0);
    }
}

#[test]
fn the_logs_of_a_fleet_are_lined_up_by_their_dates() {
    let log = |minute: &str| {
        format!(
            "time(millisecond),datetime(utc),x,y\n0,2024-03-02 10:{minute}:00,0,0\n3000,2024-03-02 10:{minute}:03,30,0"
        )
    };
    let fleet = read_files(&[("f/a.csv", &log("00")), ("f/b.csv", &log("10"))], "").unwrap();
    assert_eq!([1.0, 601.0].map(|time| fleet.at("b", time)), [None, Some(Point::new(10.0, 0.0))]);
}

#[test]
fn rows_that_a_logger_marks_as_having_no_fix_are_left_out() {
    let trace =
        read("time,valid,lat,lon\n0,No fix,47.1,8.6\n1,SPS,47.0,8.5\n11,DGPS,47.001,8.5", "");
    assert_eq!((trace.at("trace", 0.0), trace.at("trace", 11.0).unwrap().y.round()), (None, 111.0));
    assert_eq!(trace.warnings, ["left out rows without a fix: 1"]);
}
