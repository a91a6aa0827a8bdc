//! The readers of users' files.

use std::io::sink;
use std::time::Duration;

use emud_mobility::trace::{Columns, Format, Options, Start, Trace, write};
use emud_mobility::{Buildings, Driver, Driving, StreetMap, Trajectory};
use emud_report::external::ExternalResults;
use emud_scenario::Override;
use emud_world::{
    BitRate, ByteSize, DayOrder, Fault, Input, Metres, Moment, Period, Point, Ratio, Seed, Source,
    Speed, Table, Time, TimeOfDay, Value,
};

/// What was read, if anything was.
fn accepted<T>(outcome: Result<T, Fault>) -> Option<T> {
    outcome
        .inspect_err(|fault| {
            assert!(fault.file().is_some() && !fault.to_string().contains('\x1b'), "{fault}")
        })
        .ok()
}

fn assert_sound(path: &Trajectory) {
    assert!(path.waypoints().is_sorted_by_key(|waypoint| waypoint.time));
    assert!(
        path.waypoints()
            .iter()
            .all(|waypoint| waypoint.point.x.is_finite() && waypoint.point.y.is_finite())
    );
}

pub(crate) fn trace(bytes: &[u8], format: Option<Format>) -> bool {
    let options = Options { format, ..Options::default() };
    let Some(trace) = accepted(Trace::read(&[Source::new("f", bytes)], &options, None)) else {
        return false;
    };
    assert!(trace.start <= trace.end && trace.end < Time::NEVER);
    trace.nodes.iter().filter_map(|node| node.trajectory.as_ref()).for_each(assert_sound);
    assert!(
        trace.links.iter().all(|link| link.from != link.to && link.stay.from < link.stay.until)
    );
    let losses = trace.links.iter().filter_map(|link| link.quality.as_ref()?.loss);
    assert!(losses.into_iter().all(|loss| (0.0..=1.0).contains(&loss.0)));
    write::ns2(&trace, sink()).and(write::csv(&trace, sink())).expect("a sink takes anything");
    // Finding contacts takes time in proportion to the distance that is covered.
    let contacts =
        trace.contacts((trace.end.seconds() < 1000.0 && trace.links.is_empty()).then_some(100.0));
    trace.encounters(&contacts.expect("a small file has few contacts"));
    true
}

pub(crate) fn data(bytes: &[u8]) -> bool {
    let Some(table) = accepted(Table::read(&Input::new("f", bytes))) else { return false };
    assert!(table.rows.iter().all(|row| row.values.len() == table.columns.len()));
    let mut values = table.rows.iter().flat_map(|row| &row.values);
    assert!(values.all(|value| !matches!(value, Value::Float(number) if !number.is_finite())));
    true
}

pub(crate) fn map(bytes: &[u8]) -> bool {
    let Some(map) = accepted(StreetMap::read(&Source::new("f", bytes))) else { return false };
    let mut points = map.streets().into_iter().flat_map(|street| street.points);
    assert!(points.all(|point| point.x.abs().max(point.y.abs()) <= Point::LIMIT));
    if map.is_drivable() {
        assert_sound(&map.drive(
            Driver::Tourist,
            &Driving::default(),
            Time::from_seconds(5.0),
            Seed(1),
        ));
    }
    true
}

pub(crate) fn buildings(bytes: &[u8]) -> bool {
    let read = Buildings::read(&Source::new("f", bytes), <_>::default(), None);
    let Some(buildings) = accepted(read) else { return false };
    let mut corners = buildings.all().iter().flat_map(|building| building.rings.iter().flatten());
    let Some(first) = corners.next() else { return true };
    for corner in corners.take(20) {
        let found = buildings.between([*first, *corner], [0.0, 12.0]);
        assert!(found.metres.is_finite() && found.metres >= 0.0);
    }
    true
}

pub(crate) fn stranger(bytes: &[u8]) -> bool {
    accepted(ExternalResults::read("f", &[Source::new("f", bytes)], Duration::from_micros(1)))
        .is_some()
}

pub(crate) fn scenario(bytes: &[u8]) -> bool {
    // It must not go looking at this machine's files.
    let is_closed =
        |text: &&str| !["file", "trace", "extends", "\\"].iter().any(|word| text.contains(word));
    let Some(text) = std::str::from_utf8(bytes).ok().filter(is_closed) else { return false };
    let brief = [Override::new("--duration", "duration", "5s")];
    let Some(scenario) = accepted(emud_scenario::load_text("f", text, &brief)) else {
        return false;
    };
    scenario.nodes.iter().for_each(|node| assert_sound(&node.trajectory));
    assert!(scenario.events.is_sorted_by_key(|event| event.at));
    true
}

/// Dates, quantities and the values of flags.
pub(crate) fn values(bytes: &[u8]) -> bool {
    let text = &*String::from_utf8_lossy(bytes);
    let apart = text.split_once(' ').and_then(|(date, clock)| Moment::read_apart(date, clock));
    let moments = [Moment::read(text), apart].map(|moment| moment?.nanos(DayOrder::DayFirst));
    let numbers = [
        text.parse().map(|Metres(n)| n),
        text.parse().map(|Speed(n)| n),
        text.parse().map(|Ratio(n)| n),
    ];
    assert!(numbers.iter().flatten().all(|number| number.is_finite() && *number >= 0.0));
    let others = [
        text.parse::<Period>().is_ok(),
        text.parse::<TimeOfDay>().is_ok(),
        text.parse::<BitRate>().is_ok(),
        text.parse::<ByteSize>().is_ok(),
        text.parse::<Start>().is_ok(),
        text.parse::<Columns>().is_ok(),
        text.parse::<Override>().is_ok(),
    ];
    others.contains(&true) || numbers.iter().any(Result::is_ok) || moments != [None; 2]
}
