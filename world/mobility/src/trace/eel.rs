//! EMANE's emulation event log: locations, path losses and communication effects.

use std::collections::BTreeMap;
use std::time::Duration;

use emud_world::{Fault, NodeId, Numbers, Period, Point, Ratio, Text, Time, cite};

use super::draft::Draft;
use super::heights;
use super::tracks::held;
use super::within;
use super::words::{code, is_data};
use crate::Position;
use crate::link::{FASTEST, bit_rate};
use crate::{Degrees, LinkEdit, Stay, Waypoint};

/// What EMANE's RF Pipe model does with its default settings and its sample curve.
const PATH_LOSS: [f64; 2] = [90.0, 110.0];

/// News of one direction of a link.
#[derive(Clone, Copy)]
enum News {
    /// The chance of loss that its path loss stands for.
    Faded(f64),
    Effect(LinkEdit),
}

struct Log<'a, 'b> {
    draft: &'a mut Draft<'b>,
    numbers: Numbers,
    news: BTreeMap<[NodeId; 2], Vec<(Time, News)>>,
    locations: BTreeMap<NodeId, Vec<Waypoint>>,
}

fn nem(word: &str) -> Option<&str> {
    word.split_once(':').filter(|(kind, _)| kind.eq_ignore_ascii_case("nem")).map(|(_, id)| id)
}

pub(super) fn is_event(code: &str) -> bool {
    let mut words = code.split_whitespace().skip(1);
    words.next().and_then(nem).is_some()
        && words.next().is_some_and(|verb| verb.chars().all(char::is_alphabetic))
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let numbers = draft.begin(text.name(), 1);
    let mut log = Log { draft, numbers, news: BTreeMap::new(), locations: BTreeMap::new() };
    let mut is_title = true;
    text.each_line(|_, line| {
        let code = code(line);
        is_title = is_title && !is_data(code) && !is_event(code);
        if is_title || code.is_empty() { Ok(()) } else { log.event(code) }
    })?;
    let Log { draft, news, locations, .. } = log;
    for (node, mut fixes) in locations {
        fixes.sort_by_key(|fix| fix.time);
        draft.track(node).extend(held(&fixes));
        draft.set_degrees()?;
    }
    news.into_iter().try_for_each(|(ends, news)| add_links(draft, ends, news))
}

fn add_links(
    draft: &mut Draft<'_>,
    ends: [NodeId; 2],
    mut news: Vec<(Time, News)>,
) -> Result<(), Fault> {
    news.sort_by_key(|(time, _)| *time);
    let mut faded = 0.0;
    let mut effect = LinkEdit::default();
    let mut states = Vec::new();
    for at_once in news.chunk_by(|a, b| a.0 == b.0) {
        for (_, news) in at_once {
            match *news {
                News::Faded(chance) => faded = chance,
                News::Effect(edit) => effect = edit,
            }
        }
        let other = effect.loss.unwrap_or_default().0;
        let loss = if faded.max(other) < 1.0 { faded + other - faded * other } else { 1.0 };
        states.push((
            at_once[0].0,
            (loss < 1.0).then_some(LinkEdit { loss: Some(Ratio(loss)), ..effect }),
        ));
    }
    states.dedup_by_key(|(_, state)| *state);
    for (index, &(from, state)) in states.iter().enumerate() {
        let until = states.get(index + 1).map_or(Time::NEVER, |(next, _)| *next);
        state.map(|quality| draft.link(ends, false, Stay { from, until }, quality)).transpose()?;
    }
    Ok(())
}

impl Log<'_, '_> {
    fn event(&mut self, code: &str) -> Result<(), Fault> {
        let words: Vec<&str> = code.split_whitespace().collect();
        let [time, module, verb, ref details @ ..] = words[..] else {
            return Err(Fault::new(format!("{} is not an event", cite(code)))
                .help("one reads `0.0 nem:1 pathloss nem:2,90`"));
        };
        // This is EMANE's way to say "before the start".
        let time = match time.eq_ignore_ascii_case("-inf") {
            true => Time::ZERO,
            false => self.draft.clock.read(&mut self.numbers, time)?,
        };
        let Some(id) = nem(module) else {
            self.draft.remarks.omit("left out events that are not about a NEM");
            return Ok(());
        };
        let node = self.node(id)?;
        match verb.to_lowercase().as_str() {
            "location" => self.location(node, time, details),
            verb @ ("pathloss" | "pathlossex" | "commeffect") => {
                if details.is_empty() {
                    return Err(Fault::new(format!("`{verb}` needs a receiver, as in `nem:2,…`")));
                }
                details.iter().try_for_each(|detail| self.link(node, time, verb, detail))
            }
            // In EMANE too, these move nobody.
            "velocity" | "orientation" => Ok(()),
            verb @ ("antennaprofile" | "fadingselection") => {
                self.draft.remarks.ignore("nodes", verb);
                Ok(())
            }
            _ => {
                self.draft.remarks.omit("left out events of unknown kinds");
                Ok(())
            }
        }
    }

    fn node(&mut self, id: &str) -> Result<NodeId, Fault> {
        let number: u32 =
            id.parse().map_err(|_| Fault::new(format!("{} is not a NEM's number", cite(id))))?;
        self.draft.node(&number.to_string())
    }

    fn location(&mut self, node: NodeId, time: Time, details: &[&str]) -> Result<(), Fault> {
        let figures = details.get(1..).unwrap_or_default().concat();
        let (true, [north, east, ..]) = (
            details.first().is_some_and(|kind| kind.eq_ignore_ascii_case("gps")),
            &figures.split(',').collect::<Vec<_>>()[..],
        ) else {
            return Err(Fault::new("a location reads `gps LATITUDE,LONGITUDE,ALTITUDE`"));
        };
        if figures.split(',').filter(|part| part.contains(char::is_numeric)).count() > 3 {
            return Err(Fault::new("a location has three numbers, with decimal points"));
        }
        let place = Degrees::checked(
            self.numbers.read("latitude", north)?,
            self.numbers.read("longitude", east)?,
        )?;
        let height = figures.split(',').nth(2).and_then(|it| self.numbers.read("height", it).ok());
        let point = Point::new(place.longitude, place.latitude);
        self.locations
            .entry(node)
            .or_default()
            .push(heights::fix(time, Position { point, height }));
        self.draft.count()
    }

    fn link(&mut self, from: NodeId, time: Time, verb: &str, detail: &str) -> Result<(), Fault> {
        let parts: Vec<&str> = detail.split(',').collect();
        let malformed =
            |form: &str| Fault::new(format!("{} does not read `nem:ID,{form}`", cite(detail)));
        let to = self.node(nem(parts[0]).ok_or_else(|| malformed("…"))?)?;
        if verb == "pathlossex" && parts.len() > 2 {
            self.draft.remarks.omit("left out the path losses of all frequencies but the first");
        }
        let both = match (verb, &parts[1..]) {
            ("pathloss", [only]) => [Some(self.faded(only)?); 2],
            ("pathloss", [there, back]) => [Some(self.faded(there)?), Some(self.faded(back)?)],
            ("pathloss", _) => return Err(malformed("DECIBELS[,BACK]")),
            // The first frequency stands for all.
            ("pathlossex", [first, ..]) => match first.split(':').collect::<Vec<_>>()[..] {
                [_, only] => [Some(self.faded(only)?); 2],
                [_, there, back] => [Some(self.faded(there)?), Some(self.faded(back)?)],
                _ => return Err(malformed("FREQUENCY:DECIBELS[:BACK]")),
            },
            ("commeffect", &[delay, jitter, loss, repeats, unicast, broadcast]) => {
                let [delay, jitter] =
                    [self.period("latency", delay)?, self.period("jitter", jitter)?].map(Some);
                let loss = Some(Ratio(within(&mut self.numbers, "loss", loss, 100.0)? / 100.0));
                let rate = bit_rate(within(&mut self.numbers, "rate", unicast, FASTEST)?);
                let of_groups = bit_rate(within(&mut self.numbers, "rate", broadcast, FASTEST)?);
                if of_groups.is_some() && of_groups != rate {
                    self.draft
                        .remarks
                        .omit("left out broadcast rates that differ from the unicast ones");
                }
                if within(&mut self.numbers, "duplication", repeats, f64::MAX)? > 0.0 {
                    self.draft.remarks.omit("left out the duplicates of comm effects");
                }
                [Some(News::Effect(LinkEdit { delay, jitter, loss, rate, signal: None })), None]
            }
            _ => return Err(malformed("LATENCY,JITTER,LOSS,DUPLICATES,UNICAST,BROADCAST")),
        };
        for (ends, news) in [[from, to], [to, from]].into_iter().zip(both) {
            self.news.entry(ends).or_default().extend(news.map(|news| (time, news)));
        }
        self.draft.count()
    }

    fn faded(&mut self, decibels: &str) -> Result<News, Fault> {
        let [clear, deaf] = self.draft.options.path_loss.unwrap_or(PATH_LOSS);
        let decibels = self.numbers.read("path loss", decibels)?;
        Ok(News::Faded(if decibels <= clear {
            0.0
        } else {
            ((decibels - clear) / (deaf - clear)).min(1.0)
        }))
    }

    fn period(&mut self, what: &str, seconds: &str) -> Result<Period, Fault> {
        within(&mut self.numbers, what, seconds, 86_400.0)
            .map(|seconds| Period(Duration::from_secs_f64(seconds)))
    }
}
