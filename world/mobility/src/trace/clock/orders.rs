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
    /// The first and the last date in each order.
    spans: [[i64; 2]; 3],
    /// Whether they have marks. Few who write `08/12/02` mean the year first.
    have_marks: bool,
}

impl Orders {
    pub(in crate::trace) fn new(chosen: DayOrder, is_settled: bool) -> Self {
        Self {
            chosen,
            is_settled,
            readings: [Reading::Untried; 3],
            spans: [[i64::MAX, i64::MIN]; 3],
            have_marks: false,
        }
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
        let is_sure = moment.is_sure();
        if let Some(nanos) = chosen.filter(|_| is_sure && self.readings == [Reading::Shifted(0); 3])
        {
            return Ok(nanos);
        }
        let all =
            if is_sure { [chosen; 3] } else { DayOrder::ALL.map(|order| moment.nanos(order)) };
        if all == [None; 3] {
            return Err(super::out_of_range(text));
        }
        self.have_marks = text.len() != 6 || text.contains(['/', '.']);
        for ((reading, span), nanos) in self.readings.iter_mut().zip(&mut self.spans).zip(all) {
            if let Some(nanos) = nanos {
                *span = [span[0].min(nanos), span[1].max(nanos)];
            }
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
        let length =
            |order: DayOrder| self.spans[order as usize][1].abs_diff(self.spans[order as usize][0]);
        let is_rival = |order: &DayOrder| {
            *order != DayOrder::YearFirst
                || !self.have_marks
                || length(*order) < length(self.chosen) / 10
        };
        let mut rivals = DayOrder::ALL.into_iter().filter(is_rival);
        let differs = |order: &DayOrder| self.readings[*order as usize] == Reading::Different;
        let is_shifted = |order: DayOrder| matches!(self.readings[order as usize], Reading::Shifted(by) if by != 0);
        match rivals.clone().find(differs) {
            _ if self.is_settled => Ok(true),
            Some(other) => {
                let [one, other] = [self.chosen, other].map(part);
                Err(Fault::new(format!(
                    "the dates could have the {one} first or the {other} first"
                ))
                .help(format!("say which: `dates: {one}_first` or `dates: {other}_first`")))
            }
            None => Ok(!rivals.any(is_shifted)),
        }
    }
}

fn part(order: DayOrder) -> &'static str {
    ["day", "month", "year"][order as usize]
}
