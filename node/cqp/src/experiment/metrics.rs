//! Every figure that a run yields.

use emud_core::{Better, Counters, Metric, Unit};

use super::success::{Mark, SIZES, mean};
use crate::cost::{Account, Ledger};
use crate::tally::{self, Plan};

/// What a run left behind, ready to be summed.
#[derive(Default)]
pub(super) struct Evidence<'a> {
    pub(super) marks: Vec<Mark<'a>>,
    pub(super) counters: &'a [Counters],
    pub(super) cars: &'a [usize],
}

impl Evidence<'_> {
    pub(super) fn total(&self, counter: &str) -> f64 {
        self.counters
            .iter()
            .filter_map(|node| node.get(counter))
            .fold(0.0, |sum, n| sum + *n as f64)
    }

    pub(super) fn per_car(&self, counter: &str) -> Option<f64> {
        let counts = self.cars.iter().filter_map(|car| self.counters.get(*car)?.get(counter));
        ratio(Some(counts.fold(0.0, |sum, n| sum + *n as f64)), Some(self.cars.len() as f64))
    }

    fn spent(&self, accounts: &[Account], item: fn(&Ledger) -> &'static str) -> Option<f64> {
        accounts.iter().map(|account| self.per_car(item(account.ledger()))).sum()
    }
}

fn ratio(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    Some(part? / whole.filter(|whole| *whole > 0.0)?)
}

/// A metric's name, and the metric if it has a meaning in this run.
pub(super) type Reading = (String, Option<Metric>);

pub(super) fn readings(evidence: &Evidence<'_>) -> Vec<Reading> {
    use Better::{Higher, Lower};
    let mut readings = Vec::new();
    let mut add = |name: &str, unit, better, value: Option<f64>| {
        let name = format!("cqp.{name}");
        readings.push((name.clone(), value.map(|value| Metric { name, value, unit, better })));
    };

    let marks = &evidence.marks;
    let success = mean(marks, Mark::success);
    add("success_rate", Unit::Ratio, Some(Higher), success);
    add("ceiling", Unit::Ratio, None, mean(marks, Mark::ceiling));
    add("direct_delivery", Unit::Ratio, None, mean(marks, Mark::direct_delivery));
    for size in SIZES {
        let sized = || marks.iter().filter(|mark| size.contains(&mark.query.classes));
        let suffix = format!("classes_{}", size.start());
        add(
            &format!("success_rate.{suffix}"),
            Unit::Ratio,
            Some(Higher),
            mean(sized(), Mark::success),
        );
        add(&format!("ceiling.{suffix}"), Unit::Ratio, None, mean(sized(), Mark::ceiling));
        let direct = mean(sized(), Mark::direct_delivery);
        add(&format!("direct_delivery.{suffix}"), Unit::Ratio, None, direct);
    }
    add("queries", Unit::Count, None, Some(marks.len() as f64));
    for counter in Plan::ALL.map(Plan::counter).into_iter().chain(tally::ALL) {
        add(counter, Unit::Count, None, Some(evidence.total(counter)));
    }

    for ledger in Account::ALL.map(Account::ledger) {
        for counter in [ledger.computing, ledger.packets_sent, ledger.packets_received] {
            add(counter, Unit::Count, Some(Lower), evidence.per_car(counter));
        }
        for counter in [ledger.bytes_sent, ledger.bytes_received] {
            add(counter, Unit::Bytes, Some(Lower), evidence.per_car(counter));
        }
    }
    let share =
        |item| ratio(evidence.spent(&[Account::Others], item), evidence.spent(&Account::ALL, item));
    add("cost.others_share.computing", Unit::Ratio, None, share(|ledger| ledger.computing));
    add("cost.others_share.bytes_sent", Unit::Ratio, None, share(|ledger| ledger.bytes_sent));
    add(
        "cost.others_share.bytes_received",
        Unit::Ratio,
        None,
        share(|ledger| ledger.bytes_received),
    );
    let millions = evidence.spent(&Account::ALL, |ledger| ledger.computing).map(|cost| cost / 1e6);
    add("success_per_cost", Unit::Count, Some(Higher), ratio(success, millions));
    readings
}
