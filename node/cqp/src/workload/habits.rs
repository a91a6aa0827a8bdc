//! What one car's user asks, and what the car's profile foresees of it.

use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Duration;

use emud_mobility::Stay;
use emud_scenario::Node;
use emud_world::{Fault, Point, Stream, Time};
use rand::RngExt;

use super::Workload;
use super::accuracy::{Candidate, coverage};
use super::sketch::Sketch;
use crate::holdings::Ontology;
use crate::inputs::{Area, Interest, Question};
use crate::query::Query;

/// The most times that one query is asked.
const MOST_OCCASIONS: u32 = 3;
/// A query is first asked anywhere within this share of its area's radius.
const OFF_CENTRE: f64 = 0.5;
/// A profile's idea of the need is too wide at each end by up to this share of `ahead`.
const OFF_TIME: f64 = 0.2;

/// A query's place, time, frequency and probability.
struct Routine {
    area: Area,
    need: (Time, Time),
    probability: f64,
    /// The occasions on which it does get asked.
    asked: Vec<Time>,
}

/// One of a user's queries.
struct Habit {
    sketch: Sketch,
    query: Query,
    routine: Routine,
    /// How much too early the profile has the need begin, and how much too late it has it end.
    slack: [Duration; 2],
}

impl Workload<'_> {
    /// The car's implicit and explicit queries. `has_answer` says whether all the data between them
    /// answer a query that the car is asked at a time.
    pub(crate) fn habits(
        &self,
        car: &Node,
        accuracy: f64,
        ontology: &Ontology,
        has_answer: impl Fn(&Query, Time) -> bool,
    ) -> Result<(Vec<Interest>, Vec<Question>), Fault> {
        let habits = self.draw_habits(car, ontology)?;
        let shares = if accuracy == 0.0 || accuracy == 1.0 {
            vec![accuracy; habits.len()]
        } else {
            let candidate = |Habit { sketch, query, routine, .. }: &Habit| Candidate {
                plenty: sketch.plenty,
                answers: routine.asked.iter().filter(|at| has_answer(query, **at)).count(),
            };
            coverage(&Vec::from_iter(habits.iter().map(candidate)), accuracy)
        };
        let mut profile = Vec::new();
        let mut questions = Vec::new();
        for (Habit { sketch, query, routine, slack: [early, late] }, share) in
            habits.into_iter().zip(shares)
        {
            let Routine { area, need, probability, asked } = routine;
            if share > 0.0 {
                let foreseen = if share < 1.0 {
                    parse(&sketch.write(share), ontology)?
                } else {
                    query.clone()
                };
                let exact =
                    Interest::new(foreseen, Some(area), vec![need], self.ahead, probability);
                profile.push(Interest { needs: vec![(need.0 - early, need.1 + late)], ..exact });
            }
            let id = |occasion| format!("{}/{}.{occasion}", car.name, questions.len() + 1);
            let asked = (1..).zip(asked).map(|(occasion, at)| (at, id(occasion))).collect();
            questions.push(Question { query: Arc::new(query), asked });
        }
        Ok((profile, questions))
    }

    fn draw_habits(&self, car: &Node, ontology: &Ontology) -> Result<Vec<Habit>, Fault> {
        let knows = |name| ontology.find(name).is_some_and(|class| ontology.knows(class));
        let known: Vec<_> = self.classes().iter().filter(|class| knows(class.name)).collect();
        // Rounding the running total deals out the situated ones evenly.
        let so_far = |queries: u32| (f64::from(queries) * self.parameters.situated.0).floor();
        let mut habits = Vec::new();
        for (size, count) in (1..=known.len()).zip(self.parameters.queries) {
            for number in 0..count {
                let seed = self.seed.named(&car.name).numbered(size as u64);
                let mut random = seed.numbered(number.into()).stream();
                let is_situated = so_far(number + 1) > so_far(number);
                let sketch = self.sketch(&known, size, is_situated, &mut random);
                let routine = self.routine(car, number == 0, &mut random);
                let slack =
                    [(); 2].map(|()| self.ahead.mul_f64(random.random_range(0.0..OFF_TIME)));
                let query = parse(&sketch.write(1.0), ontology)?;
                habits.push(Habit { sketch, query, routine, slack });
            }
        }
        Ok(habits)
    }

    /// The first query of each size is `certain`, so that every car is scored on every size.
    fn routine(&self, car: &Node, certain: bool, random: &mut Stream) -> Routine {
        // A car from a trace asks during its longest stay.
        let run = Stay { from: Time::ZERO, until: self.scenario.end() };
        let stays = car.presence.stays().iter().filter_map(|stay| stay.overlap(run));
        let stay = stays.max_by_key(|stay| stay.until - stay.from).unwrap_or(run);
        let duration = stay.until - stay.from;
        let ahead = self.ahead.min(duration / 3);
        let latest = duration - (duration / 10).min(Duration::from_secs(1));
        let first = stay.from + ahead + (latest - ahead).mul_f64(random.random());
        // The area's centre must not give away where the car will be.
        let place = car.trajectory.position(first);
        let radius = self.parameters.area.0;
        let off = radius * OFF_CENTRE * random.random::<f64>().sqrt();
        let (sin, cos) = random.random_range(0.0..TAU).sin_cos();
        let area = Area { centre: Point::new(place.x + off * cos, place.y + off * sin), radius };
        let probability = if certain { 1.0 } else { random.random_range(0.5..1.0) };
        let every = self.ahead.mul_f64(random.random_range(0.1..0.2));
        let occasions = (0..random.random_range(1..=MOST_OCCASIONS)).map(|n| first + every * n);
        let mut asked: Vec<_> =
            occasions.filter(|at| *at <= stay.from + latest && car.presence.holds(*at)).collect();
        let need = (first, asked.last().copied().unwrap_or(first));
        asked.retain(|at| {
            random.random::<f64>() < probability && area.contains(car.trajectory.position(*at))
        });
        Routine { area, need, probability, asked }
    }
}

fn parse(text: &str, ontology: &Ontology) -> Result<Query, Fault> {
    Query::parse(text, ontology)
        .map_err(|error| Fault::new(format!("in the generated `{text}`: {error}")))
}
