//! Which column of a table has which role.

use std::ops::RangeInclusive;

use emud_world::Fault;

use super::Role;
use super::survey::{Field, Survey};
use crate::trace::axes::{Axes, Order};
use crate::trace::{Format, TimeUnit};

#[derive(Debug, Clone)]
pub(in crate::trace) struct Layout {
    fields: [Option<Field>; Role::ALL.len()],
    /// The units that a header gives, by role, in lower case.
    units: [String; Role::ALL.len()],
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
            units: Default::default(),
            axes,
            hemispheres: [None; 2],
            width: 0..=usize::MAX,
        };
        roles.into_iter().for_each(|(role, field)| layout.set(role, Some(field), ""));
        layout
    }

    pub(super) fn the_one(survey: &Survey<'_>) -> Self {
        let roles = [Role::Time, Role::Node, Role::X, Role::Y]
            .into_iter()
            .zip((0..).map(|cell| survey.cell(cell)));
        Self { axes: Axes::METRES, width: 4..=5, ..Self::new(roles) }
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

    pub(super) fn set(&mut self, role: Role, field: Option<Field>, unit: &str) {
        (self.fields[role as usize], self.units[role as usize]) = (field, unit.into());
    }

    pub(super) fn unit(&self, role: Role) -> &str {
        &self.units[role as usize]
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
    }

    /// The roles that give the position, and the fields of their first and second number.
    pub(super) fn place(&self) -> Option<(Role, [Field; 2])> {
        use Role::{LatLon, Latitude, LonLat, Longitude, Pair, Point, X, Y};
        let choices =
            [[Longitude, Latitude], [X, Y], [LatLon; 2], [LonLat; 2], [Point; 2], [Pair; 2]];
        choices.into_iter().find_map(|[a, b]| Some((a, [self.get(a)?, self.get(b)?])))
    }

    /// What is known of the numbers of [`Self::place`], if they are not named as degrees.
    pub(super) fn axes_of(&self, role: Role) -> Axes {
        match role {
            _ if metres_in(self.unit(role)).is_some() => Axes::METRES,
            _ if is_degrees(self.unit(role)) => Axes::DEGREES,
            Role::Pair => Axes { order: Order::Unknown, ..self.axes },
            _ => self.axes,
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

pub(super) fn metres_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "m" | "metre" | "metres" | "meter" | "meters" => 1.0,
        "km" => 1e3,
        "cm" => 0.01,
        "mm" => 0.001,
        "ft" | "feet" => 0.3048,
        "mi" | "miles" => 1609.344,
        _ => return None,
    })
}

pub(super) fn is_degrees(unit: &str) -> bool {
    matches!(unit, "deg" | "degree" | "degrees" | "°")
}

pub(super) fn time_unit(unit: &str) -> Option<TimeUnit> {
    Some(match unit {
        "ns" | "nanos" | "nanoseconds" => TimeUnit::Ns,
        "us" | "µs" | "μs" | "micros" | "microseconds" => TimeUnit::Us,
        "ms" | "msec" | "millis" | "milliseconds" => TimeUnit::Ms,
        "s" | "sec" | "secs" | "seconds" => TimeUnit::S,
        "min" | "mins" | "minutes" => TimeUnit::Min,
        "h" | "hr" | "hours" => TimeUnit::H,
        "days" => TimeUnit::D,
        _ => return None,
    })
}
