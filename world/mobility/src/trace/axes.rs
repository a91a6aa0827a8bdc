//! Whether a trace's pairs of numbers are metres or degrees, and which is which.

use emud_world::{Fault, Point};

use super::draft::Draft;
use super::pace::Pace;
use super::{Coordinates, Options, Strays};
use crate::{Degrees, Projection, Waypoint};

/// So many places settle the centre of a projection.
const SAMPLE: usize = 10_000;
/// Further from that centre than this, in metres, a flat map is wrong by more than 0.1%.
const FAR: f64 = 500_000.0;

/// Which of two angles comes first, unless one is too large for a latitude.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    LongitudeFirst,
    LatitudeFirst,
    Unknown,
}

/// What a reader knows of its pairs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Axes {
    pub(super) unit: Option<Coordinates>,
    pub(super) order: Order,
}

impl Axes {
    pub(super) const METRES: Self =
        Self { unit: Some(Coordinates::Metres), order: Order::LongitudeFirst };
    /// With the longitude as x.
    pub(super) const DEGREES: Self = Self { unit: Some(Coordinates::Degrees), ..Self::METRES };

    /// Turns every node's waypoints into metres. Returns the projection, if they needed one.
    pub(super) fn settle(
        self,
        courses: &mut [&mut Vec<Waypoint>],
        is_dated: bool,
        options: &Options,
        given: Option<&Projection>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Projection>, Fault> {
        if self.unit == Some(Coordinates::Metres) {
            return Ok(None);
        }
        // A receiver without a fix writes zeros.
        let is_zero = |point: &Point| *point == Point::default();
        let all = || courses.iter().flat_map(|course| course.iter().map(|waypoint| waypoint.point));
        let zeros = all().filter(is_zero).count();
        let are_zeros_stray = zeros * 4 < all().count() || self.unit.is_some();
        let fixes = || all().filter(|point| !(are_zeros_stray && is_zero(point)));
        let Some(bounds) = Bounds::around(fixes()).or_else(|| Bounds::around(all())) else {
            return Ok(None);
        };
        let sample: Vec<Point> = all().step_by(all().count() / SAMPLE + 1).collect();
        if self.unit.is_none() {
            let pace = || Pace::of(courses.iter().map(|course| &course[..]));
            if !bounds.are_degrees(is_dated, &sample, pace)? {
                return if town(&sample).is_some() { Err(doubt()) } else { Ok(None) };
            }
        }
        let bulk = town(&sample).and_then(|middle| Bounds::around([middle].into_iter()));
        let is_swapped = bulk
            .filter(|_| !bounds.fits_the_earth())
            .unwrap_or(bounds)
            .is_latitude_first(self.order)?;
        let degrees = |Point { x, y }| match is_swapped {
            true => Degrees { latitude: x, longitude: y },
            false => Degrees { latitude: y, longitude: x },
        };
        let check = |waypoint: &Waypoint| {
            let Degrees { latitude, longitude } = degrees(waypoint.point);
            Degrees::checked(latitude, longitude).err()
        };
        if let Some(fault) = courses.iter().flat_map(|course| course.iter()).find_map(check) {
            warnings.push(stray(fault, options)?.into());
            courses
                .iter_mut()
                .for_each(|course| course.retain(|waypoint| check(waypoint).is_none()));
        }
        if zeros > 0 && bounds.distance_from_origin() > 1.0 {
            courses
                .iter_mut()
                .for_each(|course| course.retain(|waypoint| !is_zero(&waypoint.point)));
            warnings.push(format!("left out positions at 0° north and 0° east: {zeros}"));
        }
        project(courses, degrees, given, warnings).map(Some)
    }
}

/// Whether a reader would doubt that these waypoints are metres, or take them for degrees.
pub(super) fn may_be_degrees(courses: &[&[Waypoint]]) -> bool {
    let all = || courses.iter().flat_map(|course| course.iter().map(|waypoint| waypoint.point));
    let sample: Vec<Point> = all().step_by(all().count() / SAMPLE + 1).collect();
    let pace = || Pace::of(courses.iter().copied());
    let bounds = Bounds::around(all().filter(|point| *point != Point::default()));
    town(&sample).is_some()
        || bounds.is_some_and(|it| it.are_degrees(false, &sample, pace) != Ok(false))
}

fn doubt() -> Fault {
    Fault::new("the positions could be metres or degrees")
        .help("say which: `coordinates: metres` or `coordinates: degrees`")
}

/// The warning for a position with this fault, if the user wants such positions left out.
fn stray(fault: Fault, options: &Options) -> Result<&'static str, Fault> {
    match options.strays {
        Some(Strays::Skip) => Ok("left out positions that are nowhere on the Earth"),
        _ => Err(fault.help("correct it, or leave such positions out with `strays: skip`")),
    }
}

/// The place with these degrees, unless it is nowhere on the Earth and the user wants it left out.
pub(super) fn on_earth(
    longitude: f64,
    latitude: f64,
    draft: &mut Draft<'_>,
) -> Result<Option<Point>, Fault> {
    let Err(fault) = Degrees::checked(latitude, longitude) else {
        return Ok(Some(Point::new(longitude, latitude)));
    };
    draft.remarks.omit(stray(fault, draft.options)?);
    Ok(None)
}

/// Whether it is given to less than a thousandth, as degrees have to be.
fn is_fine(point: Point) -> bool {
    [point.x, point.y].iter().any(|value| (value * 1e3 - (value * 1e3).round()).abs() > 1e-6)
}

/// The middle of some points, if as degrees most would move about one town. Receivers stray.
pub(super) fn town(points: &[Point]) -> Option<Point> {
    let median = |of: fn(&Point) -> f64| {
        let mut values: Vec<f64> = points.iter().map(of).collect();
        values.sort_by(f64::total_cmp);
        values.get(values.len() / 2).copied()
    };
    let middle = Point::new(median(|point| point.x)?, median(|point| point.y)?);
    let near: Vec<Point> =
        points.iter().copied().filter(|point| point.distance(middle) < 0.5).collect();
    let is_on_earth = Bounds::around([middle].into_iter())?.fits_the_earth()
        && middle.distance(Point::default()) > 10.0;
    let moves = near.iter().any(|point| *point != near[0]) && near.iter().copied().any(is_fine);
    (is_on_earth && moves && near.len() * 3 >= points.len() * 2).then_some(middle)
}

fn project(
    courses: &mut [&mut Vec<Waypoint>],
    degrees: impl Fn(Point) -> Degrees,
    given: Option<&Projection>,
    warnings: &mut Vec<String>,
) -> Result<Projection, Fault> {
    let stride = courses.iter().map(|course| course.len()).sum::<usize>() / SAMPLE + 1;
    let sample = courses.iter().flat_map(|course| course.iter()).step_by(stride);
    let own = || Projection::amid(sample.map(|waypoint| degrees(waypoint.point)));
    let projection = given.cloned().unwrap_or_else(own);
    let mut corner = Point::new(f64::MAX, f64::MAX);
    let mut furthest = 0_f64;
    for Waypoint { point, .. } in courses.iter_mut().flat_map(|course| course.iter_mut()) {
        let place @ Degrees { latitude, longitude } = degrees(*point);
        let beyond =
            || Fault::new(format!("the map's projection does not reach {latitude}, {longitude}"));
        *point = projection.project(place).ok_or_else(beyond)?;
        corner = Point::new(corner.x.min(point.x), corner.y.min(point.y));
        furthest = furthest.max(projection.reach(*point).unwrap_or(0.0));
    }
    if furthest > FAR {
        let middle = if given.is_some() { "the map or the first trace" } else { "the others" };
        warnings.push(format!(
            "a position is {:.0} km from the middle of {middle}, and so far out distances are stretched",
            furthest / 1e3
        ));
    }
    if given.is_some() {
        return Ok(projection);
    }
    for Waypoint { point, .. } in courses.iter_mut().flat_map(|course| course.iter_mut()) {
        *point = Point::new(point.x - corner.x, point.y - corner.y);
    }
    Ok(projection.starting_at(corner))
}

/// The least and the greatest of the first numbers, and of the second.
#[derive(Clone, Copy)]
struct Bounds([[f64; 2]; 2]);

impl Bounds {
    fn around(points: impl Iterator<Item = Point>) -> Option<Self> {
        let widen = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let each = points.map(|Point { x, y }| [[x; 2], [y; 2]]);
        each.reduce(|a, b| [widen(a[0], b[0]), widen(a[1], b[1])]).map(Self)
    }

    fn largest(self) -> [f64; 2] {
        self.0.map(|[least, most]| least.abs().max(most.abs()))
    }

    fn fits_the_earth(self) -> bool {
        let [first, second] = self.largest();
        first.max(second) <= 180.0 && first.min(second) <= 90.0
    }

    fn distance_from_origin(self) -> f64 {
        let [x, y] = self.0.map(|[least, most]| 0_f64.clamp(least, most));
        x.hypot(y)
    }

    /// Nobody emulates a network that fits on a desk, and far from its own origin at that.
    fn are_degrees(
        self,
        is_dated: bool,
        sample: &[Point],
        pace: impl Fn() -> Option<Pace>,
    ) -> Result<bool, Fault> {
        /// In degrees a second, which is about three times the speed of sound.
        const FASTEST: f64 = 0.01;
        if !self.fits_the_earth() {
            return Ok(false);
        }
        let [width, height] = self.0.map(|[least, most]| most - least);
        let spread = width.max(height);
        let away = self.distance_from_origin();
        let is_fine = sample.iter().copied().any(is_fine);
        let has_fractions =
            sample.iter().any(|point| point.x.fract() != 0.0 || point.y.fract() != 0.0);
        let speed = pace().map(|pace| pace.usual);
        let is_on_desk = spread > 0.0 && spread < 0.5;
        let is_robot = away < 20.0 && speed.is_some_and(|speed| speed > FASTEST / 10.0);
        if is_on_desk && away > 2.0 && !is_robot {
            return Ok(true);
        }
        let is_like_fixes = is_fine && (is_on_desk || (away > 10.0 && (spread < 10.0 || is_dated)));
        let is_possible = match speed {
            Some(speed) => speed <= FASTEST && has_fractions && away > 1.0,
            None if spread == 0.0 => false,
            None if has_fractions => (spread < 10.0 && away > 2.0) || (is_fine && away > 10.0),
            None => spread < 3.0 && away > 30.0 && height > 0.0,
        };
        if is_like_fixes || is_possible || (is_on_desk && away > 2.0) {
            Err(doubt())
        } else {
            Ok(false)
        }
    }

    fn is_latitude_first(self, order: Order) -> Result<bool, Fault> {
        match (self.largest().map(|angle| angle > 90.0), order) {
            _ if !self.fits_the_earth() => {
                Err(Fault::new("the positions are too large for degrees")
                    .help("if they are metres, say `coordinates: metres`"))
            }
            ([true, _], _) | ([false, false], Order::LongitudeFirst) => Ok(false),
            ([_, true], _) | (_, Order::LatitudeFirst) => Ok(true),
            (_, Order::Unknown) => Err(Fault::new("the latitude could come first or second").help(
                "name the columns in order, as in `columns: [node, time, latitude, longitude]`; \
                 one that holds both is `lat_lon` or `lon_lat`, as in `columns: {lat_lon: NAME}`",
            )),
        }
    }
}
