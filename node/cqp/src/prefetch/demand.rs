//! One implicit query under the tuned policy: what it still wants, from whom, and what the rows in
//! hand are worth to it.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use emud_query::{Join, Situation, Sources};
use emud_world::{NodeId, Time};
use rustc_hash::FxHashMap;

use super::Tuning;
use super::forecast::{Forecast, Odometer};
use super::outline::Outline;
use super::pace::Pace;
use crate::env::Env;
use crate::evaluation::Survey;
use crate::holdings::{Entry, Instance, InstanceId, Tuple};
use crate::inputs::Interest;
use crate::tally::Plan;
use crate::wire::{Cursor, Want};

/// A need that lasts longer than this is taken a piece at a time.
const PIECE: Duration = Duration::from_secs(600);
/// A review counts this many matches, or as many as the query accepts if that is more.
const MATCHES: usize = 256;
/// The most rows that one peer is asked for at a time, where there is no telling how many will do.
const ROWS: usize = 64;
/// Where the node will be is a guess, so a tethered query gathers this many times its rows.
const MARGIN: f64 = 2.0;
/// A row whose need is this many seconds away counts for half: there is time to come by another.
const HALVING: f64 = 1800.0;
/// A row that waits for a partner, as a share of one that has it.
const UNMATCHED: f64 = 0.2;
/// A need that is this near leaves nothing to chance.
const IMMINENT: Duration = Duration::from_secs(30);
const DAY: f64 = 86_400.0;

pub(super) struct Demand {
    interest: Interest,
    /// The part of the need that the outline is for.
    need: (Time, Time),
    outline: Outline,
    /// What the rows of each source must pass.
    tests: Vec<Join>,
    /// For each source. There is none while the query is met or dormant.
    pub(super) scans: Vec<Option<Scan>>,
    pub(super) worths: Vec<(InstanceId, f64)>,
    /// When it is next to be reviewed.
    pub(super) due: Time,
    /// How the latest review valued a further row.
    outlook: (f64, Forecast),
    matches: usize,
    /// If rows have been bought for it since its review, when their seller came into range.
    bought: Option<Time>,
}

pub(super) struct Scan {
    pub(super) want: Want,
    /// The peers that have had this want.
    pub(super) asked: FxHashMap<NodeId, Asked>,
    /// When a beacon last had it.
    pub(super) latest: Option<Time>,
}

pub(super) struct Asked {
    pub(super) when: Time,
    /// When the peer is worth asking again.
    pub(super) again: Time,
    pub(super) cursor: Cursor,
}

impl Demand {
    pub(super) fn new(interest: Interest, tuning: Tuning) -> Self {
        Self {
            outline: Outline::new(&interest.join, Default::default(), tuning),
            interest,
            need: (Time::ZERO, Time::ZERO),
            tests: Vec::new(),
            scans: Vec::new(),
            worths: Vec::new(),
            due: Time::ZERO,
            outlook: Default::default(),
            matches: 0,
            bought: None,
        }
    }

    /// How long it is until the need.
    pub(super) fn wait(&self, now: Time) -> Duration {
        self.need.0 - now
    }

    /// If a new row could be part of a match, takes it to be one until the next review.
    pub(super) fn notice(
        &mut self,
        env: &Env<'_, '_>,
        row: &Instance,
        met: Option<Time>,
        pace: Pace,
    ) {
        let now = env.now();
        let (stake, forecast) = self.outlook;
        let has_broad_source = || self.tests.iter().any(|test| test.conjuncts().is_empty());
        for (source, test) in self.tests.iter().enumerate() {
            if env.held.ontology.is_a(row.id.class, test.classes()[0])
                && test.matches(&[&row.values], &Situation::default())
            {
                let chance = self.outline.chance(source, &row.values, forecast);
                let is_broad = test.conjuncts().is_empty();
                let share = if self.tests.len() > 1 && is_broad { UNMATCHED } else { 1.0 };
                self.worths.push((row.id, stake * chance * share));
                // Its partners are likely to be with the peers that are in range now.
                let is_urgent = !is_broad && has_broad_source();
                let slack = if is_urgent { Duration::ZERO } else { pace.slack(self.wait(now)) };
                self.due = self.due.min(now + slack);
                self.bought = met.or(self.bought);
            }
        }
    }

    /// Has the cache searched, and returns whether there is a need left to search it for.
    pub(super) fn begin_review(&mut self, env: &mut Env<'_, '_>, tuning: Tuning) -> bool {
        let now = env.now();
        let situation = env.situation();
        let Some(&(start, end)) = self.interest.needs.iter().find(|(_, end)| now <= *end) else {
            return false;
        };
        if now > self.need.1 || self.tests.is_empty() {
            self.need = (start.max(now), end.min(start.max(now) + PIECE));
        }
        let at = |time: Time| Situation {
            now: time.seconds(),
            time_of_day: (situation.time_of_day - situation.now + time.seconds()).rem_euclid(DAY),
            ..situation
        };
        // Whole seconds keep the outline the same from one review to the next.
        let whole = |at: Situation| Situation { time_of_day: at.time_of_day.round(), ..at };
        let span = if tuning.forecast { [self.need.0, self.need.1] } else { [now, now] };
        self.outline = Outline::new(&self.interest.join, span.map(at).map(whole), tuning);
        let join = &self.outline.join;
        self.tests = join.sources().iter().filter_map(|s| join.part(Sources::only(s))).collect();
        self.due = Time::NEVER;
        env.survey(join.clone(), self.horizon());
        true
    }

    fn horizon(&self) -> usize {
        self.interest.limit.max.unwrap_or(0).max(MATCHES).max(self.least())
    }

    fn least(&self) -> usize {
        self.interest.limit.min.max(1)
    }

    /// Works out from what the cache has whether to go on asking, and what to keep.
    pub(super) fn end_review(
        &mut self,
        env: &mut Env<'_, '_>,
        Survey { mut operands, tuples }: Survey,
        odometer: &Odometer,
        tuning: Tuning,
    ) {
        let now = env.now();
        let pause = env.timers().pause;
        self.count_plan(env, &tuples);
        let arrived = |row: &Arc<Instance>| env.held.cache.get(row.id).and_then(Entry::arrived);
        for rows in &mut operands {
            rows.retain(|row| row.lives_at(self.need.0));
            rows.sort_by_cached_key(|row| Reverse(arrived(row)));
        }
        let middle = self.wait(now) + (self.need.1 - self.need.0.max(now)) / 2;
        let forecast = odometer.forecast(middle, self.interest.area);
        let expected = self.appraise(now, &operands, &tuples, forecast);

        let margin = if self.outline.is_tethered() { MARGIN } else { 1.0 };
        let enough =
            self.interest.limit.max.map_or(self.horizon() as f64, |max| max as f64 * margin);
        let is_active =
            self.interest.windows.iter().any(|(from, until)| (*from..=*until).contains(&now))
                && self.interest.area.is_none_or(|area| area.contains(env.cx.position()));
        let scans = match expected < enough && (tuning.early || is_active) {
            true => self.outline.scans(&operands, self.wait(now) <= IMMINENT, tuning),
            false => Vec::new(),
        };
        let rows = match (self.interest.limit.max, &operands[..]) {
            (Some(max), [_]) if !self.outline.is_tethered() => max,
            _ => ROWS.max(self.least()),
        };
        self.renew(scans, rows);

        // Only the passing of time changes a query that does not depend on the place.
        let moves = self.interest.join.is_situated() || !tuning.early;
        let rest = if moves { self.wait(now) / 8 } else { self.wait(now) / 2 + pause * 4 };
        self.due = self.due.min(now + rest.max(pause)).min(self.need.1 + Duration::from_nanos(1));
    }

    /// A scan that is as it was keeps its memory of who has been asked.
    fn renew(&mut self, scans: Vec<Option<Join>>, rows: usize) {
        let mut earlier = std::mem::take(&mut self.scans).into_iter();
        let rows = rows as u32;
        let alive = self.need.0.seconds() as u32;
        self.scans.extend(scans.into_iter().map(|join| {
            let earlier = earlier.next().flatten();
            let want = Want { join: join?.into(), rows, alive };
            let same = earlier.filter(|scan| scan.want == want);
            Some(same.unwrap_or_else(|| Scan { want, asked: FxHashMap::default(), latest: None }))
        }));
    }

    /// Notes what each row is worth, and returns how many matches the user may expect.
    ///
    /// A match is worth its chance of counting, and less the more there are that are likelier.
    fn appraise(
        &mut self,
        now: Time,
        operands: &[Vec<Arc<Instance>>],
        tuples: &[Tuple],
        forecast: Forecast,
    ) -> f64 {
        let chance = |source: usize, row: &Arc<Instance>| {
            let lasts = [self.need.0, self.need.1].map(|time| f64::from(row.lives_at(time)));
            self.outline.chance(source, &row.values, forecast) * (lasts[0] + lasts[1]) / 2.0
        };
        let of_tuple =
            |tuple: &Tuple| tuple.iter().enumerate().map(|(s, row)| chance(s, row)).product();
        let mut likely: Vec<(f64, &Tuple)> = tuples.iter().map(|t| (of_tuple(t), t)).collect();
        likely.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = self.least() as f64;
        let stake =
            self.interest.probability / least / (1.0 + self.wait(now).as_secs_f64() / HALVING);
        let mut worths = Vec::new();
        let mut expected = 0.0_f64;
        for (chance, tuple) in likely {
            let worth = stake * chance * (-expected / least).exp();
            worths.extend(tuple.iter().map(|row| (row.id, worth)));
            expected += chance;
        }
        for (source, rows) in operands.iter().enumerate().filter(|_| operands.len() > 1) {
            let each = stake * UNMATCHED * (-expected / least).exp();
            let crowded = |(place, row): (usize, &Arc<Instance>)| {
                (row.id, each * chance(source, row) / (1.0 + place as f64 / ROWS as f64))
            };
            worths.extend(rows.iter().enumerate().map(crowded));
        }
        self.worths = worths;
        self.outlook = (stake * (-expected / least).exp(), forecast);
        expected
    }

    /// Counts a delivery under its plan if it has given a join a new match.
    fn count_plan(&mut self, env: &mut Env<'_, '_>, tuples: &[Tuple]) {
        let has_grown = tuples.len() > std::mem::replace(&mut self.matches, tuples.len());
        let Some(met) = self.bought.take().filter(|_| has_grown && self.tests.len() > 1) else {
            return;
        };
        let arrivals = |tuple: &Tuple| {
            let all = tuple.iter().filter_map(|row| env.held.cache.get(row.id)?.arrived());
            (all.clone().max(), all.min())
        };
        let is_delayed =
            tuples.iter().map(arrivals).max().is_some_and(|(_, first)| first < Some(met));
        env.cx.count(if is_delayed { Plan::Delayed } else { Plan::Half }.counter(), 1);
    }
}
