//! The run's streams, gathered from every file and from the workload.
//!
//! A stream is one thing throughout a run. Files that share its name are merged, each row having
//! NULL for the attributes that only the others have.

use std::collections::BTreeMap;

use emud_query::{Attribute, Kind, Schema};
use emud_scenario::{FileName, Located, Scenario, Setting};
use emud_world::{Fault, NodeId, Table, Time, Value, cite};

use crate::batch::TIMELESS;
use crate::catalogue::{Catalogue, MAX_STREAMS, StreamId};
use crate::feed::Reading;
use crate::workload::Generated;

#[derive(Default)]
pub(super) struct Streams {
    /// Each one's name and attributes.
    streams: Vec<(String, Vec<String>)>,
    /// Rows, with the nodes that each produce all of them.
    pub(super) lots: Vec<(Vec<NodeId>, Vec<Reading>)>,
    pub(super) warnings: Vec<String>,
}

fn same(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

fn twins(columns: &[String]) -> Option<String> {
    let twin = |(index, column): (usize, &String)| {
        let earlier = columns[..index].iter().find(|other| same(other, column))?;
        Some(format!("a query cannot tell {} and {} apart", cite(earlier), cite(column)))
    };
    columns.iter().enumerate().find_map(twin)
}

impl Streams {
    /// The stream's id, and where each of `columns` is among its attributes.
    fn enrol(&mut self, name: &str, columns: &[String]) -> (StreamId, Vec<usize>) {
        let index =
            self.streams.iter().position(|(known, _)| same(known, name)).unwrap_or_else(|| {
                self.streams.push((name.into(), columns.into()));
                self.streams.len() - 1
            });
        let attributes = &mut self.streams[index].1;
        let place = |column: &String| {
            attributes.iter().position(|known| same(known, column)).unwrap_or_else(|| {
                attributes.push(column.clone());
                attributes.len() - 1
            })
        };
        (StreamId(index as u32), columns.iter().map(place).collect())
    }

    fn reading(stream: StreamId, places: &[usize], time: Time, row: Vec<Value>) -> Reading {
        let mut values = vec![Value::Null; places.iter().max().map_or(0, |last| last + 1)];
        places.iter().zip(row).for_each(|(place, value)| values[*place] = value);
        Reading { stream, time, values }
    }

    pub(super) fn add_generated(&mut self, generated: Generated) {
        let columns: Vec<String> = generated.columns.iter().map(|name| (*name).into()).collect();
        let (stream, places) = self.enrol(generated.name, &columns);
        let mut lots: BTreeMap<NodeId, Vec<Reading>> = BTreeMap::new();
        for (node, time, row) in generated.rows {
            lots.entry(node).or_default().push(Self::reading(stream, &places, time, row));
        }
        self.lots.extend(lots.into_iter().map(|(node, readings)| (vec![node], readings)));
    }

    pub(super) fn add_written(
        &mut self,
        name: &Located<String>,
        origin: &Setting,
        producers: &[NodeId],
        scenario: &Scenario,
    ) -> Result<(), Fault> {
        if name.trim().is_empty() {
            return Err(name.fault("a stream needs a name"));
        } else if self.streams.len() == MAX_STREAMS - 1
            && !self.streams.iter().any(|it| same(&it.0, name))
        {
            return Err(name.fault(format!("a run can have at most {} streams", MAX_STREAMS - 1)));
        }
        if origin.items().is_some() {
            let columns: Vec<String> = origin.decode()?;
            let cause =
                twins(&columns).or(columns.is_empty().then(|| "a stream needs attributes".into()));
            return cause
                .map_or_else(|| Ok(_ = self.enrol(name, &columns)), |it| Err(origin.fault(it)));
        }
        let input = origin.decode::<FileName>()?.read()?;
        let Table { columns, rows } = Table::read(&input)?;
        if let Some(cause) =
            twins(&columns).or(columns.is_empty().then(|| "the table has no columns".into()))
        {
            return Err(input.fault(1, cause));
        }
        let known = self.streams.iter().find(|(known, _)| same(known, name)).map(|it| it.1.len());
        let (stream, places) = self.enrol(name, &columns);
        if known.is_some_and(|known| known != columns.len() || places.iter().any(|at| *at >= known))
        {
            self.warnings.push(format!(
                "broker: {} has other columns than `{}` has elsewhere; what a row lacks is NULL",
                input.name, name.value
            ));
        }
        let time = columns.iter().position(|column| same(column, "time"));
        let is_like_time = |column: &&String| {
            column.to_lowercase().starts_with("time")
                || same(column, "t")
                || same(column, "seconds")
        };
        if let Some(column) = columns.iter().find(is_like_time).filter(|_| time.is_none()) {
            self.warnings.push(format!(
                "broker: all rows of {} are there from the start; if {} is their arrival, call it `time`",
                input.name,
                cite(column)
            ));
        }
        let mut readings = Vec::with_capacity(rows.len());
        for row in rows {
            let time = time.map_or(Ok(TIMELESS), |at| row.arrival(at, &input))?;
            readings.push(Self::reading(stream, &places, time, row.values));
        }
        let had_rows = !readings.is_empty();
        readings.retain(|reading| reading.time <= scenario.end() || reading.time == TIMELESS);
        if had_rows && readings.is_empty() {
            self.warnings
                .push(format!("broker: every row of {} arrives after the run's end", input.name));
        }
        self.lots.push((producers.into(), readings));
        Ok(())
    }

    /// Also brings every row to its stream's full width.
    pub(super) fn catalogue(&mut self) -> Catalogue {
        for reading in self.lots.iter_mut().flat_map(|(_, readings)| readings) {
            reading.values.resize(self.streams[reading.stream.0 as usize].1.len(), Value::Null);
        }
        let schema = |((name, columns), id): (&(String, Vec<String>), u32)| {
            let lots =
                self.lots.iter().filter(|(_, lot)| lot.first().is_some_and(|it| it.stream.0 == id));
            let attribute = |(at, name): (usize, &String)| Attribute {
                name: name.clone(),
                kind: Kind::of(lots.clone().flat_map(|(_, lot)| lot).map(|it| &it.values[at])),
            };
            Schema {
                name: name.clone(),
                attributes: columns.iter().enumerate().map(attribute).collect(),
            }
        };
        let schemas: Vec<Schema> = self.streams.iter().zip(0..).map(schema).collect();
        for (schema, id) in schemas.iter().zip(0..) {
            let rows = self.lots.iter().flat_map(|(_, lot)| lot).filter(|it| it.stream.0 == id);
            for (at, attribute) in schema.attributes.iter().enumerate() {
                if attribute.kind == Kind::Mixed
                    && rows.clone().any(|it| it.values[at] != Value::Null)
                {
                    self.warnings.push(format!(
                        "broker: {} is text in some files of `{}` and a number in others, so that `12` and `'12'` both occur; put it in quotes in all",
                        cite(&attribute.name),
                        schema.name
                    ));
                }
            }
        }
        Catalogue::new(schemas)
    }
}
