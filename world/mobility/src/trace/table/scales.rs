//! What the numbers in a table's columns are worth. A unit that a header names is used or refused.

use emud_world::{Fault, cite};

use super::Role;
use super::angle::{Angle, Notation};
use super::layout::Layout;
use super::survey::{Field, Survey};
use crate::trace::unit::Unit;
use crate::trace::{Options, TimeUnit};

pub(super) struct Scales<'a> {
    pub(super) layout: &'a Layout,
    pub(super) survey: &'a Survey<'a>,
    pub(super) options: &'a Options,
}

impl Scales<'_> {
    /// The unit of a column of moments or of lengths of time, if it names one.
    pub(super) fn time(&self, role: Role) -> Result<Option<TimeUnit>, Fault> {
        let Some(field) = self.layout.get(role) else { return Ok(None) };
        let is_clock = !matches!(role, Role::Delay | Role::Jitter);
        match self.layout.unit(role) {
            Unit::Time(unit) => Ok(Some(*unit)),
            Unit::Unnamed | Unit::Dates(_) => Ok(None),
 Unit::TimeOfDay if role == self.layout.clock() || role == Role::End => Ok(None),
            // Beside dates, it is their zone or their form.
            _ if !field.is_number() => Ok(None),
            _ if is_clock && self.options.time_unit.is_some() => Ok(None),
            Unit::Suffix(_) if self.survey.is_time(field) => Ok(None),
            _ if is_clock => Err(self.refuse(role).help(
                "say what it counts, as in `time_unit: ms`; if it is none of emud's units, add a `speed`",
            )),
            _ => Err(self.refuse(role).help(format!("convert it, and call it `{}_ms`", role.name()))),
        }
    }

    /// The metres or degrees in one of a column's numbers.
    pub(super) fn coordinate(&self, role: Role) -> Result<f64, Fault> {
        match self.layout.unit(role) {
            Unit::Length(scale) | Unit::Angle(scale @ 0.0..) => Ok(*scale),
            Unit::Unnamed | Unit::Suffix(_) => Ok(1.0),
            _ if self.options.coordinates.is_some() => Ok(1.0),
            _ => Err(self.refuse(role).help(
                "convert them; or if they are one of these, say `coordinates: metres` or `coordinates: degrees`",
            )),
        }
    }

    /// How to read the longitude and the latitude, which have these roles.
    pub(super) fn angles(&self, roles: [Role; 2]) -> Result<[Angle; 2], Fault> {
        let is_scaled =
            |role| matches!(self.layout.unit(role), Unit::Angle(scale) if scale.abs() != 1.0);
        if roles.into_iter().any(is_scaled)
            && roles.iter().any(|role| *self.layout.unit(*role) == Unit::Unnamed)
        {
            return Err(Fault::new("only one of the latitude and the longitude has a unit")
                .help("give both theirs"));
        }
        let mut angles = [Angle::LONGITUDE, Angle::LATITUDE];
        for (angle, role) in angles.iter_mut().zip(roles) {
            angle.notation = match self.layout.unit(role) {
                Unit::Angle(scale) => Notation::Scaled(*scale),
                Unit::DegreesMinutes => Notation::DegreesMinutes,
                Unit::Unnamed | Unit::Suffix(_) => self.unnamed_notation()?,
                _ if self.options.coordinates.is_some() => Notation::Scaled(1.0),
                _ => {
                    return Err(self
                        .refuse(role)
                        .help("convert it; or if it is in degrees, say `coordinates: degrees`"));
                }
            };
        }
        Ok(angles)
    }

    fn unnamed_notation(&self) -> Result<Notation, Fault> {
        let Some(latitude) = self.layout.get(Role::Latitude) else {
            return Ok(Notation::Scaled(1.0));
        };
        if self.survey.are_scaled_angles(latitude) {
            return Err(Fault::new("the latitudes are whole numbers of some part of a degree")
                .help(
                    "name that part in the header, as in `lat_e7`, `lat_e6` or `lat_semicircles`",
                ));
        }
        Ok(match self.is_like_nmea(latitude) {
            true => Notation::DegreesMinutes,
            false => Notation::Scaled(1.0),
        })
    }

    /// Whether latitudes have a hemisphere, and four digits before the point.
    fn is_like_nmea(&self, latitude: Field) -> bool {
        let texts = self.survey.texts(latitude).map(|[text, _]| text);
        let mut fixes = texts.filter(|text| text.contains(|c| ('1'..='9').contains(&c))).peekable();
        let is_like = |text: &str| {
            text.bytes().take_while(u8::is_ascii_digit).count() == 4
                && (self.layout.hemispheres[1].is_some() || text.ends_with(['N', 'S']))
        };
        fixes.peek().is_some() && fixes.all(is_like)
    }

    /// The share of the whole that a loss of 1 is, if its column says.
    pub(super) fn loss(&self) -> Result<Option<f64>, Fault> {
        match self.layout.unit(Role::Loss) {
            Unit::Share(share) => Ok(Some(*share)),
            Unit::Unnamed => Ok(None),
            _ => Err(self.refuse(Role::Loss).help(
                "a loss is a share of the frames; to leave the column out, list the others, as in `columns: [a, b, start, end]`",
            )),
        }
    }

    fn refuse(&self, role: Role) -> Fault {
        let name = cite(self.layout.heading(role));
        Fault::new(match self.layout.unit(role) {
            Unit::Other(unit) | Unit::Suffix(unit) => {
                format!("the column {name} is in the unknown unit {}", cite(unit))
            }
            _ => format!("the column {name} has a unit that no {} can have", role.name()),
        })
    }
}
