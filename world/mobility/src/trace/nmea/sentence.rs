//! What one sentence says of time and place.

use std::borrow::Cow;

use chrono::{NaiveDate, NaiveTime, Timelike};
use emud_world::{Fault, cite};
use nmea::sentences::faa_mode::FaaMode;
use nmea::sentences::rmc::RmcStatusOfFix;
use nmea::sentences::{FixType, parse_gga, parse_gll, parse_gns, parse_rmc, parse_zda};
use nmea::{NmeaSentence, SentenceType};

pub(super) struct Report {
    /// In nanoseconds.
    pub(super) since_midnight: i64,
    /// Since 1970.
    pub(super) day: Option<i64>,
    /// Longitude and latitude.
    pub(super) place: Option<[f64; 2]>,
    pub(super) height: Option<f64>,
}

pub(super) enum Damaged {
    /// As serial lines do to a few sentences of most logs.
    InTransit(Fault),
    AsSent(Fault),
}

/// The type of a sentence that follows a `$`, if it is one with a time.
fn kind(text: &str) -> Option<SentenceType> {
    // Makers' own sentences start with a P.
    let talker = text.get(..2).filter(|talker| !talker.starts_with('P'))?;
    let kind = match text.get(2..6)? {
        "RMC," => SentenceType::RMC,
        "GGA," => SentenceType::GGA,
        "GLL," => SentenceType::GLL,
        "GNS," => SentenceType::GNS,
        "ZDA," => SentenceType::ZDA,
        _ => return None,
    };
    talker.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(kind)
}

/// Loggers put their own times and tags around sentences.
pub(in crate::trace) fn has_sentence(line: &str) -> bool {
    line.split('$').skip(1).any(|text| kind(text).is_some()) || line.starts_with("$GPGSV,")
}

/// Reads what follows a `$`, unless it is of no interest. It has no report if it has no fix.
pub(super) fn read(text: &str) -> Option<Result<Option<Report>, Damaged>> {
    let message_id = kind(text)?;
    let (body, checksum) = text.trim_end().split_once('*').unwrap_or((text.trim_end(), ""));
    let checksum = checksum.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
    let sent = NmeaSentence { talker_id: &text[..2], message_id, data: &body[6..], checksum: 0 };
    let fault = |why: &str| Fault::new(format!("the sentence {} {why}", cite(&format!("${body}"))));
    if !body.is_ascii() || checksum.is_some_and(|checksum| checksum != sent.calc_checksum()) {
        return Some(Err(Damaged::InTransit(fault("fails its checksum"))));
    }
    let data = with_whole_degrees(sent.data);
    Some(parse(NmeaSentence { data: &data, ..sent }).map_err(|_| match checksum {
        Some(_) => Damaged::AsSent(fault("does not have the fields of its type")),
        None => Damaged::InTransit(fault("is cut short")),
    }))
}

/// Simulators drop the zeros before degrees, and the parser would take minutes for those.
fn with_whole_degrees(data: &str) -> Cow<'_, str> {
    let mut fields: Vec<Cow<'_, str>> = data.split(',').map(Cow::from).collect();
    let Some(north @ 1..) = fields.iter().position(|field| field == "N" || field == "S") else {
        return data.into();
    };
    for (index, width) in [(north - 1, 4_usize), (north + 1, 5)] {
        let Some(angle) = fields.get_mut(index).filter(|angle| !angle.is_empty()) else { continue };
        let missing = width.saturating_sub(angle.find('.').unwrap_or(angle.len()));
        if missing > 0 {
            *angle = ("0".repeat(missing) + angle).into();
        }
    }
    fields.join(",").into()
}

fn parse(sentence: NmeaSentence<'_>) -> Result<Option<Report>, nmea::Error<'_>> {
    let is_valid = |mode: Option<FaaMode>| mode != Some(FaaMode::DataNotValid);
    Ok(match sentence.message_id {
        SentenceType::RMC => {
            let rmc = parse_rmc(sentence)?;
            let has_fix = rmc.status_of_fix != RmcStatusOfFix::Invalid && is_valid(rmc.faa_mode);
            fix(rmc.fix_time, rmc.lon.zip(rmc.lat).filter(|_| has_fix))
                .map(|report| Report { day: rmc.fix_date.map(day), ..report })
        }
        SentenceType::GGA => {
            let gga = parse_gga(sentence)?;
            let has_fix = gga.fix_type != Some(FixType::Invalid);
            let height = gga.altitude.map(f64::from).filter(|height| height.is_finite());
            fix(gga.fix_time, gga.longitude.zip(gga.latitude).filter(|_| has_fix))
                .map(|report| Report { height, ..report })
        }
        SentenceType::GLL => {
            let gll = parse_gll(sentence)?;
            let has_fix = gll.valid && is_valid(gll.faa_mode);
            fix(gll.fix_time, gll.longitude.zip(gll.latitude).filter(|_| has_fix))
        }
        SentenceType::GNS => {
            let gns = parse_gns(sentence)?;
            let has_fix = FixType::from(gns.faa_modes) != FixType::Invalid;
            fix(gns.fix_time, gns.lon.zip(gns.lat).filter(|_| has_fix))
        }
        _ => {
            let zda = parse_zda(sentence)?;
            // Until it has a fix, a receiver's calendar stands at 1980.
            let day = zda.utc_date().map(day).filter(|day| (4000..80_000).contains(day));
            zda.utc_time.map(|time| Report {
                since_midnight: nanos(time),
                day,
                place: None,
                height: None,
            })
        }
    })
}

fn fix(time: Option<NaiveTime>, place: Option<(f64, f64)>) -> Option<Report> {
    Some(Report {
        since_midnight: nanos(time?),
        day: None,
        place: Some(place?.into()),
        height: None,
    })
}

fn nanos(time: NaiveTime) -> i64 {
    i64::from(time.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(time.nanosecond())
}

fn day(date: NaiveDate) -> i64 {
    date.to_epoch_days().into()
}
