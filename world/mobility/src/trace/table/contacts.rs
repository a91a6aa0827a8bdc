//! Takes the rows of a table of contacts or of sightings into the draft.

use std::time::Duration;

use emud_world::{Fault, NodeId, Period, Ratio, Record, Time, cite, is_missing};

use super::Role;
use super::rows::Rows;
use super::scales::Scales;
use crate::trace::clock::OWN_ZERO;
use crate::trace::unit::Unit;
use crate::trace::{Format, TimeUnit};
use crate::{LinkEdit, Stay};

/// That of SocioPatterns.
const SLOT: Duration = Duration::from_secs(20);
/// What programs write for the end of a contact that has none.
const NEVER: [&str; 12] = [
    "inf",
    "+inf",
    "infinity",
    "infinite",
    "∞",
    "never",
    "forever",
    "open",
    "ongoing",
    "2147483647",
    "4294967295",
    "9223372036854775807",
];

pub(super) struct Contacts<'a, 'b> {
    rows: Rows<'a, 'b>,
    /// How long each lasts, if they are sightings.
    slot: Option<Duration>,
    /// The nanoseconds in one of the numbers of a duration, and of a delay and a jitter that say.
    duration: f64,
    delay: Option<f64>,
    jitter: Option<f64>,
    loss: Option<f64>,
}

impl<'a, 'b> Contacts<'a, 'b> {
    pub(super) fn new(rows: Rows<'a, 'b>, scales: &Scales<'_>) -> Result<Self, Fault> {
        let scale = rows.draft.clock.scale();
        let mut slot = None;
        if let Some(time) =
            rows.layout.get(Role::Time).filter(|_| rows.layout.format() == Ok(Format::Slots))
        {
            let seconds = |value: f64| if time.is_number() { value * scale / 1e9 } else { value };
            let times = scales.survey.seconds(time).into_iter().map(seconds).collect();
            slot = Some(scales.options.slot.map_or_else(|| usual_slot(times), |slot| Ok(slot.0))?);
        }
        let named = scales.options.time_unit.map(TimeUnit::nanos);
        let nanos = |role| Ok::<_, Fault>(scales.time(role)?.map(TimeUnit::nanos));
        Ok(Self {
            rows,
            slot,
            duration: nanos(Role::Duration)?.unwrap_or(scale),
            delay: nanos(Role::Delay)?.or(named),
            jitter: nanos(Role::Jitter)?.or(named),
            loss: scales.loss()?,
        })
    }

    pub(super) fn take(&mut self, row: &Record<'_>) -> Result<(), Fault> {
        self.rows.check_width(row)?;
        let time = self.rows.time(row, self.rows.layout.clock())?.unwrap_or_default();
        if let Some(slot) = self.slot {
            // A slot that ends at time 0 is the first, and not one that is over before the start.
            let is_first = time >= OWN_ZERO && !self.rows.draft.clock.is_dated();
            let from = if is_first { (time - slot).max(OWN_ZERO) } else { time - slot };
            self.rows.draft.clock.earliest = self.rows.draft.clock.earliest.min(from);
            return self.link(row, Stay { from, until: time });
        }
        if let Some(state) = self.rows.text(row, Role::State) {
            let ends = self.ends(row)?;
            return self.rows.draft.switch(ends, time, state);
        }
        let until = self.end(row, time)?;
        self.link(row, Stay { from: time, until })
    }

    fn end(&mut self, row: &Record<'_>, from: Time) -> Result<Time, Fault> {
        let role = if self.rows.layout.has(Role::End) { Role::End } else { Role::Duration };
        let Some(field) = self.rows.layout.get(role) else { return Ok(Time::NEVER) };
        let text = row.text(field.clock.unwrap_or(field.cell));
        let is_minus_one = text
            .strip_prefix(['-', '−'])
            .is_some_and(|size| size.replace(',', ".").parse() == Ok(1.0));
        if (is_minus_one && (from >= OWN_ZERO || role == Role::Duration))
            || NEVER.iter().any(|word| word.eq_ignore_ascii_case(text))
            || text.starts_with("9999-12-31")
        {
            Ok(Time::NEVER)
        } else if (text.is_empty() && field.cell < row.span()) || is_missing(text) {
            self.rows.draft.remarks.omit("took contacts without an end to go on");
            Ok(Time::NEVER)
        } else if role == Role::End {
            Ok(self.rows.time(row, role)?.unwrap_or(Time::NEVER))
        } else {
            Ok(from + self.period(text, role, Some(self.duration))?.0)
        }
    }

    fn link(&mut self, row: &Record<'_>, stay: Stay) -> Result<(), Fault> {
        let given = |role| self.rows.text(row, role).filter(|text| !text.is_empty());
        let [delay, jitter, loss] = [Role::Delay, Role::Jitter, Role::Loss].map(given);
        let [delivery, signal] = [Role::Delivery, Role::Signal].map(given);
        if self.rows.layout.has(Role::Delivery) && delivery.or(loss).is_none() {
            return Err(Fault::new("this row has no delivery").help("remove it, or write 0 or 1"));
        }
        let delivery = delivery.map(|text| self.delivery(text)).transpose()?;
        let quality = LinkEdit {
            delay: delay.map(|text| self.period(text, Role::Delay, self.delay)).transpose()?,
            jitter: jitter.map(|text| self.period(text, Role::Jitter, self.jitter)).transpose()?,
            loss: loss
                .map(|text| self.share(text))
                .transpose()?
                .or(delivery.map(|share| Ratio(1.0 - share))),
            rate: None,
            signal: signal.and_then(|text| self.rows.numbers.read("signal", text).ok()),
        };
        // Scanners' logs have these for an empty scan and for a stranger.
        let is_marker = |role| {
            self.rows
                .text(row, role)
                .is_some_and(|id| id.parse().is_ok_and(|number: i8| number < 0))
        };
        if is_marker(Role::A) || is_marker(Role::B) {
            self.rows.draft.remarks.omit("left out contacts with a negative id");
            return Ok(());
        }
        let ends = self.ends(row)?;
        self.rows.draft.link(ends, !self.rows.layout.has(Role::Delivery), stay, quality)
    }

    fn ends(&mut self, row: &Record<'_>) -> Result<[NodeId; 2], Fault> {
        let mut end =
            |role| self.rows.node(row, self.rows.layout.get(role).ok_or_else(super::unknown)?);
        Ok([end(Role::A)?, end(Role::B)?])
    }

    fn delivery(&mut self, text: &str) -> Result<f64, Fault> {
        if text.ends_with('%') {
            return text.parse().map(|Ratio(share)| share).map_err(Fault::new);
        }
        let whole = match self.rows.layout.unit(Role::Delivery) {
            Unit::Share(scale) => scale.recip().round(),
            _ => 1.0,
        };
        match self.rows.numbers.read("delivery", text)? / whole {
            share @ 0.0..=1.0 => Ok(share),
            _ => {
                Err(Fault::new(format!("the delivery {} is not between none and all", cite(text)))
                    .help("for percentages, name the column `delivery_percent`"))
            }
        }
    }

    /// A loss, in the unit of its cell or of its column.
    fn share(&mut self, text: &str) -> Result<Ratio, Fault> {
        let Some(scale) = self.loss.filter(|_| !text.ends_with('%')) else {
            return text.parse().map_err(Fault::new);
        };
        match self.rows.numbers.read("loss", text)? / scale.recip().round() {
            share @ 0.0..=1.0 => Ok(Ratio(share)),
            _ => Err(Fault::new(format!("the loss {} is not between none and all", cite(text)))),
        }
    }

    /// A length of time, in the unit of its cell, or else in so many `nanos`.
    fn period(&mut self, text: &str, role: Role, nanos: Option<f64>) -> Result<Period, Fault> {
        let name = role.name();
        let Some(unit) = nanos.filter(|_| !text.ends_with(char::is_alphabetic)) else {
            return text.parse().map_err(|why| {
                Fault::new(format!("the {name} {why}"))
                    .help(format!("or name the column `{name}_ms`; or give all its times one unit, as in `time_unit: s`"))
            });
        };
        match self.rows.numbers.read(name, text)? * unit {
            nanos @ 0.0..1e18 => Ok(Period(Duration::from_nanos(nanos.round() as u64))),
            _ => Err(Fault::new(format!("the {name} {} is negative or too long", cite(text)))),
        }
    }
}

/// SocioPatterns' slot, if sightings at these times follow its beat.
fn usual_slot(mut times: Vec<f64>) -> Result<Duration, Fault> {
    /// Among so many different times, some would be in neighbouring slots.
    const MANY: usize = 10;
    times.retain(|time| time.is_finite());
    times.sort_by(f64::total_cmp);
    times.dedup();
    let steps: Vec<f64> =
        times.windows(2).map(|two| (two[1] - two[0]) / SLOT.as_secs_f64()).collect();
    if steps.iter().all(|step| step.fract() == 0.0) && (steps.len() < MANY || steps.contains(&1.0))
    {
        return Ok(SLOT);
    }
    Err(Fault::new("the sightings have no end, and do not come every 20 s")
        .help("say how long each lasts, as in `slot: 5min`"))
}
