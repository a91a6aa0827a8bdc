//! Takes the rows of a table of positions into the draft.

use emud_world::{Fault, Point, Record, cite, is_missing};

use super::Role;
use super::angle::Angle;
use super::rows::Rows;
use super::scales::Scales;
use super::survey::{Field, pair};
use crate::Position;
use crate::trace::axes::on_earth;
use crate::trace::too_far;
use crate::trace::tracks::namesake;

pub(super) struct Positions<'a, 'b> {
    rows: Rows<'a, 'b>,
    fields: [Field; 2],
    pairs: Pairs,
    /// The node of a table that has no column for it.
    own_id: String,
    /// A name for the stay, if the whole table is one.
    own_stay: Option<String>,
}

#[derive(Clone, Copy)]
enum Pairs {
    /// With the metres, or perhaps the degrees, in one of each.
    Scaled([f64; 2]),
    /// Longitude and latitude for certain.
    Angles([Angle; 2]),
}

impl<'a, 'b> Positions<'a, 'b> {
    pub(super) fn new(
        rows: Rows<'a, 'b>,
        scales: &Scales<'_>,
        is_geolife: bool,
    ) -> Result<Self, Fault> {
        let (role, fields) = rows.layout.place().ok_or_else(super::unknown)?;
        let roles = match role {
            Role::Longitude => [role, Role::Latitude],
            Role::X => [role, Role::Y],
            both => [both; 2],
        };
        let pairs = if matches!(role, Role::Longitude | Role::LatLon | Role::LonLat) {
            rows.draft.set_degrees()?;
            Pairs::Angles(scales.angles(roles)?)
        } else {
            let pairs = Pairs::Scaled([scales.coordinate(roles[0])?, scales.coordinate(roles[1])?]);
            rows.draft.set_axes(rows.layout.axes_of(roles)?)?;
            pairs
        };
        let file = scales.survey.file;
        let own_id = namesake(file, is_geolife, rows.draft);
        Ok(Self { rows, fields, pairs, own_id, own_stay: is_geolife.then(|| file.into()) })
    }

    #[inline]
    pub(super) fn take(&mut self, row: &Record<'_>) -> Result<(), Fault> {
        self.rows.check_width(row)?;
        if self.rows.layout.validity.is_some_and(|validity| validity.denies(row)) {
            self.rows.draft.remarks.omit("left out rows without a fix");
            return Ok(());
        }
        let [first, second] = self.fields;
        let [x, y] = match [row.text(first.cell), row.text(second.cell)] {
            [both, _] if first == second && !both.is_empty() => {
                pair(both).ok_or_else(|| Fault::new(format!("{} is not a point", cite(both))))?
            }
            apart => apart,
        };
        let is_blank =
            |text: &str| text.is_empty() || (is_missing(text) && !text.eq_ignore_ascii_case("nan"));
        if !x.ends_with(|c: char| c.is_ascii_digit())
            && is_blank(x)
            && is_blank(y)
            && row.span() > first.cell.max(second.cell)
        {
            if !self.rows.text(row, Role::Time).is_none_or(is_blank) {
                self.rows.time(row, Role::Time)?;
            }
            self.rows.draft.remarks.omit("left out rows without a position");
            return Ok(());
        }
        let time = self.rows.time(row, Role::Time)?.unwrap_or_default();
        let point = match self.pairs {
            Pairs::Scaled(scales) => Some(self.on_plane([x, y], scales)?),
            Pairs::Angles(angles) if self.rows.layout.has(Role::LatLon) => {
                self.on_earth(row, [y, x], angles)?
            }
            Pairs::Angles(angles) => self.on_earth(row, [x, y], angles)?,
        };
        let Some(point) = point else { return Ok(()) };
        let node = match self.rows.layout.get(Role::Node) {
            Some(field) => self.rows.node(row, field)?,
            None => self.rows.draft.node(&self.own_id)?,
        };
        if let Some(stay) = self.rows.text(row, Role::Stay).or(self.own_stay.as_deref()) {
            self.rows.draft.attend(node, stay, time);
        }
        let height = self.rows.layout.height.and_then(|(cell, metres)| {
            let text = Some(row.text(cell)).filter(|text| !is_blank(text))?;
            Some(self.rows.numbers.read("height", text).map(|height| height * metres))
        });
        // A logger writes all sorts of things while it has no height.
        self.rows.draft.place(node, time, Position { point, height: height.and_then(Result::ok) })
    }

    #[inline]
    fn on_plane(&mut self, [x, y]: [&str; 2], scales: [f64; 2]) -> Result<Point, Fault> {
        let numbers = &mut self.rows.numbers;
        let point =
            Point::new(numbers.read("x", x)? * scales[0], numbers.read("y", y)? * scales[1]);
        if point.x.abs().max(point.y.abs()) > Point::LIMIT {
            return Err(too_far(if point.x.abs() > Point::LIMIT { x } else { y }));
        }
        Ok(point)
    }

    /// The longitude and latitude, unless the row is to be left out.
    fn on_earth(
        &mut self,
        row: &Record<'_>,
        [east, north]: [&str; 2],
        angles: [Angle; 2],
    ) -> Result<Option<Point>, Fault> {
        /// What a ship's transponder sends when it has no fix.
        const UNAVAILABLE: [f64; 2] = [181.0, 91.0];
        let Rows { numbers, layout, draft, .. } = &mut self.rows;
        let mut angles = [angles[0].read(numbers, east)?, angles[1].read(numbers, north)?];
        for (angle, cell) in angles.iter_mut().zip(layout.hemispheres) {
            if cell.is_some_and(|cell| row.text(cell).starts_with(['W', 'w', 'S', 's'])) {
                *angle = -angle.abs();
            }
        }
        if angles == UNAVAILABLE {
            draft.remarks.omit("left out rows without a position");
            return Ok(None);
        }
        on_earth(angles[0], angles[1], draft)
    }
}
