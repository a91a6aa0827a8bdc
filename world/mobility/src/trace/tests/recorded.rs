//! Seeded random tracks, as writers of each format of recorded movement would save them.

use std::io::Write;

use emud_world::{Seed, Stream};
use rand::RngExt;
use serde_json::{Value, json};

use super::*;
use crate::trace::Format;

/// 23:58 on the last day of February 2024, so that tracks pass midnight and the end of a month.
const START: i64 = 1_709_251_080;

/// Angles are whole millionths of a degree, which every format can hold.
#[derive(Clone, Copy)]
struct Fix {
    second: i64,
    north: f64,
    east: f64,
}

impl Fix {
    fn time(self, pattern: &str) -> String {
        jiff::Timestamp::from_second(START + self.second).unwrap().strftime(pattern).to_string()
    }

    fn iso(self) -> String {
        self.time("%FT%TZ")
    }

    /// The size and the hemisphere of its latitude and of its longitude.
    fn angles(self) -> [(f64, char); 2] {
        [
            (self.north.abs(), if self.north < 0.0 { 'S' } else { 'N' }),
            (self.east.abs(), if self.east < 0.0 { 'W' } else { 'E' }),
        ]
    }

    /// As `4806.00000,N,01130.00000,E`.
    fn in_minutes(self) -> String {
        let [(north, ns), (east, ew)] = self.angles();
        let packed = |angle: f64| angle.trunc() * 100.0 + angle.fract() * 60.0;
        format!("{:010.5},{ns},{:011.5},{ew}", packed(north), packed(east))
    }
}

fn tracks(random: &mut Stream, count: usize) -> Vec<Vec<Fix>> {
    let mut angle = |most: i32| {
        random.random_range(3..most) * if random.random() { 1_000_000 } else { -1_000_000 }
    };
    let middle = [angle(80), angle(179)];
    let mut track = |_| {
        let mut second = random.random_range(0..60);
        let fixes = (0..random.random_range(3..15)).map(|_| {
            second += random.random_range(1..40);
            let [north, east] = middle
                .map(|millionths| f64::from(millionths + random.random_range(-900..900)) / 1e6);
            Fix { second, north, east }
        });
        Vec::from_iter(fixes)
    };
    (0..count).map(&mut track).collect()
}

fn each(tracks: &[Vec<Fix>], write: impl Fn(usize, Fix) -> String) -> String {
    let fixes =
        tracks.iter().enumerate().flat_map(|(id, track)| track.iter().map(move |fix| (id, *fix)));
    fixes.map(|(id, fix)| write(id, fix) + "\n").collect()
}

/// Checks a writer against the same tracks in a plain table.
#[track_caller]
fn assert_reads_back(format: Format, most_nodes: usize, write: impl Fn(&[Vec<Fix>]) -> Vec<u8>) {
    for seed in 0..40 {
        let random = &mut Seed(seed).stream();
        let count = random.random_range(1..=most_nodes);
        let tracks = tracks(random, count);
        let rows = each(&tracks, |id, fix| {
            format!("{},{id},{},{}", START + fix.second, fix.north, fix.east)
        });
        let expected = read(&format!("time_s,node,lat,lon\n{rows}"), "");
        let bytes = write(&tracks);
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        let found = Trace::read(&[Source::new("0.log", bytes)], &Options::default(), None);
        let found = found.unwrap_or_else(|fault| panic!("{fault}\n{shown}"));
        assert_eq!((found.format, found.ids()), (format, expected.ids()), "{shown}");
        assert_eq!(found.end - found.start, expected.end - expected.start, "{shown}");
        assert!(found.epoch.is_none_or(|epoch| Some(epoch) == expected.epoch), "{shown}");
        for (id, second) in expected
            .ids()
            .into_iter()
            .flat_map(|id| (0..600).map(move |second| (id, f64::from(second))))
        {
            match (expected.at(id, second), found.at(id, second + found.start.seconds())) {
                (Some(here), Some(there)) => {
                    assert!(here.distance(there) < 0.01, "{id} at {second}\n{shown}")
                }
                (here, there) => assert_eq!(here, there, "{id} at {second}\n{shown}"),
            }
        }
    }
}

fn kml_tracks(tracks: &[Vec<Fix>]) -> String {
    let placemark = |(id, track): (usize, &Vec<Fix>)| {
        let segments = track.chunks(5).map(|part| {
            let part = [part.to_vec()];
            let whens = each(&part, |_, fix| format!("<when>{}</when>", fix.iso()));
            let coords =
                each(&part, |_, fix| format!("<gx:coord>{} {} 0</gx:coord>", fix.east, fix.north));
            format!("<gx:Track>{whens}{coords}</gx:Track>")
        });
        let view = "<LookAt><gx:TimeSpan><begin>2001-01-01</begin></gx:TimeSpan></LookAt>";
        format!(
            "<Placemark><name>{id}</name>{view}<gx:MultiTrack>{}</gx:MultiTrack></Placemark>",
            String::from_iter(segments)
        )
    };
    format!(
        "<kml><Document>{}</Document></kml>",
        String::from_iter(tracks.iter().enumerate().map(placemark))
    )
}

pub(super) fn zipped(name: &str, content: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut archive = rawzip::ZipArchiveWriter::new(&mut bytes);
    let file = archive.new_file(name).compression_method(rawzip::CompressionMethod::DEFLATE);
    let (mut entry, config) = file.start().unwrap();
    let mut writer =
        config.wrap(flate2::write::DeflateEncoder::new(&mut entry, flate2::Compression::default()));
    writer.write_all(content).unwrap();
    let (encoder, descriptor) = writer.finish().unwrap();
    encoder.finish().unwrap();
    entry.finish(descriptor).unwrap();
    archive.finish().unwrap();
    bytes
}

#[test]
fn kml_and_kmz_read_back() {
    assert_reads_back(Format::Kml, 4, |tracks| kml_tracks(tracks).into());
    assert_reads_back(Format::Kml, 4, |tracks| zipped("doc.kml", kml_tracks(tracks).as_bytes()));
    let stamped = |name: String, fix: Fix| {
        let point =
            format!("<Point><coordinates> {}, {} </coordinates></Point>", fix.east, fix.north);
        format!(
            "<Placemark><name>{name}</name><TimeStamp><when>{}</when></TimeStamp>{point}</Placemark>",
            fix.iso()
        )
    };
    assert_reads_back(Format::Kml, 4, |tracks| {
        format!(
            "<kml><Document>{}</Document></kml>",
            each(tracks, |id, fix| stamped(id.to_string(), fix))
        )
        .into()
    });
    assert_reads_back(Format::Kml, 4, |tracks| {
        let folders = tracks.chunks(1).enumerate().map(|(id, track)| {
            let points = each(track, |_, fix| stamped(format!("fix {}", fix.second), fix));
            let [begin, end] = [track[0][0], track[0][track[0].len() - 1]].map(Fix::iso);
            let line = each(track, |_, fix| format!("{},{}", fix.east, fix.north));
            format!(
                "<Folder><name>{id}</name><TimeSpan><begin>{begin}</begin><end>{end}</end></TimeSpan>\
                 <Folder><name>Points</name>{points}</Folder>\
                 <Placemark><name>Path</name><LineString><coordinates>{line}</coordinates></LineString></Placemark></Folder>"
            )
        });
        format!("<kml><Document>{}</Document></kml>", String::from_iter(folders)).into()
    });
}

#[test]
fn nmea_reads_back_with_dates_and_without() {
    let sentence =
        |body: String| format!("${body}*{:02X}\r", body.bytes().fold(0, |sum, byte| sum ^ byte));
    let rmc = |fix: Fix| {
        sentence(format!(
            "GNRMC,{},A,{},0.0,0.0,{},,,A",
            fix.time("%H%M%S.00"),
            fix.in_minutes(),
            fix.time("%d%m%y")
        ))
    };
    let gga = |fix: Fix| {
        sentence(format!(
            "GPGGA,{},{},1,08,1.0,500.0,M,47.0,M,,",
            fix.time("%H%M%S"),
            fix.in_minutes()
        ))
    };
    let gll =
        |fix: Fix| sentence(format!("GLGLL,{},{},A,A", fix.in_minutes(), fix.time("%H%M%S.000")));
    let zda = |fix: Fix| sentence(format!("GPZDA,{},00,00", fix.time("%H%M%S.00,%d,%m,%Y")));
    let writers: [&dyn Fn(Fix) -> String; 4] = [
        &|fix| format!("{}\n{}\n$GPGSV,1,1,00*79", gga(fix), rmc(fix)),
        &gga,
        &|fix| if fix.second % 3 == 0 { format!("{}\n{}", gll(fix), zda(fix)) } else { gll(fix) },
        &|fix| format!("{} {}\n{}", fix.iso(), rmc(fix), rmc(fix).replace(",A,", ",A,1")),
    ];
    for write in writers {
        assert_reads_back(Format::Nmea, 1, |tracks| each(tracks, |_, fix| write(fix)).into());
    }
}

#[test]
fn geojson_and_mf_json_read_back() {
    let places =
        |track: &[Fix]| Value::from_iter(track.iter().map(|fix| json!([fix.east, fix.north])));
    let dates = |track: &[Fix]| Value::from_iter(track.iter().map(|fix| fix.iso()));
    let line = |coordinates: Value, properties: Value| json!({"type": "Feature", "geometry": {"type": "LineString", "coordinates": coordinates}, "properties": properties});
    type Features<'a> = &'a dyn Fn(usize, &[Fix]) -> Vec<Value>;
    let writers: [Features<'_>; 5] = [
        &|id, track| vec![line(places(track), json!({"name": id, "datetimes": dates(track)}))],
        &|id, track| {
            let part = |part: &[Fix]| {
                line(
                    places(part),
                    json!({"trip_id": id, "coordinateProperties": {"times": dates(part)}}),
                )
            };
            track.chunks(4).map(part).collect()
        },
        &|_, track| {
            let fourfold = track
                .iter()
                .map(|fix| json!([fix.east, fix.north, 0, (START + fix.second) * 1000]));
            vec![line(fourfold.collect(), Value::Null)]
        },
        &|id, track| {
            let moving = json!({"type": "MovingPoint", "datetimes": dates(track), "coordinates": places(track), "interpolation": "Linear"});
            vec![json!({"type": "Feature", "id": id, "temporalGeometry": moving})]
        },
        &|id, track| {
            let point = |fix: &Fix| {
                let geometry = json!({"type": "Point", "coordinates": [fix.east, fix.north]});
                json!({"type": "Feature", "geometry": geometry, "properties": {"vehicle_id": id, "time": fix.iso(), "x": 1}})
            };
            track.iter().map(point).collect()
        },
    ];
    for write in writers {
        let features = |tracks: &[Vec<Fix>]| {
            Vec::from_iter(tracks.iter().enumerate().flat_map(|(id, track)| write(id, track)))
        };
        assert_reads_back(Format::Geojson, 4, |tracks| {
            format!("{:#}", json!({"type": "FeatureCollection", "features": features(tracks)}))
                .into()
        });
        assert_reads_back(Format::Geojson, 4, |tracks| {
            String::from_iter(features(tracks).iter().map(|feature| format!("\u{1e}{feature}\n")))
                .into()
        });
    }
}

#[test]
fn loggers_and_drones_tables_read_back() {
    let scaled = |fix: Fix| format!("{:.0},{:.0}", fix.north * 1e7, fix.east * 1e7);
    let tables: [(&str, &dyn Fn(Fix) -> String); 8] = [
        ("INDEX,TAG,DATE,TIME,LATITUDE N/S,LONGITUDE E/W,HEIGHT,VOX", &|fix| {
            let [(north, ns), (east, ew)] = fix.angles();
            let tag = if fix.second % 2 == 0 { 'T' } else { 'C' };
            format!(
                "{:\0<6},{tag},{},{north:09.6}{ns},{east:010.6}{ew},52\0\0\0,\0\0\0\0\r",
                fix.second,
                fix.time("%y%m%d,%H%M%S")
            )
        }),
        ("Date (ddmmyy),UTC,Latitude,N/S,Longitude,E/W", &|fix| {
            format!("{},{}", fix.time("%d%m%y,%H%M%S.00"), fix.in_minutes())
        }),
        ("UTC DATE,UTC TIME,LOCAL DATE,LOCAL TIME,MS,LATITUDE,N/S,LONGITUDE,E/W", &|fix| {
            let [(north, ns), (east, ew)] = fix.angles();
            format!("{},2000/01/01,00:00:00,000,{north},{ns},{east},{ew}", fix.time("%Y/%m/%d,%T"))
        }),
        (
            "time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),message",
            &|fix| {
                format!(
                    "{},{},{},{},3.5,",
                    fix.second * 1000,
                    fix.time("%F %T"),
                    fix.north,
                    fix.east
                )
            },
        ),
        (
            "sep=,\nCUSTOM.date [local],CUSTOM.updateTime [local],OSD.flyTime [s],OSD.latitude,OSD.longitude,HOME.latitude,HOME.longitude",
            &|fix| {
                format!(
                    "{},{},{},{},1,1",
                    fix.time("%-m/%-d/%Y,%-I:%M:%S.00 %p"),
                    fix.second,
                    fix.north,
                    fix.east
                )
            },
        ),
        ("timestamp,time_utc_usec,lat,lon,alt,xy_valid", &|fix| {
            format!("{},0,{},5000,1", fix.second * 1_000_000, scaled(fix))
        }),
        ("TimeUS,Status,Lat,Lng,Alt", &|fix| {
            format!("{},3,{},500", fix.second * 1_000_000, scaled(fix))
        }),
        ("Date,Time,RSSI(dB),GPS", &|fix| {
            format!("{},80,{} {}", fix.time("%F,%T.000"), fix.north, fix.east)
        }),
    ];
    for (header, row) in tables {
        assert_reads_back(Format::Csv, 1, |tracks| {
            format!("{header}\n{}", each(tracks, |_, fix| row(fix))).into()
        });
    }
}

#[test]
fn sumos_table_reads_as_its_xml_does() {
    for seed in 0..60 {
        let random = &mut Seed(seed).stream();
        let mut xml = String::from("<fcd-export>");
        let mut table = String::from(
            "timestep_time;vehicle_id;vehicle_x;vehicle_y;person_id;person_x;person_y\n",
        );
        for time in 0..random.random_range(2..20) {
            xml += &format!("<timestep time='{time}.00'>");
            let before = table.len();
            for (kind, id) in
                [("vehicle", "1.0"), ("vehicle", "1.10"), ("person", "1.0"), ("person", "p")]
            {
                let [x, y] =
                    [(); 2].map(|()| f64::from(random.random_range(20_000..90_000)) / 100.0);
                if random.random_bool(0.4) {
                    xml += &format!("<{kind} id='{id}' x='{x:.2}' y='{y:.2}'/>");
                    let [left, right] = if kind == "person" { [";;;", ""] } else { ["", ";;;"] };
                    table += &format!("{time}.00;{left}{id};{x:.2};{y:.2}{right}\n");
                }
            }
            if table.len() == before {
                table += &format!("{time}.00;;;;;;\n");
            }
            xml += "</timestep>";
        }
        let [xml, found] = [xml + "</fcd-export>", table.clone()].map(|text| read(&text, ""));
        assert_eq!(
            (found.format, found.start, found.end),
            (Format::Fcd, xml.start, xml.end),
            "{table}"
        );
        assert_eq!(found.nodes, xml.nodes, "{table}");
    }
}

#[test]
fn a_moving_point_may_step_and_have_a_system_of_its_own() {
    let moving = |crs: &str| {
        format!(
            r#"{{"type": "MovingPoint", "crs": {{"type": "Name", "properties": {{"name": "{crs}"}}}},
            "coordinates": [[0, 8399738], [200, 8399738]], "datetimes": [0, 10000], "interpolation": "Step"}}"#
        )
    };
    let east =
        |crs| [9.0, 10.0].map(|time| read(&moving(crs), "").at("0", time).unwrap().x.round());
    assert_eq!(east("urn:ogc:def:crs:EPSG::32632"), [0.0, 200.0]);
    // At 60° north, a unit of Web Mercator is half a metre.
    assert_eq!(east("EPSG:3857"), [0.0, 100.0]);
    let feet = read_files(&[("t", &moving("EPSG:2263"))], "").unwrap_err();
    assert!(feet.to_string().contains("`coordinates: metres`"), "{feet}");
}
