//! A receiver's NMEA 0183 sentences. A file is one node.

mod sentence;

use emud_world::{Fault, Text};

pub(super) use self::sentence::has_sentence;
use self::sentence::{Damaged, Report};
use super::axes::on_earth;
use super::draft::Draft;
use super::heights;
use super::tracks::namesake;
use crate::Position;

const DAY: i64 = 86_400 * 1_000_000_000;

/// Only some sentences have the date, and some receivers never send those.
#[derive(Default)]
struct Log {
    /// By nanoseconds since the first midnight, or since 1970 once a date is known.
    fixes: Vec<(i64, Position)>,
    is_dated: bool,
    /// The time of the last sentence, counted likewise.
    now: Option<i64>,
}

impl Log {
    /// Moves on to a time of day: on its date, or else on whichever day is nearest.
    fn advance(&mut self, since_midnight: i64, day: Option<i64>) -> i64 {
        let days = self.now.map_or(0, |now| (now - since_midnight + DAY / 2).div_euclid(DAY));
        let nearest = days.saturating_mul(DAY).saturating_add(since_midnight);
        let now = day.map_or(nearest, |day| day * DAY + since_midnight);
        if day.is_some() && !self.is_dated {
            self.is_dated = true;
            for (time, _) in &mut self.fixes {
                *time += now - nearest;
            }
        }
        *self.now.insert(now)
    }

    fn take(&mut self, report: Report, draft: &mut Draft<'_>) -> Result<(), Fault> {
        let Report { since_midnight, day, place, height } = report;
        let time = self.advance(since_midnight, day);
        let Some([longitude, latitude]) = place else { return Ok(()) };
        // Several sentences tell of each fix, some with fewer digits than others, and few of its height.
        if let Some((_, known)) = self.fixes.last_mut().filter(|(last, _)| *last == time) {
            known.height = known.height.or(height);
        } else if let Some(point) = on_earth(longitude, latitude, draft)? {
            self.fixes.push((time, Position { point, height }));
            draft.count()?;
        }
        Ok(())
    }
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let file = text.name();
    draft.begin(file, 1);
    let mut log = Log::default();
    let mut first_damage = None;
    text.each_line(|line, all| {
        for outcome in all.split('$').skip(1).filter_map(sentence::read) {
            match outcome {
                Ok(Some(report)) => log.take(report, draft)?,
                Ok(None) => draft.remarks.omit("left out sentences without a fix"),
                Err(Damaged::InTransit(fault)) => {
                    first_damage.get_or_insert(fault.or_at(file, line));
                    draft
                        .remarks
                        .omit("left out sentences that are cut short or fail their checksum");
                }
                Err(Damaged::AsSent(fault)) => return Err(fault),
            }
        }
        Ok(())
    })?;
    if log.fixes.is_empty() && !draft.is_folder {
        let no_fix = Fault::new("no RMC, GGA, GLL or GNS sentence has a fix")
            .or_at(file, 1)
            .help("sentences with the status `V` or the quality 0 have none");
        return Err(first_damage.unwrap_or(no_fix));
    }
    let id = namesake(file, false, draft);
    // A sentence that came late may lie before the first midnight.
    let earliest = log.fixes.iter().map(|(time, _)| *time).min().unwrap_or(0);
    let shift = if log.is_dated { 0 } else { -earliest.div_euclid(DAY) * DAY };
    for (nanos, place) in log.fixes {
        let time = draft.clock.counted(nanos.saturating_add(shift), log.is_dated);
        let time = time.map_err(|fault| fault.or_at(file, 1))?;
        let node = draft.node(&id)?;
        draft.track(node).push(heights::fix(time, place));
    }
    draft.set_degrees()
}
