//! `emud link`.

use emud_control::messages::{LinkReport, Reply, Request};
use emud_core::Unit;
use emud_report::format_value;
use emud_runner::status::{Error, Status};
use emud_scenario::Network;

use super::call::{self, Call};
use crate::cli::live::Run;
use crate::terminal;

type Reading = fn(&LinkReport) -> Option<String>;

const READINGS: [(&str, Reading); 22] = [
    ("Link", |link| Some(if link.up { "up" } else { "down" }.into())),
    ("Why", |link| Some(link.reason.clone())),
    ("Distance", |link| Some(format!("{:.1} m", link.distance?))),
    ("Transmit power", |link| Some(format!("{:.1} dBm", link.budget.power?))),
    ("Sender's antenna", |link| Some(format!("{:.1} dBi", link.budget.sender_gain?))),
    ("Path loss", |link| Some(format!("{:.1} dB", link.budget.path_loss?))),
    ("Buildings", |link| {
        Some(format!("{} walls, {:.1} m inside", link.budget.walls?, link.budget.metres_inside?))
    }),
    ("Loss in buildings", |link| Some(format!("{:.1} dB", link.budget.wall_loss?))),
    ("Loss to vehicles", |link| Some(format!("{:.1} dB", link.budget.blockage?))),
    ("Loss to shadowing", |link| Some(format!("{:.1} dB", link.budget.shadowing?))),
    ("Receiver's antenna", |link| Some(format!("{:.1} dBi", link.budget.receiver_gain?))),
    ("Signal", |link| Some(format!("{:.1} dBm", link.signal?))),
    ("Signal over noise", |link| Some(format!("{:.1} dB", link.snr?))),
    ("Jamming", |link| Some(format!("{:.1} dBm", link.jamming?))),
    ("Rate", |link| Some(format_value(link.rate? as f64, Unit::BitsPerSecond))),
    ("Delay", |link| Some(format_value(link.delay?, Unit::Seconds))),
    ("Jitter", |link| Some(format_value(link.jitter?, Unit::Seconds))),
    ("Loss", |link| Some(format_value(link.loss?, Unit::Ratio))),
    ("Frames received", |link| Some(link.delivered?.to_string())),
    ("Dropped by loss", |link| Some(link.dropped.loss?.to_string())),
    ("Dropped by collision", |link| Some(link.dropped.collision?.to_string())),
    ("Dropped by the sender's queue", |link| Some(link.dropped.queue?.to_string())),
];

pub(super) fn link(run: &Run, request: &Request, json: bool) -> Result<Status, Error> {
    let Reply::Link(links) = Call::to(run, request, &[])?.reply()? else {
        return Err(call::unexpected_reply());
    };
    if json {
        return terminal::print_json(&links.as_flattened()).map(|()| Status::Success);
    }
    for (index, ways) in links.iter().enumerate() {
        if index > 0 {
            terminal::print("")?;
        }
        let is_plain = links.len() == 1 && ways[0].network == Network::DEFAULT_NAME;
        show(ways, &if is_plain { String::new() } else { format!("On {}", ways[0].network) })?;
    }
    Ok(Status::Success)
}

fn show(ways: &[LinkReport; 2], heading: &str) -> Result<(), Error> {
    let row = |(label, read): (&str, Reading)| match ways.each_ref().map(read) {
        [None, None] => None,
        both => Some(
            [label.into()].into_iter().chain(both.map(|it| it.unwrap_or("-".into()))).collect(),
        ),
    };
    let [there, back] = ways.each_ref().map(|way| format!("{} to {}", way.from, way.to));
    terminal::table([heading, &there, &back], READINGS.into_iter().filter_map(row))
}
