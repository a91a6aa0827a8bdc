//! Seeded random graphs and plans, as writers of each format would save them.

use std::collections::BTreeMap;

use emud_world::{Seed, Stream};
use rand::RngExt;
use serde_json::{Value, json};

use super::*;
use crate::trace::Format;

/// One direction of a link, in whole seconds, milliseconds and per cent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Way {
    ends: [u32; 2],
    span: [u64; 2],
    delay: Option<u64>,
    loss: Option<u64>,
}

const ALWAYS: [u64; 2] = [0, u64::MAX / 1_000_000_000];

impl Way {
    fn back(self) -> Self {
        Self { ends: [self.ends[1], self.ends[0]], ..self }
    }
}

/// At most one for each pair of nodes, from the lower to the higher.
fn ways(random: &mut Stream) -> Vec<Way> {
    let mut ways = BTreeMap::new();
    for _ in 0..random.random_range(1..12) {
        let from = random.random_range(1..6);
        let ends = [from, from + random.random_range(1..4)];
        let start = random.random_range(0..100);
        let span = [start, start + random.random_range(1..100)];
        let way = Way {
            ends,
            span,
            delay: Some(random.random_range(1..500)),
            loss: Some(random.random_range(0..100)),
        };
        ways.insert(ends, way);
    }
    ways.into_values().collect()
}

/// `write` gives the file, and the ways that it means.
#[track_caller]
fn assert_reads_back(format: Format, write: impl Fn(&[Way]) -> (String, Vec<Way>)) {
    for seed in 0..60 {
        let (text, mut expected) = write(&ways(&mut Seed(seed).stream()));
        let trace = read(&text, "");
        let mut found = Vec::new();
        for link in &trace.links {
            let quality = link.quality.as_deref().copied().unwrap_or_default();
            let way = Way {
                ends: [link.from, link.to]
                    .map(|node| trace.nodes[node.index()].id.parse().unwrap()),
                span: [link.stay.from, link.stay.until].map(|time| time.nanos() / 1_000_000_000),
                delay: quality.delay.map(|delay| (delay.0.as_secs_f64() * 1e3).round() as u64),
                loss: quality.loss.map(|loss| (loss.0 * 100.0).round() as u64),
            };
            found.push(way);
            if link.is_mutual {
                found.push(way.back());
            }
        }
        found.sort();
        expected.sort();
        assert_eq!((trace.format, found), (format, expected), "{text}");
    }
}

fn lines(ways: &[Way], write: impl Fn([u32; 2], [u64; 2], u64, u64) -> String) -> String {
    ways.iter()
        .map(|way| write(way.ends, way.span, way.delay.unwrap(), way.loss.unwrap()) + "\n")
        .collect()
}

fn lasting(ways: &[Way]) -> Vec<Way> {
    ways.iter().map(|way| Way { span: ALWAYS, ..*way }).collect()
}

fn both(ways: &[Way]) -> Vec<Way> {
    ways.iter().flat_map(|way| [*way, way.back()]).collect()
}

#[test]
fn graphml_reads_back_directed_or_not() {
    for kind in ["directed", "undirected"] {
        assert_reads_back(Format::Graphml, |ways| {
            let edges = lines(ways, |[a, b], _, delay, loss| {
                let loss =
                    if loss == 7 { String::new() } else { format!("<data key='l'>{loss}</data>") };
                format!(
                    "<edge source='{a}' target='{b}'><data key='d'>{}</data>{loss}</edge>",
                    delay * 1000
                )
            });
            let keys = "<key id='d' for='edge' attr.name='delay_us'/>\
                        <key id='l' for='edge' attr.name='loss (%)'><default>7</default></key>";
            let text =
                format!("<graphml>{keys}<graph edgedefault='{kind}'>{edges}</graph></graphml>");
            (text, if kind == "directed" { lasting(ways) } else { both(&lasting(ways)) })
        });
    }
}

#[test]
fn olsrs_topology_reads_back_with_the_quality_of_each_way() {
    assert_reads_back(Format::Olsr, |ways| {
        let entry = |way: &Way| {
            let share = 1.0 - way.loss.unwrap() as f64 / 100.0;
            let [from, to] = way.ends.map(|node| node.to_string());
            let to = if to == "3" { "33".into() } else { to };
            json!({"lastHopIP": from, "destinationIP": to, "neighborLinkQuality": share, "linkQuality": 1, "tcEdgeCost": 1024})
        };
        let mid = json!([{"main": {"ipAddress": "3"}, "aliases": [{"ipAddress": "33"}]}]);
        let text =
            json!({"pid": 1, "mid": mid, "topology": Value::from_iter(ways.iter().map(entry))});
        let meant = |way: Way| {
            [Way { delay: None, ..way }, Way { delay: None, loss: Some(0), ..way.back() }]
        };
        (text.to_string(), lasting(ways).into_iter().flat_map(meant).collect())
    });
}

#[test]
fn ions_plans_read_back_with_relative_times_and_dates() {
    let relative = |second: u64| format!("+{second}");
    let dated = |second: u64| format!("2024/03/02-10:{:02}:{:02}", second / 60, second % 60);
    for (time, is_dated) in [(&relative as &dyn Fn(u64) -> String, false), (&dated, true)] {
        assert_reads_back(Format::Ion, |ways| {
            let commands = lines(ways, |[a, b], [from, until], delay, _| {
                let contact = format!("a contact {} {} {a} {b} 100000", time(from), time(until));
                format!("{contact}\na range {} {} {b} {a} {delay}", time(0), time(3000))
            });
            let first = ways.iter().map(|way| way.span[0]).min().filter(|_| is_dated).unwrap_or(0);
            let meant = |way: &Way| Way {
                span: way.span.map(|second| second - first),
                delay: way.delay.map(|seconds| seconds * 1000),
                loss: None,
                ..*way
            };
            let text = format!("## begin ionadmin\n1 1 ''\ns\n{commands}m production 1000000\n");
            (text, ways.iter().map(meant).collect())
        });
    }
    let plan =
        read("a contact +0 +30 1 2 9\na range +10 +20 1 2 2\na contact +5 +999999999 2 3 9", "");
    let has_delay = |link: &crate::Link| link.quality.as_ref().is_some_and(|it| it.delay.is_some());
    let delays = plan.links.iter().map(|link| (link.stay.from.seconds(), has_delay(link)));
    assert_eq!(Vec::from_iter(delays), [(0.0, false), (5.0, false), (10.0, true), (20.0, false)]);
    assert_eq!(plan.end.seconds(), 30.0);
}

#[test]
fn cores_plans_read_back() {
    assert_reads_back(Format::Ccp, |ways| {
        let contact = |[a, b]: [u32; 2], [from, until]: [u64; 2], delay, loss| {
            format!("a contact +{from} +{until} {a} {b} 1mbit {loss} {delay} 0")
        };
        (lines(ways, contact), both(ways))
    });
    assert_reads_back(Format::Ccp, |ways| {
        let fixed = |[a, b]: [u32; 2], _, delay, loss| {
            [a, b].map(|node| format!("a fixed {node} dev:{a}_{b} 0 {loss} {delay}")).join("\n")
        };
        (lines(ways, fixed), both(&lasting(ways)))
    });
    assert!(read("s loop 1\na contact 0 9 1 2 0", "").repeats);
}

#[test]
fn cores_scenarios_read_back_through_cables_and_switches() {
    let devices = String::from_iter((1..9).map(|id| format!("<device id='1{id}' name='{id}'/>")));
    let link = |a: String, b: String, millis: u64, loss: u64| {
        format!(
            "<link node1='{a}' node2='{b}'><options delay='{}' loss='{loss}' bandwidth='0'/></link>",
            millis * 1000
        )
    };
    assert_reads_back(Format::Core, |ways| {
        let switches =
            lines(ways, |[a, b], _, _, _| format!("<network id='s{a}{b}' type='SWITCH'/>"));
        let links = lines(ways, |[a, b], _, delay, loss| match delay % 2 {
            0 => link(format!("1{a}"), format!("1{b}"), delay, loss),
            _ => {
                link(format!("1{a}"), format!("s{a}{b}"), 1, loss)
                    + &link(format!("s{a}{b}"), format!("1{b}"), delay - 1, 0)
            }
        });
        let text = format!(
            "<scenario><networks>{switches}</networks><devices>{devices}</devices><links>{links}</links></scenario>"
        );
        (text, both(&lasting(ways)))
    });
}

#[test]
fn a_wlan_of_cores_links_the_members_within_its_range_of_pixels() {
    let each = |write: fn(u32) -> String| String::from_iter([1, 2, 3].map(write));
    let devices = each(|id| {
        format!("<device id='{id}' name='n{id}'><position x='{}' y='0'/></device>", id * 200)
    });
    let links = each(|id| format!("<link node1='9' node2='{id}'/>"));
    let model = "<mobility_configuration node='9' model='basic_range'><configuration name='range' value='210'/>\
                 <configuration name='error' value='25'/></mobility_configuration>";
    let trace = read(
        &format!(
            "<scenario><networks><network id='9' type='WIRELESS_LAN'/></networks><devices>{devices}</devices>\
             <links>{links}</links><mobility_configurations>{model}</mobility_configurations><session_origin scale='150'/></scenario>"
        ),
        "",
    );
    assert_eq!(trace.losses(), ["n1>n2 at 0: 25%", "n2>n3 at 0: 25%"]);
    assert_eq!(trace.apart(["n1", "n2"], 0.0), 300.0);
}

#[test]
fn a_contact_may_have_an_open_end() {
    for text in [
        "src,dst,start,end\na,b,0,-1\nb,c,10,30",
        "src,dst,start,end\na,b,0,Infinity\nb,c,10,30",
        "src,dst,start,end_ms\na,b,0,NULL\nb,c,10000,30000",
        "src,dst,start,duration\na,b,0,-1\nb,c,10,20",
        "a b 0 -1\nb c 10 30",
        "a contact 0 -1 a b 0\na contact 10 30 b c 0",
    ] {
        let trace = read(text, "");
        assert_eq!(trace.meetings(None), ["a-b 0..30", "b-c 10..30"], "{text}");
        assert_eq!(trace.links[0].stay.until, Time::NEVER, "{text}");
    }
}

#[test]
fn what_is_not_replayed_is_named_in_a_warning() {
    for (text, warning) in [
        (
            r#"{"links": [{"source": "a", "target": "b", "bandwidth": 64}]}"#,
            "`bandwidth` is not replayed, as it has no unit",
        ),
        (r#"{"links": [{"source": "a", "target": "b", "delay": 20}]}"#, "`time_unit: ms`"),
        (
            r#"{"nodes": [{"id": "a", "tx_power": 3}], "links": []}"#,
            "nodes are not replayed: `tx_power`",
        ),
        (
            r#"{"directed": true, "links": [{"source": "a", "target": "b"}]}"#,
            "without a way back: 1",
        ),
        ("a,b,start,end,rate_kbit\n1,2,0,9,64", "`rate_kbit`"),
        ("time,node,x,y,range\n0,a,0,0,50", "`range`"),
        ("0 nem:1 pathloss nem:2,5\n0 nem:1 antennaprofile 1,0,0", "`antennaprofile`"),
        ("0 nem:1 commeffect nem:2,0,0,0,0,64000,1000", "broadcast rates"),
    ] {
        let warnings = read(text, "").warnings;
        assert!(matches!(&warnings[..], [only] if only.contains(warning)), "{text}\n{warnings:?}");
    }
    let plain = r#"{"nodes": [{"id": "a", "label": "A"}, {"id": "b"}], "links": [{"source": "a", "target": "b", "latency": 5}]}"#;
    assert_eq!(read(plain, "").warnings, [""; 0]);
}

#[test]
fn a_links_rate_is_read_in_the_unit_of_its_format() {
    let graph = |setting| format!(r#"{{"links": [{{"source": "a", "target": "b", {setting}}}]}}"#);
    for text in [
        graph(r#""bandwidth_mbit": 0.064"#),
        graph(r#""Rate (kbit/s)": "64""#),
        graph(r#""dataRateKbps": 64"#),
        graph(r#""capacity_kBps": 8"#),
        graph(r#""bandwidth": "64kbit""#),
        graph(r#""source_bandwidth_mbit": 0.064, "target_bandwidth_mbit": 1"#),
        "0 nem:1 commeffect nem:2,0,0,0,0,64000,64000".into(),
        "a contact +0 +9 1 2 8000\na contact +0 +9 2 1 8000".into(),
        "a contact 0 9 a b 64000 0 0 0".into(),
        "a contact 0 9 a b 64kbit 0 0 0".into(),
    ] {
        let trace = read(&text, "");
        let forward = trace.links.iter().find(|link| link.from < link.to).unwrap();
        assert_eq!(forward.quality.as_ref().unwrap().rate.unwrap().0, 64_000, "{text}");
        assert_eq!(trace.warnings, [""; 0], "{text}");
    }
}

#[test]
fn a_graph_with_a_rate_that_is_none_is_read_with_a_warning() {
    for value in [r#""high""#, r#""n/a""#, "true", "-1", "[1, 2]"] {
        let link = format!(r#"{{"source": "a", "target": "b", "bandwidth_mbit": {value}}}"#);
        let trace = read(&format!(r#"{{"links": [{link}]}}"#), "");
        assert_eq!(trace.warnings, ["these settings of links are not replayed: `bandwidth_mbit`"]);
        assert!(trace.links.iter().all(|link| link.quality.is_none()), "{value}");
    }
}
