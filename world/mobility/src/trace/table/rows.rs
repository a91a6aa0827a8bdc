//! What the rows of every table have, once its layout is known: a width, times and ids.

use std::borrow::Cow;
use std::time::Duration;

use emud_world::{Fault, NodeId, Numbers, Record, Time, cite, is_missing};

use super::layout::Layout;
use super::scales::Scales;
use super::survey::Field;
use super::{Role, times};
use crate::trace::TimeUnit;
use crate::trace::draft::Draft;
use crate::trace::unit::Unit;

pub(super) struct Rows<'a, 'b> {
    pub(super) draft: &'a mut Draft<'b>,
    pub(super) layout: Layout,
    pub(super) numbers: Numbers,
    /// The units of a row's time or start, and of its end.
    units: [Option<TimeUnit>; 2],
    /// Whether those are times of day such as `93000`.
    lacks_marks: [bool; 2],
}

impl<'a, 'b> Rows<'a, 'b> {
    pub(super) fn new(
        scales: &Scales<'_>,
        numbers: Numbers,
        draft: &'a mut Draft<'b>,
    ) -> Result<Self, Fault> {
        let mut layout = scales.layout.clone();
        let start = scales.time(layout.clock())?;
        let end = scales.time(Role::End)?;
        let units = [start.or(end), end.or(start)];
        draft.clock.unit = units[0];
        // The logs of a fleet each count from their own start.
        if draft.is_folder && layout.place().is_some() {
            layout.anchor = times::anchor(&layout, scales.survey, draft.clock.scale());
        }
        let counts = layout.get(layout.clock()).is_some_and(Field::is_number)
            && *layout.unit(layout.clock()) != Unit::TimeOfDay;
        if counts && units[0].or(draft.options.time_unit).is_none() {
            draft.clock.is_bare = true;
            times::check_rate(&layout, scales.survey)?;
        }
        if let Some(order) = layout.day_order {
            draft.clock.orders.settle(order);
        }
        let owners = if layout.place().is_some() { "nodes" } else { "links" };
        for name in &layout.ignored {
            draft.remarks.ignore(owners, name);
        }
        let lacks_marks =
            [layout.clock(), Role::End].map(|role| *layout.unit(role) == Unit::TimeOfDay);
        Ok(Self { draft, layout, numbers, units, lacks_marks })
    }

    #[inline]
    pub(super) fn check_width(&self, row: &Record<'_>) -> Result<(), Fault> {
        if self.layout.width.contains(&row.span()) || self.layout.width.contains(&row.width()) {
            return Ok(());
        }
        Err(Fault::new(format!("this row has {} values, unlike the others", row.width()))
            .help("put a value that contains the separator in double quotes"))
    }

    pub(super) fn text<'r>(&self, row: &'r Record<'_>, role: Role) -> Option<&'r str> {
        self.layout.get(role).map(|field| row.text(field.cell))
    }

    #[inline]
    pub(super) fn node(&mut self, row: &Record<'_>, field: Field) -> Result<NodeId, Fault> {
        let id = field.id(row);
        let is_stand_in =
            || is_missing(&id) || id.starts_with('#') || id.parse().is_ok_and(f64::is_infinite);
        if field.is_whole() && !id.ends_with(|c: char| c.is_ascii_digit()) && is_stand_in() {
            return Err(Fault::new(format!("{} stands where a node's number should", cite(&id))));
        }
        self.draft.node(&id)
    }

    /// A time of day that the header says has no marks, with those put in.
    #[inline]
    fn marked<'t>(&self, text: &'t str, role: Role) -> Cow<'t, str> {
        if !self.lacks_marks[usize::from(role == Role::End)]
            || !text.is_ascii()
            || text.contains(':')
        {
            return text.into();
        }
        let (whole, fraction) = text.split_at(text.find(['.', ',']).unwrap_or(text.len()));
        let digits = format!("{whole:0>6}");
        format!("{}:{}:{}{fraction}", &digits[..2], &digits[2..4], &digits[4..]).into()
    }

    /// A row's time in one role, if the table has that.
    #[inline]
    pub(super) fn time(&mut self, row: &Record<'_>, role: Role) -> Result<Option<Time>, Fault> {
        let Some(Field { cell, clock, .. }) = self.layout.get(role) else { return Ok(None) };
        self.draft.clock.unit = self.units[usize::from(role == Role::End)];
        let text = row.text(cell);
        let time = match (clock, self.layout.anchor) {
            (Some(clock), _) => {
                self.draft.clock.read_apart(text, &self.marked(row.text(clock), role))?
            }
            (None, Some(anchor)) => {
                let nanos = self.numbers.read("time", text)? * self.draft.clock.scale();
                self.draft.clock.counted(anchor.saturating_add(nanos as i64), true)?
            }
            (None, None) => {
                let text = self.marked(text, role);
                self.draft.clock.read(&mut self.numbers, &text)?
            }
        };
        let Some((cell, unit)) = self.layout.fraction else { return Ok(Some(time)) };
        match self.numbers.read("fraction of a second", row.text(cell))? * unit {
            nanos @ 0.0..1e9 => Ok(Some(time + Duration::from_nanos(nanos as u64))),
            _ => Err(Fault::new(format!(
                "{} is no fraction of a second, as those above it are",
                cite(row.text(cell))
            ))
            .help("to leave its column out, list the others, as in `columns: [time, _, x, y]`")),
        }
    }
}
