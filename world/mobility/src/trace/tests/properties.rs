//! Seeded random traces, saved in many ways.

use emud_world::{Seed, Stream};
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::*;
use crate::trace::write;

/// Second, node, x and y.
type Row = (u32, String, f64, f64);

fn rows(random: &mut Stream) -> Vec<Row> {
    let mut rows = Vec::new();
    for node in 0..random.random_range(1..6) {
        let mut second = if node == 0 { 0 } else { random.random_range(0..100) };
        for _ in 0..random.random_range(2..12) {
            let mut metres = || f64::from(random.random_range(-90_000..90_000)) / 100.0;
            rows.push((second, format!("bus.{node}"), metres(), metres()));
            second += random.random_range(1..30);
        }
    }
    rows
}

fn clean(rows: &[Row]) -> Trace {
    let lines = rows.iter().map(|(second, node, x, y)| format!("{second},{node},{x},{y}\n"));
    read(&format!("time,node,x,y\n{}", String::from_iter(lines)), "")
}

/// The same rows, as some program or person might save them.
fn saved(mut rows: Vec<Row>, random: &mut Stream) -> Vec<u8> {
    let separator = *[",", ";", "\t", "|", "  ", ", "].choose(random).unwrap();
    let end = *["\n", "\r\n", "\r"].choose(random).unwrap();
    let spelling = random.random_range(0..6);
    let has_commas = random.random_bool(0.5);
    let is_quoted = random.random_bool(0.3);
    let number =
        |value: f64| format!("{value:.2}").replace('.', if has_commas { "," } else { "." });
    let time = |second: u32| {
        let clock = format!("{:02}:{:02}", second / 60, second % 60);
        match spelling {
            0 => second.to_string(),
            1 => format!("{}000", 1_700_000_000 + second),
            2 => format!("2024-03-25T14:{clock}+02:00"),
            3 => format!("25.03.2024 14:{clock}"),
            4 => format!("3/25/24 2:{clock} PM"),
            _ => format!("14:{clock}"),
        }
    };
    let mut order = [0, 1, 2, 3];
    order.shuffle(random);
    let line = |cells: [String; 4]| {
        let quoted = |cell: &String| is_quoted || (cell.contains(',') && separator.contains(','));
        order
            .map(
                |at| {
                    if quoted(&cells[at]) {
                        format!("\"{}\"", cells[at])
                    } else {
                        cells[at].clone()
                    }
                },
            )
            .join(separator)
            + end
    };
    let names = *[["time", "node", "x", "y"], ["TIMESTAMP", "Vehicle_ID", "X(m)", "Y(m)"]]
        .choose(random)
        .unwrap();
    let title =
        ["", "Fleet positions, spring\n\n", "# exported 2024-03-26\n"].choose(random).unwrap();
    let mut text = title.replace('\n', end) + &line(names.map(String::from));
    rows.shuffle(random);
    for (second, node, x, y) in rows {
        text += &line([time(second), node, number(x), number(y)]);
        text += if random.random_bool(0.1) { end } else { "" };
    }
    match random.random_range(0..3) {
        0 => text.into_bytes(),
        1 => format!("\u{feff}{text}").into_bytes(),
        _ => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    }
}

#[test]
fn a_table_reads_the_same_however_it_is_saved() {
    for seed in 0..600 {
        let random = &mut Seed(seed).stream();
        let rows = rows(random);
        let source = Source::new("t", saved(rows.clone(), random));
        let shown = source.text().unwrap().whole().unwrap();
        let trace = Trace::read(&[source], &Options::default(), None)
            .unwrap_or_else(|fault| panic!("{fault}\n{shown}"));
        assert!(trace.nodes == clean(&rows).nodes, "{shown}");
    }
}

#[test]
fn a_converted_trace_has_the_same_positions_presence_and_contacts() {
    for seed in 0..100 {
        let lines = rows(&mut Seed(seed).stream())
            .into_iter()
            .map(|(second, node, x, y)| format!("{second},{},{x},{y}\n", &node[4..]));
        let trace =
            read(&format!("time,node,x,y\n{}", String::from_iter(lines)), r#""gap": "25s""#);
        let (mut ns2, mut csv, mut contacts) = Default::default();
        write::ns2(&trace, &mut ns2 as &mut Vec<u8>).unwrap();
        write::csv(&trace, &mut csv as &mut Vec<u8>).unwrap();
        for (bytes, offset) in [(ns2, write::ns2_offset(&trace)), (csv, Point::default())] {
            let text = String::from_utf8(bytes).unwrap();
            let back = read(&text, "");
            for (id, time) in trace
                .ids()
                .into_iter()
                .flat_map(|id| (0..400).map(move |second| (id, f64::from(second) + 0.5)))
            {
                match (trace.at(id, time), back.at(id, time)) {
                    (Some(here), Some(there)) => {
                        let here = Point::new(here.x + offset.x, here.y + offset.y);
                        assert!(here.distance(there) < 1e-5, "{id} at {time}\n{text}")
                    }
                    (here, there) => assert_eq!(here, there, "{id} at {time}\n{text}"),
                }
            }
        }
        write::contacts(
            &trace,
            &trace.contacts(Some(900.0)).unwrap(),
            &mut contacts as &mut Vec<u8>,
        )
        .unwrap();
        if let expected @ [_, ..] = &trace.meetings(Some(900.0))[..] {
            assert_eq!(read(&String::from_utf8(contacts).unwrap(), "").meetings(None), expected);
        }
    }
}

#[test]
fn a_table_that_emud_writes_is_never_in_doubt() {
    let trace = read("time_s,node,x_m,y_m\n0,a,116.1,39.7\n6000,a,116.2,39.7", "");
    let mut written = Vec::new();
    write::csv(&trace, &mut written).unwrap();
    assert_eq!(read(&String::from_utf8(written).unwrap(), "").nodes, trace.nodes);
}
