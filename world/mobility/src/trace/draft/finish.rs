//! From a draft to a trace: times from 0, metres, presence, and nodes in order.

use std::mem::take;
use std::time::Duration;

use emud_world::{Fault, NodeId, Period, Time, cite};

use super::Draft;
use crate::legs::Legs;
use crate::trace::pace::Pace;
use crate::trace::{Attendance, Format, Start, Trace, Traced, clock, heights, ns2};
use crate::{Heights, LinkEdit, Presence, Projection, Stay, Trajectory, Waypoint};

impl Draft<'_> {
    pub(in crate::trace) fn finish(
        mut self,
        format: Format,
        given: Option<&Projection>,
    ) -> Result<Trace, Fault> {
        let (file, line) = self.first_place.take().unwrap_or_default();
        self.build(format, given).map_err(|fault| fault.or_at(&file, line))
    }

    fn build(mut self, format: Format, given: Option<&Projection>) -> Result<Trace, Fault> {
        let (mut origin, epoch) = self.clock.origin()?;
        if self.options.start == Some(Start::First) {
            origin = origin.min(self.clock.earliest);
        }
        if self.tracks.values().any(|course| self.clock.seems_overnight(course)) {
            return Err(clock::midnight());
        }
        ns2::carry_out(&mut self)?;
        self.pair_switches()?;
        self.sort_tracks(format);
        let mut order: Vec<usize> = (0..self.tracks.len()).collect();
        order.sort_by_cached_key(|index| self.tracks.get_index(*index).map(|(id, _)| natural(id)));
        let mut ranks = vec![NodeId(0); order.len()];
        order.iter().zip(0..).for_each(|(index, rank)| ranks[*index] = NodeId(rank));

        let mut warnings = Vec::from_iter(self.lookalikes());
        let mut courses: Vec<_> = self.tracks.values_mut().zip(&ranks).collect();
        courses.sort_unstable_by_key(|(_, rank)| **rank);
        let mut courses: Vec<_> = courses.into_iter().map(|(course, _)| course).collect();
        let is_dated = self.clock.is_dated();
        let settled = (self.axes)
            .map(|axes| axes.settle(&mut courses, is_dated, self.options, given, &mut warnings));
        let projection = settled.transpose()?.flatten();
        let heights = heights::settle(&mut courses, self.options);
        let has_altitudes =
            heights.contains(&Heights::Traced) && (projection.is_some() || format == Format::Fcd);
        if self.clock.is_bare
            && let Some(pace) = Pace::of(self.tracks.values().map(Vec::as_slice))
            && pace.doubts_the_clock(is_dated)
        {
            return Err(clock::doubt("as it stands, nodes hardly move"));
        }

        let last_stops = self.tracks.values().filter_map(|course| Some(course.last()?.time));
        let link_ends =
            self.links.iter().map(|link| link.stay.until).filter(|end| *end < Time::NEVER);
        let end = last_stops.chain(link_ends).fold(self.clock.latest, Time::max);
        let first_stops = self.tracks.values().filter_map(|course| Some(course.first()?.time));
        let start = first_stops.fold(self.clock.earliest, Time::min).min(end);
        let presences = self.presences(format, end);
        if self.clock.earliest < origin && !is_dated {
            let lead = Period(origin - self.clock.earliest);
            self.remarks.warn(format!(
                "passed over the {lead} before time 0; `start: first` replays it all"
            ));
        }
        let all_links = self.links.len();
        self.links.retain(|link| link.stay.until > origin);
        self.remarks
            .omit_many("left out contacts that end before time 0", all_links - self.links.len());

        let shift =
            |time: Time| if time == Time::NEVER { time } else { time - (origin - Time::ZERO) };
        let shift_stay = |Stay { from, until }| Stay { from: shift(from), until: shift(until) };
        let node = |((id, mut course), presence): ((String, Vec<Waypoint>), Presence)| {
            cut(&mut course, origin);
            course.iter_mut().for_each(|waypoint| waypoint.time = shift(waypoint.time));
            let left = presence.stays().iter().copied().filter(|stay| stay.until >= origin);
            let trajectory = (!course.is_empty()).then(|| Trajectory::through(course));
            let presence = left.map(shift_stay).collect();
            Traced { id, trajectory, heights: Heights::Absent, presence }
        };
        let mut nodes: Vec<_> =
            ranks.iter().zip(self.tracks.into_iter().zip(presences).map(node)).collect();
        nodes.sort_unstable_by_key(|(rank, _)| **rank);
        for ((_, node), heights) in nodes.iter_mut().zip(heights) {
            node.heights = heights;
        }
        for link in &mut self.links {
            (link.from, link.to) = (ranks[link.from.index()], ranks[link.to.index()]);
            if link.is_mutual && link.from > link.to {
                (link.from, link.to) = (link.to, link.from);
            }
            link.stay = shift_stay(link.stay);
        }
        self.links.sort_unstable_by_key(|link| (link.stay, link.from, link.to));
        let nodes: Vec<Traced> = nodes.into_iter().map(|(_, node)| node).collect();
        let has_left = |node: &Traced| node.presence.stays().is_empty();
        let gone = nodes.iter().filter(|node| has_left(node)).count();
        self.remarks.omit_many("left out nodes that are gone before time 0", gone);
        warnings.extend(self.remarks.into_warnings());
        let mut trace = Trace {
            format,
            nodes,
            links: self.links,
            start: shift(start),
            end: shift(end),
            epoch,
            projection,
            has_altitudes,
            repeats: self.options.repeats.unwrap_or(self.repeats),
            warnings,
        };
        trace.retain(|node| !has_left(node));
        Ok(trace)
    }

    /// A pair is in contact while it has had more ups than downs. Where those never balance, its
    /// last down ends the contact.
    fn pair_switches(&mut self) -> Result<(), Fault> {
        let mut switches = take(&mut self.switches);
        self.points -= switches.len();
        switches.sort_unstable();
        for own in switches.chunk_by(|a, b| a.0 == b.0) {
            let ends = own[0].0;
            let mut open = 0_usize;
            let mut from = Time::ZERO;
            for (index, &(_, time, is_down)) in own.iter().enumerate() {
                if !is_down {
                    from = if open == 0 { time } else { from };
                    open += 1;
                } else if open == 0 {
                    self.remarks.omit("left out downs that end no contact");
                } else {
                    open = if index + 1 == own.len() { 0 } else { open - 1 };
                    if open == 0 {
                        self.link(ends, true, Stay { from, until: time }, LinkEdit::default())?;
                    }
                }
            }
            if open > 0 {
                self.link(ends, true, Stay { from, until: Time::NEVER }, LinkEdit::default())?;
            }
        }
        Ok(())
    }

    /// Warns of two ids that may be one, spelt in two ways.
    fn lookalikes(&self) -> Option<String> {
        let mut seen = rustc_hash::FxHashMap::default();
        let mut named = self.tracks.keys().filter(|id| id.contains(char::is_alphabetic));
        named.find_map(|id| {
            let other = seen.insert(id.trim_end_matches(['.', ',']).to_lowercase(), id)?;
            Some(format!("{} and {} are taken for two nodes", cite(other), cite(id)))
        })
    }

    fn sort_tracks(&mut self, format: Format) {
        let mut repeats = 0;
        for course in self.tracks.values_mut() {
            course.sort_by_key(|waypoint| waypoint.time);
            // A log may tell of one fix twice, and of its height in only one of the two.
            course.dedup_by(|next, kept| {
                let height = kept.height.max(next.height);
                let is_same = (next.time, next.point) == (kept.time, kept.point)
                    && (next.height == kept.height || kept.height.min(next.height).is_infinite());
                if is_same {
                    kept.height = height;
                }
                is_same
            });
            repeats += course.windows(2).filter(|pair| pair[0].time == pair[1].time).count();
        }
        if is_sampled(format) {
            self.remarks.omit_many("took two positions of a node at one time for a jump", repeats);
        }
    }

    /// In the order of the draft.
    fn presences(&mut self, format: Format, end: Time) -> Vec<Presence> {
        let options = self.options;
        let is_recorded = match options.presence {
            Some(rule) => rule == Attendance::Recorded,
            None => options.gap.is_some() || is_sampled(format),
        };
        let mut spelt = vec![Vec::new(); self.tracks.len()];
        for ((node, _), stay) in take(&mut self.stays) {
            spelt[node.index()].push(stay);
        }
        let mut linked = vec![None; self.tracks.len()];
        for link in self.links.iter().filter(|_| is_recorded) {
            for node in [link.from, link.to] {
                let so_far: &mut Stay = linked[node.index()].get_or_insert(link.stay);
                (so_far.from, so_far.until) =
                    (so_far.from.min(link.stay.from), so_far.until.max(link.stay.until));
            }
        }
        self.roll_calls.sort_unstable();
        let legs = self.tracks.values().flat_map(|course| course.windows(2));
        let steps = legs.map(|leg| leg[1].time - leg[0].time).filter(|step| !step.is_zero());
        let usual_step = if self.roll_calls.is_empty() { None } else { steps.min() };
        // A vehicle that SUMO samples only now and then misses roll calls too, but not its turn.
        let is_away = |from: Time, until: Time| {
            let next_call =
                || self.roll_calls.get(self.roll_calls.partition_point(|call| *call <= from));
            options.gap.is_some_and(|gap| until - from > gap.0)
                || (until - from > usual_step.map_or(Duration::MAX, |step| step.mul_f64(1.5))
                    && next_call().is_some_and(|call| *call < until))
        };
        let presence = |((course, spelt), linked): ((&Vec<Waypoint>, Vec<Stay>), Option<Stay>)| {
            let recorded = || {
                let runs = course.chunk_by(|a, b| !is_away(a.time, b.time));
                runs.map(|run| Stay { from: run[0].time, until: run[run.len() - 1].time }).collect()
            };
            let stays: Vec<Stay> = match &course[..] {
                _ if options.presence == Some(Attendance::Always) => return Presence::default(),
                _ if !spelt.is_empty() && options.gap.is_none() => spelt,
                _ if !is_recorded => return Presence::default(),
                [] => vec![linked.unwrap_or(Stay::ALWAYS)],
                // One position, in a table, is that of something that stands.
                [only] if format != Format::Fcd => {
                    vec![Stay { from: only.time, until: Time::NEVER }]
                }
                _ => recorded(),
            };
            // Whoever is present at the end has not been seen to leave.
            let lasting = |stay: Stay| {
                if stay.until >= end { Stay { until: Time::NEVER, ..stay } } else { stay }
            };
            stays.into_iter().map(lasting).collect()
        };
        self.tracks.values().zip(spelt).zip(linked).map(presence).collect()
    }
}

/// Begins a course at `origin`, where it has got to by then.
fn cut(course: &mut Vec<Waypoint>, origin: Time) {
    if course.first().is_some_and(|first| first.time < origin) {
        let legs = Legs::new(course);
        let first = legs.waypoint(origin);
        course.splice(..legs.reached(origin), [first]);
    }
}

/// Whether a format records nodes while they are present, as opposed to scripting them for ever.
fn is_sampled(format: Format) -> bool {
    use Format::*;
    matches!(format, Fcd | One | Gpx | Kml | Nmea | Geojson | Geolife | Csv)
}

/// A key that puts `car9` before `car10`.
fn natural(id: &str) -> Vec<u8> {
    let mut key = Vec::with_capacity(id.len() + 4);
    for run in id.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend([b'0', run.len().min(255) as u8]);
        }
        key.extend(run);
    }
    key
}
