//! From latitude and longitude to metres.

use std::fmt;
use std::sync::Arc;

use emud_world::{Fault, Point, cite};
use proj4rs::Proj;

/// The semi-major axis of WGS 84, in metres.
const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const MEAN_RADIUS: f64 = 6_371_009.0;
/// The square of the first eccentricity of WGS 84.
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_14e-3;

/// A place on the Earth, in WGS 84.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Degrees {
    /// North of the equator, from -90 to 90.
    pub latitude: f64,
    /// East of Greenwich, from -180 to 180.
    pub longitude: f64,
}

/// How degrees become metres, with x to the east and y to the north.
#[derive(Clone)]
pub struct Projection {
    kind: Kind,
    /// What is added last.
    offset: Point,
}

#[derive(Clone)]
enum Kind {
    Local(Tangent),
    /// From degrees, and to the plane.
    Named(Arc<[Proj; 2]>),
}

/// An azimuthal equidistant projection: distances from its centre are true.
///
/// Within 50 km of there, all distances are true to one part in 30,000.
#[derive(Clone, Copy)]
struct Tangent {
    centre: [f64; 3],
    /// The sine and cosine of the centre's latitude, and of its longitude.
    angles: [(f64, f64); 2],
}

impl Projection {
    /// The projection that is truest in the midst of `places`, and puts the south-west corner of
    /// the box around them at the origin. There is none for no places.
    pub fn around(places: &[Degrees]) -> Option<Self> {
        let centred = Self::amid(places.iter().copied());
        let corner = (places.iter().filter_map(|place| centred.project(*place)))
            .reduce(|a, b| Point::new(a.x.min(b.x), a.y.min(b.y)))?;
        Some(centred.starting_at(corner))
    }

    /// The same with the midst of `places` at the origin.
    pub(crate) fn amid(places: impl Iterator<Item = Degrees>) -> Self {
        // A mean of vectors, unlike one of longitudes, holds across the 180th meridian.
        let sum = places
            .map(Degrees::in_space)
            .fold([0.0; 3], |sum, next| [sum[0] + next[0], sum[1] + next[1], sum[2] + next[2]]);
        let centre = Degrees::beneath(sum);
        let angles = [centre.latitude, centre.longitude].map(|angle| angle.to_radians().sin_cos());
        let kind = Kind::Local(Tangent { centre: centre.in_space(), angles });
        Self { kind, offset: Point::default() }
    }

    /// Moves the origin to what is now `corner`.
    pub(crate) fn starting_at(self, corner: Point) -> Self {
        Self { offset: Point::new(self.offset.x - corner.x, self.offset.y - corner.y), ..self }
    }

    /// One in PROJ's notation, such as `+proj=utm +zone=18`, followed by an `offset`.
    pub(crate) fn named(definition: &str, offset: Point) -> Result<Self, Fault> {
        let read = |text| {
            Proj::from_proj_string(text).map_err(|error| {
                Fault::new(format!("the projection {} cannot be used: {error}", cite(text)))
            })
        };
        let both = [read("+proj=longlat +ellps=WGS84 +datum=WGS84")?, read(definition)?];
        Ok(Self { kind: Kind::Named(Arc::new(both)), offset })
    }

    /// Where `place` lies on the plane. A named projection does not cover the whole Earth.
    pub fn project(&self, place: Degrees) -> Option<Point> {
        let (x, y) = match &self.kind {
            Kind::Local(tangent) => tangent.project(place),
            Kind::Named(both) => {
                let east = place.longitude.to_radians();
                let north = place.latitude.to_radians();
                proj4rs::adaptors::transform_xy(&both[0], &both[1], east, north).ok()?
            }
        };
        let point = Point::new(x + self.offset.x, y + self.offset.y);
        (point.x.abs() <= Point::LIMIT && point.y.abs() <= Point::LIMIT).then_some(point)
    }

    /// The place that [`Self::project`] puts at `point`, if there is one.
    pub fn unproject(&self, point: Point) -> Option<Degrees> {
        let x = point.x - self.offset.x;
        let y = point.y - self.offset.y;
        let place = match &self.kind {
            Kind::Local(tangent) => tangent.unproject(x, y)?,
            Kind::Named(both) => {
                let (east, north) =
                    proj4rs::adaptors::transform_xy(&both[1], &both[0], x, y).ok()?;
                Degrees { latitude: north.to_degrees(), longitude: east.to_degrees() }
            }
        };
        Degrees::checked(place.latitude, place.longitude).ok()
    }

    /// How far `point` is from where the projection is truest, in metres, if that is known.
    pub(crate) fn reach(&self, point: Point) -> Option<f64> {
        matches!(self.kind, Kind::Local(_)).then(|| point.distance(self.offset))
    }
}

impl fmt::Debug for Projection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Projection").field("offset", &self.offset).finish_non_exhaustive()
    }
}

impl Tangent {
    fn project(&self, place: Degrees) -> (f64, f64) {
        let from = self.centre;
        let to = place.in_space();
        let [x, y, z] = [to[0] - from[0], to[1] - from[1], to[2] - from[2]];
        let [(sin_latitude, cos_latitude), (sin_longitude, cos_longitude)] = self.angles;
        let outward = x * cos_longitude + y * sin_longitude;
        let east = y * cos_longitude - x * sin_longitude;
        let north = z * cos_latitude - outward * sin_latitude;
        let up = z * sin_latitude + outward * cos_latitude;
        // Without this, the far side of the Earth would fold back over the near one.
        let aside = (east * east + north * north).sqrt();
        let arc = MEAN_RADIUS * aside.atan2(MEAN_RADIUS + up);
        if aside > 0.0 { (east * arc / aside, north * arc / aside) } else { (arc, 0.0) }
    }

    /// [`Self::project`] keeps a place's direction as seen from one mean radius below the centre,
    /// so the place is where a ray from there leaves the ellipsoid.
    fn unproject(&self, x: f64, y: f64) -> Option<Degrees> {
        let arc = x.hypot(y);
        if arc > MEAN_RADIUS * std::f64::consts::PI {
            return None;
        }
        let [(sin_latitude, cos_latitude), (sin_longitude, cos_longitude)] = self.angles;
        let in_space = |east: f64, north: f64, up: f64| {
            let outward = up * cos_latitude - north * sin_latitude;
            [
                outward * cos_longitude - east * sin_longitude,
                outward * sin_longitude + east * cos_longitude,
                up * sin_latitude + north * cos_latitude,
            ]
        };
        let (aside, up) = (arc / MEAN_RADIUS).sin_cos();
        let scale = if arc > 0.0 { aside / arc } else { 0.0 };
        let ray = in_space(x * scale, y * scale, up);
        let below = in_space(0.0, 0.0, -MEAN_RADIUS);
        let start: [f64; 3] = std::array::from_fn(|axis| self.centre[axis] + below[axis]);
        // By this product, the ellipsoid is a sphere.
        let dot = |a: [f64; 3], b: [f64; 3]| {
            a[0] * b[0] + a[1] * b[1] + a[2] * b[2] / (1.0 - ECCENTRICITY_SQUARED)
        };
        let half = dot(start, ray) / dot(ray, ray);
        let rest = (dot(start, start) - EQUATORIAL_RADIUS.powi(2)) / dot(ray, ray);
        let length = (half * half - rest).sqrt() - half;
        Some(Degrees::beneath(std::array::from_fn(|axis| start[axis] + length * ray[axis])))
    }
}

impl Degrees {
    /// The place, if there is one with these figures.
    pub fn checked(latitude: f64, longitude: f64) -> Result<Self, Fault> {
        for (name, angle, most) in [("latitude", latitude, 90.0), ("longitude", longitude, 180.0)] {
            if !(-most..=most).contains(&angle) {
                let cause = format!("the {name} `{angle}` is not between -{most} and {most}");
                return Err(Fault::new(cause));
            }
        }
        Ok(Self { latitude, longitude })
    }

    /// The place that lies in this direction from the centre of the Earth.
    fn beneath([x, y, z]: [f64; 3]) -> Self {
        Self {
            latitude: z.atan2(x.hypot(y) * (1.0 - ECCENTRICITY_SQUARED)).to_degrees(),
            longitude: y.atan2(x).to_degrees(),
        }
    }

    /// Metres from the centre of the Earth, along its three axes.
    fn in_space(self) -> [f64; 3] {
        let (sin_latitude, cos_latitude) = self.latitude.to_radians().sin_cos();
        let (sin_longitude, cos_longitude) = self.longitude.to_radians().sin_cos();
        let radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin_latitude.powi(2)).sqrt();
        [
            radius * cos_latitude * cos_longitude,
            radius * cos_latitude * sin_longitude,
            radius * (1.0 - ECCENTRICITY_SQUARED) * sin_latitude,
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_plane(places: &[(f64, f64)]) -> Vec<Point> {
        let places: Vec<_> =
            places.iter().map(|&(latitude, longitude)| Degrees { latitude, longitude }).collect();
        let projection = Projection::around(&places).unwrap();
        places.iter().map(|place| projection.project(*place).unwrap()).collect()
    }

    #[test]
    fn a_hundredth_of_a_degree_has_its_tabulated_length() {
        // At 45° a degree of latitude is 111,132 m and one of longitude 78,847 m.
        let points = on_plane(&[(45.0, 7.0), (45.01, 7.0), (45.0, 7.01)]);
        assert!(points[0].distance(Point::default()) < 0.1);
        assert!(points[1].distance(Point::new(0.0, 1111.32)) < 0.2);
        assert!(points[2].distance(Point::new(788.47, 0.0)) < 0.2);
    }

    #[test]
    fn unprojecting_gives_back_the_place() {
        let place = |latitude, longitude| Degrees { latitude, longitude };
        let near = [place(47.37, 8.54), place(47.3701, 8.54), place(46.0, 10.5)];
        let far = [place(-33.9, 151.2), place(89.0, -179.9)];
        let local = Projection::around(&near).unwrap();
        let utm = Projection::named("+proj=utm +zone=32 +ellps=WGS84", Point::new(-4e5, -5e6));
        let cases = [(&local, &near[..]), (&local, &far[..]), (&utm.unwrap(), &near[..])];
        for (projection, places) in cases {
            for place in places {
                let back = projection.unproject(projection.project(*place).unwrap()).unwrap();
                assert!((back.latitude - place.latitude).abs() < 1e-8, "{back:?}");
                assert!((back.longitude - place.longitude).abs() < 1e-8, "{back:?}");
            }
        }
        assert_eq!(local.unproject(Point::new(3e7, 0.0)), None);
    }

    #[test]
    fn the_far_side_of_the_earth_stays_far() {
        let centre = Degrees { latitude: 0.0, longitude: 0.0 };
        let far = Degrees { longitude: 170.0, ..centre };
        let point = Projection::amid([centre].into_iter()).project(far).unwrap();
        assert!((point.x / (170.0 * 111_319.0) - 1.0).abs() < 0.01, "{point:?}");
    }

    #[test]
    fn neighbours_across_the_180th_meridian_stay_neighbours() {
        let points = on_plane(&[(0.0, 179.995), (0.0, -179.995)]);
        assert!((points[1].x - points[0].x - 1113.19).abs() < 0.1);
    }
}
