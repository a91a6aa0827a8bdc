//! The links and the comings and goings of traces that loop, written out for the length of a run.

use std::time::Duration;

use emud_mobility::{Link, Presence, Stay};
use emud_world::{Fault, Period, Time};

use super::MAX_DURATION;
use super::members::Member;

/// Of one group's links and stays together.
const MAX_REPEATS: f64 = 10e6;
/// A run without an end gets as many rounds as have so many.
const ENDLESS_REPEATS: f64 = 200e3;

/// The length of a round, for each of a group's traces that starts again after its end.
#[derive(Clone, Copy, Default)]
pub(super) struct Loops {
    pub(super) presence: Option<Duration>,
    pub(super) links: Option<Duration>,
}

impl Loops {
    /// Repeats stays and links for a `duration`. In an endless run, returns when they run out.
    pub(super) fn unroll(
        self,
        members: Vec<&mut Member<'_>>,
        links: &mut Vec<Link>,
        duration: Duration,
        is_endless: bool,
    ) -> Result<Option<Period>, Fault> {
        let mut ends = Vec::new();
        if let Some(length) = self.presence {
            let stays = members.iter().flat_map(|member| member.presence.stays()).copied();
            let rounds = Rounds::new(length, stays, duration, is_endless)?;
            for member in members {
                member.presence = rounds.presence(&member.presence);
            }
            ends.extend(rounds.end);
        }
        if let Some(length) = self.links {
            let rounds =
                Rounds::new(length, links.iter().map(|link| link.stay), duration, is_endless)?;
            *links = rounds.links(links);
            ends.extend(rounds.end);
        }
        Ok(ends.into_iter().min().map(Period))
    }
}

/// One trace's rounds, for as long as they are needed.
struct Rounds {
    length: Duration,
    count: u32,
    /// When they run out, if the run may still be going then.
    end: Option<Duration>,
}

fn is_whole(stay: Stay, length: Duration) -> bool {
    stay.from == Time::ZERO && stay.until >= Time::ZERO + length
}

impl Rounds {
    /// For a round of some `length` with these stays, in a run of some `duration`.
    fn new(
        length: Duration,
        stays: impl Iterator<Item = Stay>,
        duration: Duration,
        is_endless: bool,
    ) -> Result<Self, Fault> {
        let each = stays.filter(|stay| !is_whole(*stay, length)).count() as f64;
        let mut count = duration.div_duration_f64(length).ceil();
        if each == 0.0 {
            return Ok(Self { length, count: 1, end: None });
        } else if count * each > MAX_REPEATS {
            let cause = format!(
                "in a loop, the trace would have more than {MAX_REPEATS} contacts and stays"
            );
            return Err(Fault::new(cause).help("use a shorter `duration`, or a lower `speed`"));
        } else if is_endless {
            let most = MAX_DURATION.div_duration_f64(length).ceil();
            count = (ENDLESS_REPEATS / each).floor().min(most).max(count);
        }
        let count = count as u32;
        Ok(Self { length, count, end: is_endless.then(|| length.saturating_mul(count)) })
    }

    fn repeat(&self, stay: Stay) -> impl Iterator<Item = Stay> + use<> {
        let Self { length, count, .. } = *self;
        let first = stay.overlap(Stay { from: Time::ZERO, until: Time::ZERO + length });
        let (first, count) =
            if is_whole(stay, length) { (Some(Stay::ALWAYS), 1) } else { (first, count) };
        (0..count).filter_map(move |round| {
            let shift = length.saturating_mul(round);
            first.map(|Stay { from, until }| Stay { from: from + shift, until: until + shift })
        })
    }

    fn presence(&self, presence: &Presence) -> Presence {
        presence.stays().iter().flat_map(|stay| self.repeat(*stay)).collect()
    }

    /// In order of beginning.
    fn links(&self, links: &[Link]) -> Vec<Link> {
        let repeats = links
            .iter()
            .flat_map(|link| self.repeat(link.stay).map(|stay| Link { stay, ..link.clone() }));
        let mut all = Vec::from_iter(repeats);
        all.sort_by_key(|link| link.stay.from);
        all
    }
}
