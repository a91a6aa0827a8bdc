//! Relevance functions as they are written.

use std::time::Duration;

use emud_query::Schema;
use emud_scenario::{Located, Scenario};
use emud_world::{Fault, Metres, Period};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::catalogue::Layout;
use crate::relevance::Function;
use crate::relevance::encounter::{Encounter, Terms};
use crate::relevance::formula::Formula;
use crate::relevance::nearby::{Limits, Nearby};

/// One of these.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerRelevance")]
pub(super) struct Rule {
    /// Limits on distance and age.
    nearby: Option<Located<WrittenNearby>>,
    /// The encounter probability of road events.
    encounter: Option<Located<WrittenEncounter>>,
    /// An expression of your own.
    formula: Option<WrittenFormula>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerNearby")]
struct WrittenNearby {
    /// The greatest distance at which a tuple is relevant.
    within: Option<Metres>,
    /// The greatest age.
    age: Option<Period>,
    /// The limits for storing. By default twice those.
    carry: Carry,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerCarry")]
struct Carry {
    /// The greatest distance at which a tuple is stored.
    within: Option<Metres>,
    /// The greatest age.
    age: Option<Period>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerEncounter")]
struct WrittenEncounter {
    /// What differs from the defaults, for each value of the attribute `type`. `default` is for all.
    types: IndexMap<String, WrittenTerms>,
    /// The least time between two sendings of one event in one place. 2s by default.
    repeat: Option<Period>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "BrokerEventType")]
struct WrittenTerms {
    /// The penalty for each metre of the least distance. 0.01 by default.
    alpha: Option<Located<f64>>,
    /// For each second until then. 0.02 by default.
    beta: Option<Located<f64>>,
    /// For each second of the event's age then. 0.002 by default.
    gamma: Option<Located<f64>>,
    /// For each degree between the two directions. 0.002 by default.
    zeta: Option<Located<f64>>,
    /// The age at which it is over. 2m by default.
    lifetime: Option<Period>,
    /// The angle in degrees beyond which it is not shown. 45 by default.
    angle: Option<Located<f64>>,
    /// The probability, from 0 to 100, above which it is stored. 8 by default.
    store: Option<Located<f64>>,
    /// Above which it is relayed. 35 by default.
    relay: Option<Located<f64>>,
    /// Above which it is shown. 50 by default.
    show: Option<Located<f64>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "BrokerFormula")]
struct WrittenFormula {
    /// From 0 to 100, over the tuple's attributes, `here`, `now`, `time_of_day` and `device`.
    score: Located<String>,
    /// The score above which a tuple is stored. 0 by default.
    store: Option<Located<f64>>,
    /// Above which queries see it. By default the same.
    show: Option<Located<f64>>,
}

const DEFAULT_TERMS: Terms = Terms {
    penalties: [0.01, 0.02, 0.002, 0.002],
    lifetime: Duration::from_secs(120),
    angle: 45.0,
    store: 8.0,
    relay: 35.0,
    show: 50.0,
};

fn number(written: &Option<Located<f64>>, default: f64, most: f64) -> Result<f64, Fault> {
    match written {
        Some(number) if !(0.0..=most).contains(&number.value) => {
            Err(number.fault(format!("this lies between 0 and {most}")))
        }
        _ => Ok(written.as_ref().map_or(default, |number| number.value)),
    }
}

impl WrittenTerms {
    fn over(&self, base: Terms) -> Result<Terms, Fault> {
        let mut penalties = base.penalties;
        for (penalty, written) in
            penalties.iter_mut().zip([&self.alpha, &self.beta, &self.gamma, &self.zeta])
        {
            *penalty = number(written, *penalty, 1000.0)?;
        }
        Ok(Terms {
            penalties,
            lifetime: self.lifetime.map_or(base.lifetime, |period| period.0),
            angle: number(&self.angle, base.angle, 180.0)?,
            store: number(&self.store, base.store, 100.0)?,
            relay: number(&self.relay, base.relay, 100.0)?,
            show: number(&self.show, base.show, 100.0)?,
        })
    }
}

pub(super) fn compile(
    rule: &Located<Rule>,
    schema: &Schema,
    scenario: &Scenario,
) -> Result<Function, Fault> {
    let layout = Layout::of(schema);
    let placeless = || format!("`{}` has no place: this needs attributes `x` and `y`", schema.name);
    match (&rule.nearby, &rule.encounter, &rule.formula) {
        (Some(written), None, None) => {
            let show =
                Limits { within: written.within.map(|it| it.0), age: written.age.map(|it| it.0) };
            let carry = Limits {
                within: written.carry.within.map(|it| it.0).or(show.within.map(|it| it * 2.0)),
                age: written.carry.age.map(|it| it.0).or(show.age.map(|it| it * 2)),
            };
            if carry.within.is_some() && layout.place.is_none() {
                Err(written.fault(placeless()))
            } else if carry.within < show.within || carry.age < show.age {
                Err(written.fault("the limits in `carry` cannot be the tighter ones"))
            } else if carry.within == Some(0.0) || carry.age == Some(Duration::ZERO) {
                Err(written.fault("with a limit of 0, nothing could be stored"))
            } else {
                Ok(Function::Nearby(Nearby { layout, show, carry }))
            }
        }
        (None, Some(written), None) => {
            let columns = ["type", "vx", "vy", "heading"].map(|name| schema.position(name));
            let otherwise = written
                .types
                .get("default")
                .map_or(Ok(DEFAULT_TERMS), |it| it.over(DEFAULT_TERMS))?;
            let listed = written.types.iter().filter(|(name, _)| *name != "default");
            let types: Vec<_> = listed
                .map(|(name, it)| Ok((name.clone(), it.over(otherwise)?)))
                .collect::<Result<_, Fault>>()?;
            if layout.place.is_none() {
                return Err(written.fault(placeless()));
            } else if !types.is_empty() && columns[0].is_none() {
                return Err(written.fault(format!("`{}` has no attribute `type`", schema.name)));
            }
            let repeat = written.repeat.map_or(Duration::from_secs(2), |period| period.0);
            Ok(Function::Encounter(Encounter { layout, columns, types, otherwise, repeat }))
        }
        (None, None, Some(WrittenFormula { score, store, show })) => {
            let store = number(store, 0.0, 100.0)?;
            let names = scenario.nodes.iter().map(|node| node.name.as_str());
            let formula = Formula::new(score, schema, names, [store, number(show, store, 100.0)?]);
            formula
                .map(Function::Formula)
                .map_err(|error| error.into_fault(|cause| score.fault(cause)))
        }
        _ => Err(rule.fault("a stream's relevance is one of `nearby`, `encounter` and `formula`")),
    }
}
