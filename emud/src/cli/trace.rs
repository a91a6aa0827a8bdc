//! The command line of `emud trace`.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use emud_mobility::trace::{
    Attendance, Columns, Coordinates, Format, Options, Start, Strays, TimeUnit,
};
use emud_world::{Altitude, DayOrder, Mark, Metres, Period};
use serde::de::{DeserializeOwned, value};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Say what a trace holds and, with a range or with links, how its nodes meet
    Info {
        #[command(flatten)]
        reading: Reading,
        /// The distance within which nodes are in contact, such as 125m
        #[arg(long, value_name = "DISTANCE", value_parser = in_metres)]
        range: Option<Metres>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Say where the nodes are at a time, in metres
    At {
        #[command(flatten)]
        reading: Reading,
        /// Seconds, a time such as 5min, or a date
        #[arg(long, value_name = "TIME", value_parser = start, allow_hyphen_values = true)]
        time: Start,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a trace as ns-2 movements, as a table of positions, or as a list of contacts
    Convert {
        #[command(flatten)]
        reading: Reading,
        /// The file to write, or - for standard output
        out: PathBuf,
        /// What to write [default: by OUT's ending; contacts if there is a range, or only links]
        #[arg(long, value_name = "FORMAT", ignore_case = true)]
        to: Option<Target>,
        /// The distance within which nodes are in contact, such as 125m
        #[arg(long, value_name = "DISTANCE", value_parser = in_metres)]
        range: Option<Metres>,
        /// Replace OUT if it exists
        #[arg(long)]
        force: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Target {
    Ns2,
    Csv,
    Contacts,
}

/// A trace, with the settings that go beside `trace:` in a scenario.
#[derive(Args)]
pub(crate) struct Reading {
    /// A file, perhaps compressed with gzip or bzip2, or a folder of them
    pub(crate) file: PathBuf,
    /// A map whose projection turns degrees into metres
    #[arg(long, value_name = "FILE", help_heading = PART)]
    pub(crate) map: Option<PathBuf>,
    /// The moment that becomes time 0: a time, a date, or `first`
    #[arg(long, value_name = "TIME", value_parser = start, help_heading = PART)]
    start: Option<Start>,
    /// How many times faster than it was recorded
    #[arg(long, value_name = "FACTOR", help_heading = PART)]
    speed: Option<f64>,
    /// The ids to take, with * and ? for any characters
    #[arg(long, value_name = "IDS", value_delimiter = ',', help_heading = PART)]
    nodes: Option<Vec<String>>,
    /// When nodes are present: always or recorded
    #[arg(long, value_parser = word::<Attendance>, help_heading = PART)]
    presence: Option<Attendance>,
    /// A node is away whenever it has no position for longer than this
    #[arg(long, value_name = "TIME", value_parser = in_seconds, help_heading = PART)]
    gap: Option<Period>,
    /// ns2, bonnmotion, fcd, one, gpx, kml, nmea, geojson, geolife, csv, eel, conn, contacts, slots,
    /// ion, ccp, netjson, meshnet, graphml, olsr or core
    #[arg(long, value_parser = word::<Format>, help_heading = DOUBT)]
    format: Option<Format>,
    /// What a table's columns hold, as in time,node,x,y or node=taxi
    #[arg(long, help_heading = DOUBT)]
    columns: Option<Columns>,
    /// metres or degrees
    #[arg(long, value_name = "UNIT", value_parser = word::<Coordinates>, help_heading = DOUBT)]
    coordinates: Option<Coordinates>,
    /// ns, us, ms, s, min, h or d
    #[arg(long, value_name = "UNIT", value_parser = word::<TimeUnit>, help_heading = DOUBT)]
    time_unit: Option<TimeUnit>,
    /// day_first, month_first or year_first
    #[arg(long, value_name = "ORDER", value_parser = word::<DayOrder>, help_heading = DOUBT)]
    dates: Option<DayOrder>,
    /// point or comma
    #[arg(long, value_name = "MARK", value_parser = word::<Mark>, help_heading = DOUBT)]
    decimal: Option<Mark>,
    /// What to do about a latitude or longitude that is nowhere on the Earth: refuse or skip
    #[arg(long, value_parser = word::<Strays>, help_heading = DOUBT)]
    strays: Option<Strays>,
    /// false leaves the heights out; with true, `at` prints them
    #[arg(long, value_name = "BOOL", help_heading = DOUBT)]
    heights: Option<bool>,
    /// The height at which the ground is, by the trace's own measure
    #[arg(long, value_name = "DISTANCE", help_heading = DOUBT, allow_hyphen_values = true)]
    ground: Option<Altitude>,
    /// 2 or 3, for BonnMotion
    #[arg(long, value_name = "N", help_heading = DOUBT)]
    dimensions: Option<u8>,
    /// How long each sighting lasts
    #[arg(long, value_name = "TIME", value_parser = in_seconds, help_heading = DOUBT)]
    slot: Option<Period>,
    /// The path loss up to which no frame is lost, and that from which all are [default: 90,110]
    #[arg(long, value_name = "DB,DB", value_parser = decibels, help_heading = DOUBT)]
    path_loss: Option<[f64; 2]>,
}

const PART: &str = "What to take";
const DOUBT: &str = "What the content leaves open";

impl Reading {
    pub(crate) fn options(&self) -> Options {
        let Self {
            start,
            speed,
            presence,
            gap,
            format,
            coordinates,
            time_unit,
            dates,
            decimal,
            dimensions,
            heights,
            ground,
            slot,
            path_loss,
            strays,
            ..
        } = *self;
        let nodes = self.nodes.clone();
        let columns = self.columns.clone();
        Options {
            start,
            speed,
            repeats: None,
            nodes,
            format,
            columns,
            coordinates,
            time_unit,
            dates,
            decimal,
            dimensions,
            heights,
            ground,
            presence,
            gap,
            slot,
            path_loss,
            strays,
        }
    }
}

fn word<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let plain =
        value::StringDeserializer::<value::Error>::new(text.to_lowercase().replace('-', "_"));
    T::deserialize(plain).map_err(|error| error.to_string().replace("variant", "value"))
}

/// A bare number gets `unit`.
fn with_unit(text: &str, unit: &str) -> String {
    format!("{text}{}", if emud_world::is_number(text) { unit } else { "" })
}

/// A trace may last longer than any run.
fn in_seconds(text: &str) -> Result<Period, String> {
    let bare = text.parse().ok().filter(|seconds| *seconds <= 1e10);
    let bare = bare.and_then(|seconds| std::time::Duration::try_from_secs_f64(seconds).ok());
    bare.map_or_else(|| with_unit(text, "s").parse(), |bare| Ok(Period(bare)))
}

fn in_metres(text: &str) -> Result<Metres, String> {
    with_unit(text, "m").parse()
}

fn start(text: &str) -> Result<Start, String> {
    in_seconds(text).map(Start::After).or_else(|_| text.parse())
}

fn decibels(text: &str) -> Result<[f64; 2], String> {
    let figures = text
        .trim_matches(['[', ']'])
        .split(',')
        .map(|part| part.trim().parse().ok().filter(|db: &f64| db.is_finite()));
    let both = figures.collect::<Option<Vec<f64>>>().and_then(|figures| figures.try_into().ok());
    both.ok_or_else(|| "write two figures, such as `90,110`".into())
}
