//! The run's classes and instances, gathered from every file and from the generator.
//!
//! A class is one thing throughout a run. Tables that share its name are merged, each row having
//! NULL for the attributes that only the others have.

use std::sync::Arc;
use std::time::Duration;

use emud_query::{Attribute, Kind, Schema};
use emud_scenario::{FileName, Located};
use emud_world::Table;
use emud_world::{Fault, NodeId, Time, Value};

use super::settings::Declaration;
use crate::holdings::{Instance, InstanceId, MAX_CLASSES, Ontology, Provided};
use crate::workload::{Batch, Record};

/// An instance, and the nodes that provide it.
pub(super) struct Holding {
    pub(super) provided: Provided,
    pub(super) holders: Arc<[NodeId]>,
}

#[derive(Default)]
pub(super) struct Catalogue {
    classes: Vec<Class>,
}

#[derive(Default)]
struct Class {
    name: String,
    extends: Option<Located<String>>,
    lifetime: Option<Duration>,
    /// Each with the full path of the file that it came from.
    batches: Vec<(Option<String>, Batch)>,
}

fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

impl Catalogue {
    fn class(&mut self, name: &str) -> &mut Class {
        let index =
            self.classes.iter().position(|class| same(&class.name, name)).unwrap_or_else(|| {
                self.classes.push(Class { name: name.into(), ..Class::default() });
                self.classes.len() - 1
            });
        &mut self.classes[index]
    }

    fn written_class(&mut self, name: &Located<String>) -> Result<&mut Class, Fault> {
        if name.trim().is_empty() {
            return Err(name.fault("a class needs a name"));
        }
        self.class(name);
        if self.classes.len() > MAX_CLASSES {
            return Err(name.fault(format!("a run can have at most {MAX_CLASSES} classes")));
        }
        Ok(self.class(name))
    }

    pub(super) fn add_generated(&mut self, name: &str, batch: Batch) {
        self.class(name).batches.push((None, batch));
    }

    /// Nodes that name the same file for a class hold the same instances.
    pub(super) fn add_file(
        &mut self,
        name: &Located<String>,
        file: &FileName,
        holders: &[NodeId],
    ) -> Result<(), Fault> {
        let class = self.written_class(name)?;
        let input = file.read()?;
        let path = file.full_path();
        if let Some((_, batch)) =
            class.batches.iter_mut().find(|(file, _)| file.as_ref() == Some(&path))
        {
            let earlier = batch.records.first().map_or(&[][..], |record| &record.holders);
            let holders: Arc<[NodeId]> = [earlier, holders].concat().into();
            batch.records.iter_mut().for_each(|record| record.holders = holders.clone());
            return Ok(());
        }
        let Table { columns, rows } = Table::read(&input)?;
        for (index, column) in columns.iter().enumerate() {
            if let Some(twin) = columns[..index].iter().find(|other| same(other, column)) {
                let fault = input
                    .fault(1, format!("the columns `{twin}` and `{column}` differ only in case"));
                return Err(fault.help("rename one, since a query cannot tell them apart"));
            }
        }
        let holders: Arc<[NodeId]> = holders.into();
        let record =
            |values| Record { values, from: Time::ZERO, until: None, holders: holders.clone() };
        let records = rows.into_iter().map(|row| record(row.values)).collect();
        class.batches.push((Some(path), Batch { columns, records }));
        Ok(())
    }

    pub(super) fn declare(
        &mut self,
        name: &Located<String>,
        declaration: &Declaration,
    ) -> Result<(), Fault> {
        let class = self.written_class(name)?;
        if let Some(parent) = &declaration.extends {
            let earlier = class.extends.get_or_insert_with(|| parent.clone());
            if !same(earlier, parent) {
                return Err(
                    parent.fault(format!("elsewhere `{}` extends `{}`", name.value, earlier.value))
                );
            }
        }
        if let Some(lifetime) = &declaration.lifetime {
            let earlier = *class.lifetime.get_or_insert(lifetime.0);
            if lifetime.0.is_zero() {
                return Err(lifetime.fault("with a lifetime of 0s the instances would never exist"));
            } else if earlier != lifetime.0 {
                let earlier = emud_world::Period(earlier);
                return Err(lifetime
                    .fault(format!("elsewhere `{}` has a lifetime of {earlier}", name.value)));
            }
        }
        Ok(())
    }

    /// The ontology, and each class's instances in order of serial number.
    pub(super) fn finish(
        self,
        warnings: &mut Vec<String>,
    ) -> Result<(Ontology, Vec<Vec<Holding>>), Fault> {
        let lineages = self.lineages()?;
        let columns = self.columns(&lineages);
        let lifetime =
            |lineage: &Vec<usize>| lineage.iter().find_map(|class| self.classes[*class].lifetime);
        let lifetimes: Vec<_> = lineages.iter().map(lifetime).collect();
        let mut schemas = Vec::new();
        let mut holdings = Vec::new();
        for (number, class) in self.classes.into_iter().enumerate() {
            if class.batches.is_empty() && !lineages.iter().any(|line| line[1..].contains(&number))
            {
                warnings.push(format!("cqp: no node has data of the class `{}`", class.name));
            }
            if columns[number].len() > usize::from(u16::MAX) {
                return Err(Fault::new(format!(
                    "the class `{}` has too many attributes",
                    class.name
                )));
            }
            let end = lifetimes[number].map(|lifetime| Time::ZERO + lifetime);
            holdings.push(instances(number as u16, class.batches, &columns[number], end));
            schemas.push(Schema { name: class.name, attributes: Vec::new() });
        }
        for (number, schema) in schemas.iter_mut().enumerate() {
            let family = || (0..lineages.len()).filter(|class| lineages[*class].contains(&number));
            for (index, name) in columns[number].iter().enumerate() {
                let all = family().flat_map(|class| &holdings[class]);
                let kind =
                    Kind::spelled_by(all.map(|holding| &holding.provided.instance.values[index]));
                schema.attributes.push(Attribute { name: name.clone(), kind });
            }
        }
        let parents = lineages.iter().map(|lineage| lineage.get(1).map(|parent| *parent as u16));
        Ok((Ontology::new(schemas, parents.collect()), holdings))
    }

    /// For each class: itself, its parent, and so on up.
    fn lineages(&self) -> Result<Vec<Vec<usize>>, Fault> {
        let names = || self.classes.iter().map(|class| class.name.as_str());
        let find = |parent: &Located<String>| {
            names().position(|name| same(name, parent)).ok_or_else(|| {
                let fault = parent.fault(format!("unknown class `{}`", parent.value));
                match emud_world::nearest(parent, names()) {
                    Some(_) => fault.suggest(parent, names()),
                    None => fault
                        .help(format!("give it data, or declare it as `{}: {{}}`", parent.value)),
                }
            })
        };
        let parents = self.classes.iter().map(|class| class.extends.as_ref().map(find).transpose());
        let parents: Vec<Option<usize>> = parents.collect::<Result<_, _>>()?;
        let lineage = |(number, class): (usize, &Class)| {
            let upwards = std::iter::successors(Some(number), |class| parents[*class]);
            let lineage: Vec<usize> = upwards.take(parents.len() + 1).collect();
            match &class.extends {
                Some(parent) if lineage[1..].contains(&number) => {
                    Err(parent.fault(format!("this makes `{}` extend itself", class.name)))
                }
                _ => Ok(lineage),
            }
        };
        self.classes.iter().enumerate().map(lineage).collect()
    }

    /// A class has its parent's attributes and then its own. One without data of its own has
    /// those that all its descendants' data share.
    fn columns(&self, lineages: &[Vec<usize>]) -> Vec<Vec<String>> {
        let written =
            |class: usize| self.classes[class].batches.iter().flat_map(|(_, batch)| &batch.columns);
        let own = |class: usize| -> Vec<&String> {
            let with_data = |other: &usize| {
                lineages[*other].contains(&class) && written(*other).next().is_some()
            };
            let family: Vec<usize> = (0..lineages.len()).filter(with_data).collect();
            let shared =
                |name: &&String| family.iter().all(|other| written(*other).any(|n| same(n, name)));
            match family.first() {
                Some(first) if !family.contains(&class) => written(*first).filter(shared).collect(),
                _ => written(class).collect(),
            }
        };
        let own: Vec<_> = (0..lineages.len()).map(own).collect();
        let inherited = |lineage: &Vec<usize>| {
            let mut seen = std::collections::BTreeSet::new();
            let all = lineage.iter().rev().flat_map(|class| &own[*class]);
            all.filter(|name| seen.insert(name.to_ascii_lowercase()))
                .map(|name| (*name).clone())
                .collect()
        };
        lineages.iter().map(inherited).collect()
    }
}

fn instances(
    class: u16,
    batches: Vec<(Option<String>, Batch)>,
    attributes: &[String],
    end: Option<Time>,
) -> Vec<Holding> {
    let mut holdings = Vec::new();
    for (_, Batch { columns, records }) in batches {
        let places: Vec<_> =
            attributes.iter().map(|name| columns.iter().position(|c| same(c, name))).collect();
        for Record { mut values, from, until, holders } in records {
            let mut take =
                |place: usize| Some(std::mem::replace(values.get_mut(place)?, Value::Null));
            let instance = Instance {
                id: InstanceId { class, serial: holdings.len() as u32 },
                expires: until.into_iter().chain(end).min(),
                values: places
                    .iter()
                    .map(|place| place.and_then(&mut take).unwrap_or(Value::Null))
                    .collect(),
            };
            holdings.push(Holding {
                provided: Provided { from, instance: Arc::new(instance) },
                holders,
            });
        }
    }
    holdings
}
