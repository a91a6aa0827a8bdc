//! The part of a trace that the user wants: some nodes, from some moment, at some speed.

use emud_world::{DayOrder, Fault, NodeId, Period, Time, cite, composed};
use wildmatch::WildMatch;

use super::{Options, Start, Trace, Traced};
use crate::{Presence, Stay, Trajectory, Waypoint};

impl Trace {
    pub(super) fn window(mut self, options: &Options) -> Result<Self, Fault> {
        if let Some(patterns) = &options.nodes {
            self.choose(patterns)?;
        }
        let from =
            self.moment(options.start.unwrap_or(Start::After(Period::default())), options)?;
        let speed = options.speed.unwrap_or(1.0);
        if from > self.end {
            let end = Period(self.end - Time::ZERO);
            return Err(Fault::new(format!("`start` lies beyond the end of the trace, at {end}")));
        } else if from == Time::ZERO && speed == 1.0 {
            return Ok(self);
        }
        let map = |time: Time| match (time - from).as_nanos() {
            _ if time == Time::NEVER => time,
            nanos if speed == 1.0 => Time::from_nanos(nanos as u64),
            nanos => Time::from_nanos((nanos as f64 / speed).round() as u64),
        };
        let map_stay = |stay: Stay| Stay { from: map(stay.from), until: map(stay.until) };
        for Traced { trajectory, presence, .. } in &mut self.nodes {
            let left = presence.stays().iter().filter(|stay| stay.until >= from);
            *presence = left.copied().map(map_stay).collect::<Presence>();
            if let Some(path) = trajectory {
                let waypoints = path.between(from, Time::NEVER).into_iter();
                *path = Trajectory::through(
                    waypoints.map(|old| Waypoint { time: map(old.time), ..old }).collect(),
                );
            }
        }
        self.links.iter_mut().for_each(|link| link.stay = map_stay(link.stay));
        self.links.retain(|link| link.stay.from < link.stay.until);
        self.retain(|node| !node.presence.stays().is_empty());
        (self.start, self.end) = (map(self.start), map(self.end));
        self.epoch = self.epoch.and_then(|epoch| epoch.checked_add(from - Time::ZERO).ok());
        Ok(self)
    }

    /// Keeps some nodes, and the links among them.
    pub fn retain(&mut self, mut is_kept: impl FnMut(&Traced) -> bool) {
        let mut new_ids = Vec::new();
        let mut count = 0;
        self.nodes.retain(|node| {
            let id = is_kept(node).then_some(NodeId(count));
            count += u32::from(id.is_some());
            new_ids.push(id);
            id.is_some()
        });
        self.links.retain_mut(|link| {
            let ends = new_ids[link.from.index()].zip(new_ids[link.to.index()]);
            ends.map(|ends| (link.from, link.to) = ends).is_some()
        });
    }

    fn choose(&mut self, patterns: &[String]) -> Result<(), Fault> {
        let ids: rustc_hash::FxHashMap<&str, usize> =
            self.nodes.iter().map(|node| &*node.id).zip(0..).collect();
        let mut chosen = vec![false; self.nodes.len()];
        for pattern in patterns {
            let pattern = &*composed(pattern);
            let matching: Vec<usize> = match ids.get(pattern) {
                Some(index) => vec![*index],
                None => {
                    let wanted = WildMatch::new(pattern);
                    ids.iter()
                        .filter(|(id, _)| wanted.matches(id))
                        .map(|(_, index)| *index)
                        .collect()
                }
            };
            if matching.is_empty() {
                let fault = Fault::new(format!("the trace has no node {}", cite(pattern)));
                return Err(fault.suggest(pattern, self.nodes.iter().map(|node| &*node.id)));
            }
            matching.into_iter().for_each(|index| chosen[index] = true);
        }
        let mut chosen = chosen.into_iter();
        let lasted = self.extent();
        self.retain(|_| chosen.next() == Some(true));
        // The trace now lasts as long as those that are left do.
        if let (Some((first, last)), Some((old_first, old_last))) = (self.extent(), lasted) {
            self.start = if first > old_first { first } else { self.start };
            self.end = if last < old_last { last.max(self.start) } else { self.end };
        }
        Ok(())
    }

    /// When the first node comes and the last goes.
    fn extent(&self) -> Option<(Time, Time)> {
        let stays = || self.nodes.iter().flat_map(|node| node.presence.stays());
        stays().map(|stay| stay.from).min().zip(stays().map(|stay| stay.until).max())
    }

    /// The time that a user means.
    pub fn moment(&self, meant: Start, options: &Options) -> Result<Time, Fault> {
        let date = match meant {
            Start::First => return Ok(self.start.max(self.extent().unwrap_or_default().0)),
            Start::After(period) => return Ok(Time::ZERO + period.0),
            Start::On(date) => date,
        };
        let epoch = self.epoch.ok_or_else(|| {
            Fault::new("a date is asked for, but the trace's own dates are not known")
                .help("give a time such as `10min`, or settle them with `dates: day_first`")
        })?;
        let [day_first, month_first] =
            [DayOrder::DayFirst, DayOrder::MonthFirst].map(|order| date.nanos(order));
        let nanos = match (options.dates, day_first, month_first) {
            (Some(order), Some(_), Some(_)) => date.nanos(order),
            (None, Some(one), Some(other)) if one != other => None,
            _ => day_first.or(month_first),
        };
        let nanos = nanos.ok_or_else(|| {
            Fault::new("write the date that is asked for as in `2024-03-02 14:30`")
        })?;
        let early = |_| {
            Fault::new(format!(
                "the date that is asked for lies before the trace, which begins at {epoch}"
            ))
        };
        u64::try_from(i128::from(nanos) - epoch.as_nanosecond())
            .map(Time::from_nanos)
            .map_err(early)
    }
}
