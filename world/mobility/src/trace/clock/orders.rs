//! Which order a trace's dates are read in, and whether another would change anything.

use emud_world::{DayOrder, Fault, Moment, cite};

/// What the dates so far would be in one of the orders.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    Untried,
    /// All later by so many nanoseconds, which changes no time between them.
    Shifted(i64),
    Different,
    Impossible,
}

pub(in crate::trace) struct Orders {
    chosen: DayOrder,
    /// Whether the user or a header has named it.
    is_settled: bool,
    readings: [Reading; 3],
}

impl Orders {
    pub(in crate::trace) fn new(chosen: DayOrder, is_settled: bool) -> Self {
        Self { chosen, is_settled, readings: [Reading::Untried; 3] }
    }

    /// Takes a header's word, unless the user has spoken.
    pub(in crate::trace) fn settle(&mut self, order: DayOrder) {
        if !self.is_settled {
            *self = Self::new(order, true);
        }
    }

    /// The order to try next, if a date was refused that would do in another.
    pub(in crate::trace) fn next(&self) -> Option<DayOrder> {
        let is_possible = |order: &DayOrder| self.readings[*order as usize] != Reading::Impossible;
        let mut later = DayOrder::ALL.into_iter().skip(self.chosen as usize + 1);
        later.find(is_possible).filter(|_| !self.is_settled && !is_possible(&self.chosen))
    }

    /// Nanoseconds since 1970, or since midnight.
    #[inline]
    pub(super) fn nanos(&mut self, moment: Moment, text: &str) -> Result<i64, Fault> {
        let chosen = moment.nanos(self.chosen);
        let all = match moment.is_sure() {
            true => [chosen; 3],
            false => DayOrder::ALL.map(|order| moment.nanos(order)),
        };
        if all == [None; 3] {
            return Err(super::out_of_range(text));
        }
        for (reading, nanos) in self.readings.iter_mut().zip(all) {
            let shift = nanos.zip(chosen).map(|(nanos, chosen)| nanos.saturating_sub(chosen));
            *reading = match (*reading, shift) {
                _ if nanos.is_none() => Reading::Impossible,
                (Reading::Untried, Some(shift)) => Reading::Shifted(shift),
                (Reading::Shifted(first), Some(shift)) if shift != first => Reading::Different,
                (reading, _) => reading,
            };
        }
        chosen.ok_or_else(|| {
            Fault::new(format!("{} is no date with the {} first", cite(text), part(self.chosen)))
        })
    }

    /// Whether the dates themselves are known. It is a fault if not even their distances are.
    pub(super) fn are_known(&self) -> Result<bool, Fault> {
        let differs = |order: &DayOrder| self.readings[*order as usize] == Reading::Different;
        let is_shifted = |reading: &Reading| matches!(reading, Reading::Shifted(by) if *by != 0);
        match DayOrder::ALL.into_iter().find(differs) {
            _ if self.is_settled => Ok(true),
            Some(other) => {
                let [one, other] = [self.chosen, other].map(part);
                Err(Fault::new(format!(
                    "the dates could have the {one} first or the {other} first"
                ))
                .help(format!("say which: `dates: {one}_first` or `dates: {other}_first`")))
            }
            None => Ok(!self.readings.iter().any(is_shifted)),
        }
    }
}

fn part(order: DayOrder) -> &'static str {
    ["day", "month", "year"][order as usize]
}
