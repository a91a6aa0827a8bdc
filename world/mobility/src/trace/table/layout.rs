//! Which column of a table has which role.

use std::ops::RangeInclusive;

use emud_world::{DayOrder, Fault};

use super::Role;
use super::heading::Heading;
use super::survey::{Field, Survey};
use super::validity::Validity;
use crate::trace::Format;
use crate::trace::axes::{Axes, Order};
use crate::trace::unit::Unit;

#[derive(Debug, Clone)]
pub(in crate::trace) struct Layout {
    fields: [Option<Field>; Role::ALL.len()],
    /// What a header calls each role's column, and the unit that it gives.
    headings: [(String, Unit); Role::ALL.len()],
    /// The order of its dates, if the header tells.
    pub(super) day_order: Option<DayOrder>,
    /// The cell that has the part of the time below a second, and the nanoseconds in one of those.
    pub(super) fraction: Option<(usize, f64)>,
    /// The column that says which rows have no fix.
    pub(super) validity: Option<Validity>,
    /// The nanoseconds since 1970 from which its times count, if another column tells.
    pub(super) anchor: Option<i64>,
    /// The cell that has the height, and the metres in one of its units.
    pub(super) height: Option<(usize, f64)>,
    /// The names of columns that say something which is not replayed.
    pub(super) ignored: Vec<String>,
    /// What is known of `x` and `y`.
    pub(super) axes: Axes,
    /// The cells that say `E` or `W`, and `N` or `S`.
    pub(super) hemispheres: [Option<usize>; 2],
    /// How many cells a row may have.
    pub(super) width: RangeInclusive<usize>,
}

impl Layout {
    pub(super) fn new(roles: impl IntoIterator<Item = (Role, Field)>) -> Self {
        let axes = Axes { unit: None, order: Order::LongitudeFirst };
        let mut layout = Self {
            fields: Default::default(),
            headings: Default::default(),
            day_order: None,
            fraction: None,
            validity: None,
            anchor: None,
            height: None,
            ignored: Vec::new(),
            axes,
            hemispheres: [None; 2],
            width: 0..=usize::MAX,
        };
        for (role, field) in roles {
            layout.set(role, Some(field));
        }
        layout
    }

    pub(super) fn the_one(survey: &Survey<'_>) -> Self {
        let roles = [Role::Time, Role::Node, Role::X, Role::Y]
            .into_iter()
            .zip((0..).map(|cell| survey.cell(cell)));
        let mut layout = Self { axes: Axes::METRES, width: 4..=5, ..Self::new(roles) };
        layout.assume(Role::Time, Unit::Time(crate::trace::TimeUnit::S));
        layout
    }

    pub(super) fn geolife(survey: &Survey<'_>) -> Self {
        let time = survey.fields.get(5).copied().unwrap_or(survey.cell(5));
        let roles = [
            (Role::Latitude, survey.cell(0)),
            (Role::Longitude, survey.cell(1)),
            (Role::Time, time),
        ];
        Self { width: 6..=7, ..Self::new(roles) }
    }

    #[inline]
    pub(super) fn get(&self, role: Role) -> Option<Field> {
        self.fields[role as usize]
    }

    pub(super) fn has(&self, role: Role) -> bool {
        self.get(role).is_some()
    }

    pub(super) fn set(&mut self, role: Role, field: Option<Field>) {
        self.fields[role as usize] = field;
        self.headings[role as usize] = Default::default();
    }

    /// Changes a role's field, and keeps its heading.
    pub(super) fn replace(&mut self, role: Role, field: Field) {
        self.fields[role as usize] = Some(field);
    }

    /// Keeps what the header says of a role's column.
    pub(super) fn name(&mut self, role: Role, heading: &Heading) {
        self.headings[role as usize] = (heading.written.clone(), heading.label.unit.clone());
        if let Unit::Dates(order) = heading.label.unit {
            self.day_order = Some(order);
        }
    }

    /// Gives a unit to a column that names none.
    pub(super) fn assume(&mut self, role: Role, unit: Unit) {
        if *self.unit(role) == Unit::Unnamed {
            self.headings[role as usize].1 = unit;
        }
    }

    pub(super) fn heading(&self, role: Role) -> &str {
        &self.headings[role as usize].0
    }

    pub(super) fn unit(&self, role: Role) -> &Unit {
        &self.headings[role as usize].1
    }

    /// The role of the column that says when a row is, or begins.
    pub(super) fn clock(&self) -> Role {
        if self.has(Role::Start) { Role::Start } else { Role::Time }
    }

    /// Whether another table has such columns in the same places.
    pub(super) fn suits(&self, survey: &Survey<'_>) -> bool {
        let is_like = |own: &Field, other: &Field| {
            (own.cell, own.clock) == (other.cell, other.clock)
                && (own.kind == other.kind || (own.is_number() && other.is_number()))
        };
        self.width.contains(&survey.cells.len())
            && self
                .fields
                .iter()
                .flatten()
                .all(|own| survey.fields.iter().any(|other| is_like(own, other)))
    }

    pub(super) fn uses(&self, cell: usize) -> bool {
        self.fields.iter().flatten().any(|field| field.cell == cell || field.clock == Some(cell))
            || self.fraction.is_some_and(|(own, _)| own == cell)
            || self.validity.is_some_and(|validity| validity.cell == cell)
    }

    /// The roles that give the position, and the fields of their first and second number.
    pub(super) fn place(&self) -> Option<(Role, [Field; 2])> {
        use Role::{LatLon, Latitude, LonLat, Longitude, Pair, Point, X, Y};
        let choices =
            [[Longitude, Latitude], [X, Y], [LatLon; 2], [LonLat; 2], [Point; 2], [Pair; 2]];
        choices.into_iter().find_map(|[a, b]| Some((a, [self.get(a)?, self.get(b)?])))
    }

    /// What is known of the numbers of [`Self::place`], if they are not named as degrees.
    pub(super) fn axes_of(&self, [first, second]: [Role; 2]) -> Result<Axes, Fault> {
        match (self.unit(first), self.unit(second)) {
            (Unit::Length(_), Unit::Length(_)) => Ok(Axes::METRES),
            (Unit::Angle(_), Unit::Angle(_)) => Ok(Axes::DEGREES),
            (Unit::Length(1.0), Unit::Unnamed) | (Unit::Unnamed, Unit::Length(1.0)) => {
                Ok(Axes::METRES)
            }
            (Unit::Angle(1.0), Unit::Unnamed) | (Unit::Unnamed, Unit::Angle(1.0)) => {
                Ok(Axes::DEGREES)
            }
            (Unit::Length(_) | Unit::Angle(_), _) | (_, Unit::Length(_) | Unit::Angle(_)) => {
                Err(Fault::new("the units of `x` and `y` do not go together")
                    .help("give both a unit of length, or both one of angle"))
            }
            _ if first == Role::Pair => Ok(Axes { order: Order::Unknown, ..self.axes }),
            _ => Ok(self.axes),
        }
    }

    /// What kind of table it is, if it has all that one needs.
    pub(super) fn format(&self) -> Result<Format, Fault> {
        let has = |role| self.has(role);
        let is_timed = has(Role::Start) || has(Role::Time) || has(Role::Date);
        let lasts = has(Role::End) || has(Role::Duration) || has(Role::State);
        let lacking = match (self.place(), has(Role::A), has(Role::B)) {
            (Some(_), ..) => return Ok(Format::Csv),
            (None, true, true) if lasts && !is_timed => "the contacts' `start`",
            (None, true, true) if !lasts && has(Role::Start) => "the contacts' `end`",
            (None, true, true) => {
                return Ok(if is_timed && !lasts { Format::Slots } else { Format::Contacts });
            }
            (None, false, false) => {
                "`x` and `y`, or `latitude` and `longitude`, or the `a` and `b` of a contact"
            }
            _ => "one of a contact's `a` and `b`",
        };
        Err(Fault::new(format!("no column is known to be {lacking}"))
            .help("name them in order, as in `columns: [time, node, x, y]` or `columns: [a, b, start, end]`"))
    }
}
