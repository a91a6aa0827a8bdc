//! The wrapper: a member's sources, with their locks and its ledger. It is used only in jobs, which
//! run one at a time, and whatever a method returns is on the disk by then.

mod deciding;
mod ledger;
mod upgrade;
mod voting;

use std::collections::BTreeMap;

use emud_core::Disk;
use emud_world::cite;
use emud_xquery::needs::{Field, Literal};

pub(crate) use self::ledger::{Ledger, Record};
use crate::agent::{Fragment, PartialResult, Principal, Serial};
use crate::catalog::Offer;
use crate::inputs::{Content, SourceSpec};
use crate::source::{self, Outcome, Reading, Source};

struct Slot {
    source: Outcome<Box<dyn Source>>,
    offer: Offer,
    /// The transaction that has it locked.
    holder: Option<Serial>,
    /// Whether what a crash or a lost connection left in the database has been seen to.
    is_recovered: bool,
}

pub(crate) struct Wrapper {
    pub(crate) ledger: Ledger,
    slots: BTreeMap<String, Slot>,
    storage: u64,
    /// Lines for the run's summary.
    pub(crate) warnings: Vec<String>,
    /// Whether a schema has changed since it was last published.
    pub(crate) is_changed: bool,
}

/// A partial result, and the values that narrow later fragments.
pub(crate) type Yield = (PartialResult, Vec<(Field, Vec<Literal>)>);

impl Wrapper {
    pub(crate) fn open(disk: &Disk, specs: Vec<SourceSpec>, storage: u64) -> Outcome<Self> {
        // Only databases that outlast a run need names that no other run has.
        let is_lasting = specs
            .iter()
            .any(|it| it.in_place.is_some() || matches!(it.content, Content::Postgres(_)));
        let now = || std::time::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as u64);
        let ledger = Ledger::open(disk.clone(), if is_lasting { now() } else { 0 })
            .map_err(|error| error.to_string())?;
        let slot = |spec: SourceSpec| {
            let offer = Offer {
                source: spec.name.clone(),
                schema: Err(String::new()),
                refused: spec.refused.clone(),
            };
            let holds = |prepared_work: &&ledger::PreparedWork| {
                prepared_work.writes.iter().any(|it| it.0 == spec.name)
            };
            let holder = ledger
                .prepared
                .values()
                .find(holds)
                .map(|prepared_work| prepared_work.terms.transaction);
            (
                spec.name.clone(),
                Slot { source: source::open(spec, disk), offer, holder, is_recovered: false },
            )
        };
        let slots = specs.into_iter().map(slot).collect();
        let mut wrapper = Self { ledger, slots, storage, warnings: Vec::new(), is_changed: true };
        Vec::from_iter(wrapper.slots.keys().cloned()).iter().for_each(|name| wrapper.refresh(name));
        Ok(wrapper)
    }

    pub(crate) fn offers(&self) -> Vec<Offer> {
        self.slots.values().map(|slot| slot.offer.clone()).collect()
    }

    /// What the names of this ledger's transactions on a source begin with.
    fn family(&self, source: &str) -> String {
        format!("emud {:x} {source} ", self.ledger.birth)
    }

    fn name(&self, source: &str, transaction: Serial) -> String {
        format!("{}{transaction}", self.family(source))
    }

    /// Recovers a source if that is still to do, and reads its schema.
    fn refresh(&mut self, source: &str) {
        let family = self.family(source);
        let Some(slot) = self.slots.get_mut(source) else { return };
        let prepared_work = slot.holder.and_then(|holder| self.ledger.prepared.get(&holder));
        let prepared = prepared_work.and_then(|it| {
            Some((
                format!("{family}{}", it.terms.transaction),
                &it.writes.iter().find(|it| it.0 == source)?.1,
            ))
        });
        let schema = slot.source.as_mut().map_err(|cause| cause.clone()).and_then(|own| {
            if slot.is_recovered {
                return own.describe();
            }
            // The schema comes first, so that it shows nothing that is only prepared.
            let schema = own.describe();
            self.warnings.extend(
                own.recover(&family, prepared.as_ref().map(|(name, writes)| (&**name, *writes)))?,
            );
            slot.is_recovered = true;
            schema
        });
        let differs = match (&schema, &slot.offer.schema) {
            (Ok(new), Ok(old)) => new.differs_from(old),
            (new, old) => new != old,
        };
        if let (true, Err(cause)) = (differs, &schema) {
            self.warnings.push(format!("cannot use the source {}: {cause}", cite(source)));
        }
        self.is_changed = self.is_changed || differs;
        slot.offer.schema = schema;
    }

    /// Runs a fragment, unless a transaction holds its source.
    pub(crate) fn read(&mut self, fragment: &Fragment, principal: Principal) -> Option<Yield> {
        let name = &fragment.address.source;
        let is_late = principal.is_update && self.ledger.applied.contains_key(&principal.query);
        if !is_late && self.slots.get(name).is_some_and(|slot| slot.holder.is_some()) {
            return None;
        }
        let reading = if is_late {
            Err("it has given the transaction up".into())
        } else if self.ledger.has_left {
            Err("its member has left the community".into())
        } else {
            self.execute(fragment, principal)
        };
        let (extract, keys, warnings) = match reading {
            Ok(Reading { extract, keys, warnings }) => (Ok(extract), keys, warnings),
            Err(cause) => (Err(cause), Vec::new(), Vec::new()),
        };
        let clock = self.ledger.clocks.get(name).cloned().unwrap_or_default();
        Some((
            PartialResult {
                fragment: fragment.number,
                extract,
                warnings,
                clock,
                life: self.ledger.life,
            },
            keys,
        ))
    }

    fn execute(&mut self, fragment: &Fragment, principal: Principal) -> Outcome<Reading> {
        let name = &fragment.address.source;
        // Others may have changed its schema, or brought its server back.
        self.refresh(name);
        let slot = self.slots.get_mut(name).ok_or("there is no such source")?;
        slot.offer.schema.as_ref().map_err(String::clone)?;
        let mut fragment = fragment.clone();
        fragment.lift(&slot.offer.refused);
        let reading = slot
            .source
            .as_mut()
            .map_err(|cause| cause.clone())?
            .read(&fragment, principal.is_update)?;
        slot.holder = principal.is_update.then_some(principal.query);
        Ok(reading)
    }
}
