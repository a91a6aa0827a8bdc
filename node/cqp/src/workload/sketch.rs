//! One random query, in a form that can be written out exactly or with a wrong guess in it.
//!
//! Every query asks that its first class's amount lie in a band. Amounts are spread evenly and
//! nothing else in the query depends on that one, so sliding the band by a share of its width
//! loses that share of the answers, and brings in as many that the user does not want.

use std::f64::consts::PI;

use emud_world::Stream;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::Workload;
use super::city::{ADJECTIVES, Amount, CHOICES, Class, NOUNS};

const ALIASES: [&str; 3] = ["a", "b", "c"];
/// A query has between this many times fewer and this many times more matches than the median.
const SPREAD: f64 = 20.0;
/// A band leaves room to slide by its whole width.
const WIDEST_BAND: f64 = 0.5;

pub(super) struct Sketch {
    /// About how many matches it has for each row wanted.
    pub(super) plenty: f64,
    /// Up to and including `WHERE`.
    head: String,
    band: Band,
    /// The other conjuncts, each after an `AND`, and the `LIMIT`.
    tail: String,
}

/// A range of an amount, in shares of its top.
#[derive(Clone, Copy)]
struct Band {
    amount: Amount,
    low: f64,
    width: f64,
    /// Whether it is counted from the time of day.
    from_now: bool,
}

impl Band {
    fn new(amount: Amount, width: f64, situated: bool, random: &mut Stream) -> Self {
        let low = random.random::<f64>() * (1.0 - width);
        Self { amount, low, width, from_now: situated && amount == Amount::Closes }
    }

    fn write(self, alias: &str) -> String {
        let [low, high] = [self.low, self.low + self.width].map(|share| share * self.amount.top());
        let amount = format!("{alias}.{}", self.amount.name());
        let value = if self.from_now {
            format!("({amount} - time_of_day + 86400) % 86400")
        } else {
            amount
        };
        format!("{value} BETWEEN {low:.3} AND {high:.3}")
    }
}

impl Sketch {
    /// A query that covers this share of its answers. At 1 that is the query itself.
    pub(super) fn write(&self, coverage: f64) -> String {
        let Band { low, width, .. } = self.band;
        let slide = (1.0 - coverage) * width;
        let low = if low + width / 2.0 < 0.5 { low + slide } else { low - slide };
        format!("{} {}{}", self.head, Band { low, ..self.band }.write(ALIASES[0]), self.tail)
    }
}

impl Workload<'_> {
    /// A query over `size` of the classes in `known`, which must have that many.
    pub(super) fn sketch(
        &self,
        known: &[&'static Class],
        size: usize,
        situated: bool,
        random: &mut Stream,
    ) -> Sketch {
        let mut classes = known.to_vec();
        classes.shuffle(random);
        if situated && let Some(located) = classes.iter().position(|class| class.located) {
            classes.swap(0, located);
        }
        classes.truncate(size);
        let (mut conjuncts, unfiltered) = self.frame(&classes, situated, random);

        // Each source is narrowed alike, so that the matches to be had come out as drawn.
        let wanted = random.random_range(1..=self.parameters.rows);
        let plenty = self.parameters.plenty[size - 1] * SPREAD.powf(random.random_range(-1.0..1.0));
        let mut shares =
            vec![(plenty * f64::from(wanted) / unfiltered).powf(1.0 / size as f64); size];
        let [least, most] = self.parameters.conjuncts;
        let count = random.random_range(least..=most) as usize;
        let banded = count.saturating_sub(conjuncts.len()).clamp(1, size);
        if banded < size {
            shares = vec![shares[0].powf(size as f64 / banded as f64); banded];
        }
        while conjuncts.len() + banded < count {
            let source = random.random_range(0..banded);
            let (text, passes) =
                condition(classes[source], ALIASES[source], shares[source], random);
            shares[source] /= passes;
            conjuncts.push(text);
        }
        for (source, share) in shares.iter().enumerate().skip(1) {
            conjuncts.push(
                Band::new(classes[source].amount, share.min(1.0), situated, random)
                    .write(ALIASES[source]),
            );
        }

        let list = |write: fn(&Class, &str) -> String| {
            classes
                .iter()
                .zip(ALIASES)
                .map(|(class, alias)| write(class, alias))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let columns = list(|class, alias| format!("{alias}.name, {alias}.{}", class.amount.name()));
        let from = list(|class, alias| format!("{} {alias}", class.name));
        let rest: String = conjuncts.iter().flat_map(|conjunct| [" AND ", conjunct]).collect();
        Sketch {
            plenty,
            head: format!("SELECT {columns} FROM {from} WHERE"),
            band: Band::new(classes[0].amount, shares[0].min(WIDEST_BAND), situated, random),
            tail: format!("{rest} LIMIT [{wanted}, {}]", wanted * 2),
        }
    }

    /// The conjuncts that tie the classes to the car and to each other, and about how many matches
    /// those alone would have among what the car passes.
    fn frame(&self, classes: &[&Class], situated: bool, random: &mut Stream) -> (Vec<String>, f64) {
        let instances = f64::from(self.parameters.instances);
        let passed = instances * self.terrain.passed;
        let within = |metres: u32| {
            (instances * self.terrain.density * PI * f64::from(metres).powi(2)).min(passed)
        };
        let mut conjuncts = Vec::new();
        let mut matches = passed;
        if situated && classes[0].located {
            let metres = random.random_range(4..=10) * 100;
            conjuncts.push(format!("distance(a, here) < {metres}"));
            // The car has been through only the part of that circle which lies behind it.
            matches = within(metres * 2 / 3);
        }
        for (pair, names) in classes.windows(2).zip(ALIASES.windows(2)) {
            let a = names[0];
            let b = names[1];
            if pair[0].located && pair[1].located {
                let metres = random.random_range(2..=6) * 50;
                conjuncts.push(format!("distance({a}, {b}) < {metres}"));
                matches *= within(metres);
            } else {
                conjuncts.push(format!("{a}.name = {b}.name"));
                matches *= passed / (CHOICES * CHOICES) as f64;
            }
        }
        (conjuncts, matches)
    }
}

/// A conjunct on anything but the amount, and the share of instances that pass it. The nearer that
/// `share` has come to a whole band, the milder the conjunct.
fn condition(class: &Class, alias: &str, share: f64, random: &mut Stream) -> (String, f64) {
    let mut choose = |words: &[&'static str; CHOICES]| words[random.random_range(0..CHOICES)];
    let value = choose(&class.categories);
    let adjective = choose(&ADJECTIVES);
    let noun = choose(&NOUNS);
    let category = format!("{alias}.{}", class.category);
    let name = format!("{alias}.name");
    let (a, b) = if class.located { ("x", "y") } else { ("stars", "day") };
    let one = 1.0 / CHOICES as f64;
    let options = [
        (format!("{name} <> '{adjective} {noun}'"), 1.0 - one * one),
        (format!("NOT ({category} = '{value}' AND {name} LIKE '%{noun}')"), 1.0 - one * one),
        (
            format!("({category} <> '{value}' OR ({alias}.{a} + {alias}.{b}) % 2 = 0)"),
            1.0 - one / 2.0,
        ),
        (format!("{name} NOT LIKE '{adjective} %'"), 1.0 - one),
    ];
    let affordable =
        options.iter().skip(2).take_while(|(_, passes)| share / passes < WIDEST_BAND / 2.0).count();
    options[..2 + affordable].choose(random).cloned().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::ops::ControlFlow;

    use emud_query::{Attribute, Kind, Meter, Row, Schema, Situation};
    use emud_world::Seed;

    use super::*;
    use crate::holdings::Ontology;
    use crate::query::Query;

    #[test]
    fn given_all_the_data_a_perturbed_query_covers_the_share_of_answers_that_it_should() {
        let text = "nodes: {pole: {at: [[0, 0], [300, 0], [0, 300]]}}\n\
            workload: {cqp: {instances: 400, plenty: [9, 9, 9]}}";
        let scenario = emud_scenario::load_text("city", text, &[]).unwrap();
        let nodes: Vec<_> = scenario.nodes.iter().collect();
        let workload = Workload::new(&scenario.workload["cqp"], &scenario, &nodes, &nodes).unwrap();
        let (names, batches): (Vec<_>, Vec<_>) = workload.data().unzip();
        let attribute = |name: &String| Attribute { name: name.clone(), kind: Kind::Mixed };
        let schemas = names.iter().zip(&batches).map(|(name, batch)| Schema {
            name: (*name).into(),
            attributes: batch.columns.iter().map(attribute).collect(),
        });
        let ontology = Ontology::new(schemas.collect(), vec![None; names.len()]);
        let answers = |text: String| {
            let join = Query::parse(&text, &ontology).unwrap().select.join;
            let rows = |class: &u16| -> Vec<Row<'_>> {
                batches[usize::from(*class)]
                    .records
                    .iter()
                    .map(|record| &record.values[..])
                    .collect()
            };
            let inputs: Vec<_> = join.classes().iter().map(rows).collect();
            let mut found = BTreeSet::new();
            let search =
                join.run(&inputs, &Situation::default(), &mut Meter::default(), |numbers| {
                    found.insert(numbers.to_vec());
                    ControlFlow::Continue(())
                });
            search.map(|()| found).unwrap()
        };

        let known = Vec::from_iter(workload.classes());
        let mut random = Seed(1).stream();
        let sketches: Vec<_> =
            (0..450).map(|n| workload.sketch(&known, 1 + n % 3, n % 2 == 0, &mut random)).collect();
        let exact: Vec<_> = sketches.iter().map(|sketch| answers(sketch.write(1.0))).collect();
        for accuracy in [0.0, 0.2, 0.6, 0.8] {
            let answerable = sketches.iter().zip(&exact).filter(|(_, exact)| !exact.is_empty());
            let shares: Vec<f64> = answerable
                .map(|(sketch, exact)| {
                    answers(sketch.write(accuracy)).intersection(exact).count() as f64
                        / exact.len() as f64
                })
                .collect();
            let covered = shares.iter().sum::<f64>() / shares.len() as f64;
            assert!(
                shares.len() > 300 && (covered - accuracy).abs() < 0.04,
                "{accuracy}: {covered}"
            );
        }
    }
}
