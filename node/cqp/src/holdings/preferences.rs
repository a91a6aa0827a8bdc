//! How useful the profile makes an instance.

use emud_query::{Join, Situation, Sources};
use emud_world::Time;

use super::{Instance, Ontology};
use crate::inputs::Interest;

/// A query that turns active this many seconds from now counts for half.
const HALVING: f64 = 60.0;

/// One implicit query's hold on an instance.
#[derive(Clone, Copy)]
pub(super) struct Claim {
    probability: f64,
    window: (Time, Time),
}

impl Claim {
    /// One whose worth does not change with time.
    pub(super) fn lasting(worth: f64) -> Self {
        Self { probability: worth, window: (Time::ZERO, Time::NEVER) }
    }

    pub(super) fn has_lapsed(self, now: Time) -> bool {
        self.window.1 <= now
    }

    /// The chance that the user will want it, discounted by the wait.
    pub(super) fn worth(self, now: Time) -> f64 {
        match self.window.0 > now {
            true => self.probability / (1.0 + (self.window.0.seconds() - now.seconds()) / HALVING),
            false => self.probability,
        }
    }
}

/// What one source of an implicit query asks of an instance, wherever and whenever it is asked.
#[derive(Clone)]
struct Preference {
    test: Join,
    probability: f64,
    windows: Vec<(Time, Time)>,
}

/// By the class of the instance.
#[derive(Default)]
pub(crate) struct Preferences(Vec<Vec<Preference>>);

impl Preferences {
    pub(crate) fn of(profile: &[Interest], ontology: &Ontology) -> Self {
        let preferences =
            profile.iter().flat_map(|Interest { join, probability, windows, .. }| {
                join.sources().iter().filter_map(|source| {
                    let part = join.part(Sources::only(source))?;
                    let lasting = part.conjuncts().iter().filter(|test| !test.is_situated());
                    let mut lasting: Vec<_> = lasting.cloned().collect();
                    lasting.sort_by_key(|test| !test.is_arithmetic());
                    let test = Join::new(part.classes().into(), lasting).ok()?;
                    Some(Preference { test, probability: *probability, windows: windows.clone() })
                })
            });
        let mut by_class = Vec::new();
        for preference in preferences {
            by_class.resize_with(ontology.classes().len(), Vec::new);
            for class in ontology.family(preference.test.classes()[0]) {
                by_class[usize::from(class)].push(preference.clone());
            }
        }
        Self(by_class)
    }

    /// The strongest claim on an instance.
    pub(super) fn claim(&self, instance: &Instance, now: Time) -> Claim {
        let alike = self.0.get(usize::from(instance.id.class)).into_iter().flatten();
        let claims = alike.filter_map(|Preference { test, probability, windows }| {
            let window = *windows.iter().find(|(_, until)| now < *until)?;
            let suits = test.matches(&[&instance.values], &Situation::default());
            suits.then_some(Claim { probability: *probability, window })
        });
        claims.max_by(|a, b| a.worth(now).total_cmp(&b.worth(now))).unwrap_or(Claim::lasting(0.0))
    }
}
