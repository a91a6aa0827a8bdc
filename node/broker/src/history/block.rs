//! Tuples that are stored together, with the box in space and time that holds them.

use emud_world::{NodeId, Point, Time, Value, counted_size};

use crate::batch::Tuple;
use crate::catalogue::{Layout, StreamId};
use crate::coverage::Lane;

/// A block itself, its place in a partition and the partition's in the history, at most.
const OVERHEAD: usize = counted_size::<Block>(184) + 200;

#[derive(Debug, Clone, Copy)]
struct Mark {
    producer: NodeId,
    life: u32,
    number: u32,
    /// How many came into the block before it. Evictions do not change this.
    serial: u32,
    time: Time,
}

#[derive(Debug, Clone)]
pub(crate) struct Block {
    pub(crate) id: u64,
    pub(crate) stream: StreamId,
    pub(super) layout: Layout,
    marks: Vec<Mark>,
    values: Vec<Value>,
    /// The tuples that it has memory for.
    room: usize,
    text_bytes: usize,
    /// How many it has ever taken.
    pub(crate) appended: u32,
    pub(crate) earliest: Time,
    pub(crate) latest: Time,
    corners: [Point; 2],
    /// Whether any tuple came from a partial answer.
    pub(super) has_doubtful: bool,
}

/// The memory of one stored tuple, less its long texts.
pub(super) fn tuple_bytes(width: usize) -> usize {
    size_of::<Mark>() + width * Value::BYTES
}

pub(super) fn text_bytes(values: &[Value]) -> usize {
    values.iter().map(Value::heap_bytes).sum()
}

impl Block {
    pub(super) fn new(id: u64, stream: StreamId, layout: Layout) -> Self {
        let corners = [f64::INFINITY, f64::NEG_INFINITY].map(|far| Point::new(far, far));
        let (marks, values, room, text_bytes, appended, has_doubtful) = Default::default();
        let earliest = Time::NEVER;
        let latest = Time::ZERO;
        Self {
            id,
            stream,
            layout,
            marks,
            values,
            room,
            text_bytes,
            appended,
            earliest,
            latest,
            corners,
            has_doubtful,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.marks.len()
    }

    pub(crate) fn bytes(&self) -> usize {
        OVERHEAD + self.room * tuple_bytes(self.layout.width) + self.text_bytes
    }

    fn room_for_one_more(&self) -> usize {
        if self.len() < self.room { self.room } else { (2 * self.room).max(1) }
    }

    /// What a tuple would add to the memory, in `block` or in a new one.
    pub(super) fn growth(block: Option<&Self>, values: &[Value]) -> usize {
        let more = block.map_or(1, |block| block.room_for_one_more() - block.room);
        more * tuple_bytes(values.len()) + text_bytes(values) + block.map_or(OVERHEAD, |_| 0)
    }

    pub(super) fn push(&mut self, tuple: &Tuple<'_>) {
        let Tuple { lane: Lane { producer, life, .. }, number, time, values } = *tuple;
        self.room = self.room_for_one_more();
        self.marks.reserve_exact(self.room - self.marks.len());
        self.values.reserve_exact(self.room * self.layout.width - self.values.len());
        self.marks.push(Mark { producer, life, number, serial: self.appended, time });
        self.values.extend_from_slice(values);
        self.appended += 1;
        self.has_doubtful |= tuple.lane.is_doubtful();
        self.text_bytes += text_bytes(values);
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
        // A tuple without a place has to be found from anywhere.
        let everywhere = [f64::NEG_INFINITY, f64::INFINITY].map(|far| Point::new(far, far));
        let [low, high] = self.layout.place(values).map_or(everywhere, |place| [place; 2]);
        let [least, most] = self.corners;
        self.corners = [
            Point::new(least.x.min(low.x), least.y.min(low.y)),
            Point::new(most.x.max(high.x), most.y.max(high.y)),
        ];
    }

    /// A copy with only the tuples for which `is_kept` is true.
    pub(super) fn thinned(&self, is_kept: &[bool]) -> Self {
        let mut thin = Self::new(self.id, self.stream, self.layout);
        thin.room = is_kept.iter().filter(|is_kept| **is_kept).count();
        for ((serial, tuple), _) in self.numbered().zip(is_kept).filter(|(_, is_kept)| **is_kept) {
            thin.appended = serial as u32;
            thin.push(&tuple);
        }
        Self { appended: self.appended, ..thin }
    }

    /// No tuple of it is nearer to `point` than this.
    pub(super) fn distance(&self, point: Point) -> f64 {
        let [least, most] = self.corners;
        let nearest =
            Point::new(point.x.max(least.x).min(most.x), point.y.max(least.y).min(most.y));
        nearest.distance(point)
    }

    /// Each tuple after its serial number.
    #[inline]
    pub(crate) fn numbered(&self) -> impl Iterator<Item = (usize, Tuple<'_>)> {
        self.marks.iter().zip(self.values.chunks_exact(self.layout.width)).map(|(mark, values)| {
            let lane = Lane { stream: self.stream, producer: mark.producer, life: mark.life };
            (mark.serial as usize, Tuple { lane, number: mark.number, time: mark.time, values })
        })
    }

    pub(crate) fn tuples(&self) -> impl Iterator<Item = Tuple<'_>> {
        self.numbered().map(|(_, tuple)| tuple)
    }
}
