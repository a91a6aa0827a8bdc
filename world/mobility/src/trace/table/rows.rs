//! Takes a table's rows into the draft, once its layout is known.

use std::time::Duration;

use emud_world::{Fault, NodeId, Numbers, Period, Point, Ratio, Record, Time, cite, is_missing};

use super::Role;
use super::layout::{Layout, is_degrees, metres_in, time_unit};
use super::survey::{Field, Survey, pair};
use crate::trace::axes::stray;
use crate::trace::draft::Draft;
use crate::trace::{Format, stem, too_far};
use crate::{Degrees, LinkEdit, Stay};

/// That of SocioPatterns.
const SLOT: Duration = Duration::from_secs(20);

pub(super) struct Rows<'a, 'b> {
    draft: &'a mut Draft<'b>,
    layout: Layout,
    numbers: Numbers,
    shape: Shape,
    /// The node of a table that has no column for it.
    own_id: String,
    /// A name for the stay, if the whole table is one.
    own_stay: Option<String>,
}

#[derive(Clone, Copy)]
enum Shape {
    /// With the metres in a unit of each, unless they are longitude and latitude for certain.
    Positions([Field; 2], Option<[f64; 2]>),
    Contacts,
    Slots(Duration),
}

impl<'a, 'b> Rows<'a, 'b> {
    pub(super) fn new(
        layout: Layout,
        survey: &Survey<'_>,
        numbers: Numbers,
        is_geolife: bool,
        draft: &'a mut Draft<'b>,
    ) -> Result<Self, Fault> {
        let time = [Role::Start, Role::Time].into_iter().find(|role| layout.has(*role));
        draft.clock.unit = time.and_then(|role| time_unit(layout.unit(role)));
        let shape = match (layout.place(), time.and_then(|role| layout.get(role))) {
            (Some((Role::Longitude | Role::LatLon | Role::LonLat, fields)), _) => {
                draft.set_degrees().map(|()| Shape::Positions(fields, None))?
            }
            (Some((role, fields)), _) => {
                let units = [role, if role == Role::X { Role::Y } else { role }]
                    .map(|role| layout.unit(role));
                let is_strange = |unit: &&&str| {
                    !unit.is_empty() && metres_in(unit).is_none() && !is_degrees(unit)
                };
                if let Some(unit) =
                    units.iter().find(is_strange).filter(|_| draft.options.coordinates.is_none())
                {
                    return Err(Fault::new(format!("the positions are in the unknown unit {}", cite(unit)))
                        .help("convert them; or if they are one of these, say `coordinates: metres` or `coordinates: degrees`"));
                }
                draft.set_axes(layout.axes_of(role))?;
                Shape::Positions(fields, Some(units.map(|unit| metres_in(unit).unwrap_or(1.0))))
            }
            (None, Some(time)) if layout.format()? == Format::Slots => {
                let seconds = |value: f64| {
                    if time.is_number() { value * draft.clock.scale() / 1e9 } else { value }
                };
                let times = survey.seconds(time).into_iter().map(seconds).collect();
                Shape::Slots(
                    draft.options.slot.map_or_else(|| usual_slot(times), |slot| Ok(slot.0))?,
                )
            }
            (None, _) => Shape::Contacts,
        };
        let own_id = namesake(survey.file, is_geolife, draft);
        Ok(Self {
            draft,
            layout,
            numbers,
            shape,
            own_id,
            own_stay: is_geolife.then(|| survey.file.into()),
        })
    }

    #[inline]
    pub(super) fn take(&mut self, row: &Record<'_>) -> Result<(), Fault> {
        if !self.layout.width.contains(&row.span()) && !self.layout.width.contains(&row.width()) {
            return Err(Fault::new(format!(
                "this row has {} values, unlike the others",
                row.width()
            ))
            .help("put a value that contains the separator in double quotes"));
        }
        match self.shape {
            Shape::Positions(fields, scales) => self.position(row, fields, scales),
            Shape::Contacts => self.contact(row),
            Shape::Slots(slot) => {
                let until = self.start(row)?.unwrap_or_default();
                self.draft.clock.earliest = self.draft.clock.earliest.min(until - slot);
                self.link(row, Stay { from: until - slot, until })
            }
        }
    }

    #[inline]
    fn position(
        &mut self,
        row: &Record<'_>,
        [first, second]: [Field; 2],
        scales: Option<[f64; 2]>,
    ) -> Result<(), Fault> {
        let time = self.time(row, Role::Time)?.unwrap_or_default();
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
            self.draft.omit("left out rows without a position");
            return Ok(());
        }
        let point = match scales {
            Some(scales) => {
                let point = Point::new(
                    self.numbers.read("x", x)? * scales[0],
                    self.numbers.read("y", y)? * scales[1],
                );
                if point.x.abs().max(point.y.abs()) > Point::LIMIT {
                    return Err(too_far(if point.x.abs() > Point::LIMIT { x } else { y }));
                }
                point
            }
            None => match self
                .on_earth(row, if self.layout.has(Role::LatLon) { [y, x] } else { [x, y] })?
            {
                Some(point) => point,
                None => return Ok(()),
            },
        };
        let node = self.node(row, Role::Node)?;
        if let Some(stay) = self
            .layout
            .get(Role::Stay)
            .map(|field| row.text(field.cell))
            .or(self.own_stay.as_deref())
        {
            self.draft.attend(node, stay, time);
        }
        self.draft.place(node, time, point)
    }

    /// The longitude and latitude, unless the row is to be left out.
    fn on_earth(
        &mut self,
        row: &Record<'_>,
        [east, north]: [&str; 2],
    ) -> Result<Option<Point>, Fault> {
        /// What a ship's transponder sends when it has no fix.
        const UNAVAILABLE: [f64; 2] = [181.0, 91.0];
        let mut angles =
            [self.numbers.read("longitude", east)?, self.numbers.read("latitude", north)?];
        for (angle, cell) in angles.iter_mut().zip(self.layout.hemispheres) {
            if cell.is_some_and(|cell| row.text(cell).starts_with(['W', 'w', 'S', 's'])) {
                *angle = -angle.abs();
            }
        }
        let omission = match Degrees::checked(angles[1], angles[0]) {
            Ok(_) => return Ok(Some(Point::new(angles[0], angles[1]))),
            Err(_) if angles == UNAVAILABLE => "left out rows without a position",
            Err(fault) => stray(fault, self.draft.options)?,
        };
        self.draft.omit(omission);
        Ok(None)
    }

    fn contact(&mut self, row: &Record<'_>) -> Result<(), Fault> {
        let from = self.start(row)?.unwrap_or_default();
        if let Some(state) = self.text(row, Role::State) {
            let ends = self.ends(row)?;
            return self.draft.switch(ends, from, state);
        }
        let until = match self.text(row, Role::End) {
            Some("") if self.layout.get(Role::End).is_some_and(|field| field.cell < row.span()) => {
                self.draft.omit("took contacts without an end to go on");
                None
            }
            Some(_) => self.time(row, Role::End)?,
            None => self
                .period(row, Role::Duration, Some(self.draft.clock.scale()))?
                .map(|period| from + period.0),
        };
        self.link(row, Stay { from, until: until.unwrap_or(Time::NEVER) })
    }

    fn link(&mut self, row: &Record<'_>, stay: Stay) -> Result<(), Fault> {
        let delay = self.period(row, Role::Delay, None)?;
        let jitter = self.period(row, Role::Jitter, None)?;
        let percent =
            if matches!(self.layout.unit(Role::Loss), "%" | "percent") { "%" } else { "" };
        let loss = self.text(row, Role::Loss).filter(|text| !text.is_empty());
        let loss = loss
            .map(|text| format!("{}{percent}", text.trim_end_matches(percent)).parse::<Ratio>());
        let quality = LinkEdit { delay, jitter, loss: loss.transpose().map_err(Fault::new)? };
        // Scanners' logs have these for an empty scan and for a stranger.
        let is_marker = |role| {
            self.text(row, role).is_some_and(|id| id.parse().is_ok_and(|number: i8| number < 0))
        };
        if is_marker(Role::A) || is_marker(Role::B) {
            self.draft.omit("left out contacts with a negative id");
            return Ok(());
        }
        let ends = self.ends(row)?;
        self.draft.link(ends, true, stay, quality)
    }

    fn ends(&mut self, row: &Record<'_>) -> Result<[NodeId; 2], Fault> {
        Ok([self.node(row, Role::A)?, self.node(row, Role::B)?])
    }

    #[inline]
    fn node(&mut self, row: &Record<'_>, role: Role) -> Result<NodeId, Fault> {
        let Some(field) = self.layout.get(role) else { return self.draft.node(&self.own_id) };
        let id = field.id(row);
        let is_stand_in =
            || is_missing(&id) || id.starts_with('#') || id.parse().is_ok_and(f64::is_infinite);
        if field.is_whole() && !id.ends_with(|c: char| c.is_ascii_digit()) && is_stand_in() {
            return Err(Fault::new(format!("{} stands where a node's number should", cite(&id))));
        }
        self.draft.node(&id)
    }

    fn text<'r>(&self, row: &'r Record<'_>, role: Role) -> Option<&'r str> {
        self.layout.get(role).map(|field| row.text(field.cell))
    }

    fn start(&mut self, row: &Record<'_>) -> Result<Option<Time>, Fault> {
        self.time(row, if self.layout.has(Role::Start) { Role::Start } else { Role::Time })
    }

    #[inline]
    fn time(&mut self, row: &Record<'_>, role: Role) -> Result<Option<Time>, Fault> {
        let read = |Field { cell, clock, .. }| match clock {
            Some(clock) => self.draft.clock.read_apart(row.text(cell), row.text(clock)),
            None => self.draft.clock.read(&mut self.numbers, row.text(cell)),
        };
        self.layout.get(role).map(read).transpose()
    }

    /// A length of time, in the unit of its cell or of its column, or else in so many `nanos`.
    fn period(
        &mut self,
        row: &Record<'_>,
        role: Role,
        nanos: Option<f64>,
    ) -> Result<Option<Period>, Fault> {
        let Some(text) = self.text(row, role).filter(|text| !text.is_empty() || nanos.is_some())
        else {
            return Ok(None);
        };
        match time_unit(self.layout.unit(role)).map(|unit| unit.nanos()).or(nanos) {
            Some(nanos) if !text.ends_with(char::is_alphabetic) => {
                match self.numbers.read(role.name(), text)? * nanos {
                    nanos @ 0.0..1e18 => {
                        Ok(Some(Period(Duration::from_nanos(nanos.round() as u64))))
                    }
                    _ => Err(Fault::new(format!(
                        "the {} {} is negative or too long",
                        role.name(),
                        cite(text)
                    ))),
                }
            }
            _ => text.parse().map(Some).map_err(|why| {
                Fault::new(format!("the {} {why}", role.name()))
                    .help(format!("or name the column `{}_ms`", role.name()))
            }),
        }
    }
}

/// The id of a node that a whole file is about.
fn namesake(file: &str, is_geolife: bool, draft: &mut Draft<'_>) -> String {
    let path = std::path::absolute(file).unwrap_or_default();
    let mut folders = path.iter().rev().skip(1).map(|name| name.to_string_lossy());
    let folder = folders.find(|name| !name.eq_ignore_ascii_case("trajectory")).unwrap_or_default();
    let name = stem(file).strip_prefix("new_").unwrap_or(stem(file));
    let place = path.with_file_name("");
    match *draft.namesakes.entry(name.into()).or_insert_with(|| place.clone()) == place {
        _ if is_geolife && !folder.is_empty() => folder.into(),
        true => name.into(),
        false => format!("{folder}-{name}"),
    }
}

/// SocioPatterns' slot, if sightings at these times follow its beat.
fn usual_slot(mut times: Vec<f64>) -> Result<Duration, Fault> {
    /// Among so many different times, some would be in neighbouring slots.
    const MANY: usize = 10;
    times.retain(|time| time.is_finite());
    times.sort_by(f64::total_cmp);
    times.dedup();
    let steps: Vec<f64> =
        times.windows(2).map(|two| (two[1] - two[0]) / SLOT.as_secs_f64()).collect();
    if steps.iter().all(|step| step.fract() == 0.0) && (steps.len() < MANY || steps.contains(&1.0))
    {
        return Ok(SLOT);
    }
    Err(Fault::new("the sightings have no end, and do not come every 20 s")
        .help("say how long each lasts, as in `slot: 5min`"))
}
