//! The streams that a broker knows of.

use emud_core::fingerprint;
use emud_query::{Attribute, Kind, Row, Schema};
use emud_world::Point;
use serde::{Deserialize, Serialize};

pub(crate) const MAX_STREAMS: usize = 256;

/// The same on every broker: a stream's place among the scenario's, or for one that a query makes
/// during the run, a hash of its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct StreamId(pub(crate) u32);

impl StreamId {
    /// The view of a broker's summaries.
    pub(crate) const SUMMARIES: Self = Self(MAX_STREAMS as u32);
    const LEARNT: u32 = 1 << 31;
}

/// Where a stream's rows have what the broker itself looks at.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) width: usize,
    pub(crate) place: Option<[usize; 2]>,
    pub(crate) time: Option<usize>,
}

impl Layout {
    pub(crate) fn of(schema: &Schema) -> Self {
        let place = schema.position("x").zip(schema.position("y")).map(Into::into);
        Self { width: schema.attributes.len(), place, time: schema.position("time") }
    }

    #[inline]
    pub(crate) fn place(&self, row: Row<'_>) -> Option<Point> {
        let [x, y] = self.place?;
        Some(Point::new(row.get(x)?.number()?, row.get(y)?.number()?))
    }
}

/// A schema whose attributes may hold anything.
pub(crate) fn untyped<'a>(name: &str, columns: impl IntoIterator<Item = &'a str>) -> Schema {
    let attribute = |name: &str| Attribute { name: name.into(), kind: Kind::Mixed };
    Schema { name: name.into(), attributes: columns.into_iter().map(attribute).collect() }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Catalogue {
    schemas: Vec<Schema>,
    entries: Vec<(StreamId, Layout)>,
}

impl Catalogue {
    pub(crate) fn new(written: Vec<Schema>) -> Self {
        let mut catalogue = Self::default();
        written.into_iter().for_each(|schema| _ = catalogue.declare(schema));
        if catalogue.find("summaries").is_none() {
            let schema = untyped("summaries", crate::history::SUMMARY_COLUMNS);
            catalogue.push(StreamId::SUMMARIES, schema);
        }
        catalogue
    }

    fn push(&mut self, id: StreamId, schema: Schema) -> StreamId {
        self.entries.push((id, Layout::of(&schema)));
        self.schemas.push(schema);
        id
    }

    fn has_room_for(&self, schema: &Schema) -> bool {
        self.schemas.len() < MAX_STREAMS && self.find(&schema.name).is_none()
    }

    /// Adds a stream before the run, for all brokers alike.
    pub(crate) fn declare(&mut self, schema: Schema) -> Option<StreamId> {
        let id = StreamId(self.schemas.len() as u32);
        self.has_room_for(&schema).then(|| self.push(id, schema))
    }

    /// Adds one during the run, unless its name stands for something else.
    pub(crate) fn learn(&mut self, schema: &Schema) -> Option<StreamId> {
        let id = StreamId(fingerprint(schema) as u32 | StreamId::LEARNT);
        match self.schema(id) {
            Some(known) => (known == schema).then_some(id),
            None if schema.attributes.is_empty() => None,
            None => self.has_room_for(schema).then(|| self.push(id, schema.clone())),
        }
    }

    /// The schemas of those among `streams` that other brokers may not know yet.
    pub(crate) fn learnt(&self, streams: impl IntoIterator<Item = StreamId>) -> Vec<Schema> {
        let mut ids: Vec<_> = streams.into_iter().filter(|id| id.0 >= StreamId::LEARNT).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().filter_map(|id| self.schema(id).cloned()).collect()
    }

    pub(crate) fn schemas(&self) -> &[Schema] {
        &self.schemas
    }

    /// The stream at a position in [`Self::schemas`].
    pub(crate) fn at(&self, position: usize) -> (StreamId, Layout) {
        self.entries[position]
    }

    pub(crate) fn find(&self, name: &str) -> Option<(StreamId, &Schema)> {
        let position = self.schemas.iter().position(|it| it.name.eq_ignore_ascii_case(name))?;
        Some((self.entries[position].0, &self.schemas[position]))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.schemas.iter().map(|schema| schema.name.as_str())
    }

    pub(crate) fn schema(&self, id: StreamId) -> Option<&Schema> {
        self.entries.iter().position(|entry| entry.0 == id).map(|position| &self.schemas[position])
    }

    /// `None` too for the view of summaries, which holds no tuples.
    pub(crate) fn layout(&self, id: StreamId) -> Option<Layout> {
        let entry = self.entries.iter().find(|entry| entry.0 == id && id != StreamId::SUMMARIES);
        entry.map(|entry| entry.1)
    }
}
