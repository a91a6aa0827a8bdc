//! `emud link`.

use emud_control::messages::{LinkReport, Reply, Request};
use emud_core::Unit;
use emud_report::format_value;
use emud_runner::status::{Error, Status};

use super::call::{self, Call};
use crate::cli::live::Run;
use crate::terminal;

type Reading = fn(&LinkReport) -> Option<String>;

const READINGS: [(&str, Reading); 12] = [
    ("Link", |link| Some(if link.up { "up" } else { "down" }.into())),
    ("Why", |link| Some(link.reason.clone())),
    ("Distance", |link| Some(format!("{:.1} m", link.distance?))),
    ("Signal", |link| Some(format!("{:.1} dBm", link.signal?))),
    ("Signal over noise", |link| Some(format!("{:.1} dB", link.snr?))),
    ("Delay", |link| Some(format_value(link.delay?, Unit::Seconds))),
    ("Jitter", |link| Some(format_value(link.jitter?, Unit::Seconds))),
    ("Loss", |link| Some(format_value(link.loss?, Unit::Ratio))),
    ("Frames received", |link| Some(link.delivered?.to_string())),
    ("Dropped by loss", |link| Some(link.dropped.loss?.to_string())),
    ("Dropped by collision", |link| Some(link.dropped.collision?.to_string())),
    ("Dropped by the sender's queue", |link| Some(link.dropped.queue?.to_string())),
];

pub(super) fn link(run: &Run, names: [String; 2], json: bool) -> Result<Status, Error> {
    let Reply::Link(ways) = Call::to(run, &Request::Link(names), &[])?.reply()? else {
        return Err(call::unexpected_reply());
    };
    if json {
        return terminal::print_json(&ways).map(|()| Status::Success);
    }
    let row = |(label, read): (&str, Reading)| match ways.each_ref().map(read) {
        [None, None] => None,
        both => Some(
            [label.into()].into_iter().chain(both.map(|it| it.unwrap_or("-".into()))).collect(),
        ),
    };
    let [there, back] = ways.each_ref().map(|way| format!("{} to {}", way.from, way.to));
    terminal::table(["", &there, &back], READINGS.into_iter().filter_map(row))?;
    Ok(Status::Success)
}
