//! What a document's coordinates are. Older GeoJSON and MF-JSON may name a system of their own.

use emud_world::{Fault, Point, cite};
use serde_json::Value;

use crate::Degrees;
use crate::trace::axes::Axes;
use crate::trace::{Coordinates, too_far};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reference {
    Degrees,
    Metres,
    /// That of web maps, whose units are metres only at the equator.
    Mercator,
}

impl Reference {
    /// The one that a `crs` member names, unless the user has.
    pub(crate) fn named(crs: Option<&Value>, given: Option<Coordinates>) -> Result<Self, Fault> {
        let properties = crs.and_then(|crs| crs.get("properties"));
        let name = properties.and_then(|it| it.get("name").or(it.get("href")).or(it.get("code")));
        let name = name.or(crs).filter(|name| !name.is_null()).map(Value::to_string);
        let name = name.as_deref().unwrap_or("CRS84").trim_matches('"');
        let code = name.rsplit([':', '/']).next().and_then(|code| code.parse::<u32>().ok());
        Ok(match (given, code) {
            (Some(Coordinates::Metres), _) => Self::Metres,
            (Some(Coordinates::Degrees), _) => Self::Degrees,
            _ if name.contains("CRS84") => Self::Degrees,
            (_, Some(4326 | 4979 | 4258 | 4269 | 4283)) => Self::Degrees,
            (_, Some(3857 | 900_913)) => Self::Mercator,
            // The zones of UTM, on WGS 84, ETRS89 and NAD83.
            (_, Some(32_601..=32_660 | 32_701..=32_760 | 25_828..=25_838 | 26_901..=26_923)) => {
                Self::Metres
            }
            _ => {
                return Err(Fault::new(format!("the coordinates are in the unknown system {}", cite(name))).help(
                    "convert them to WGS 84; or if they are one of these, say `coordinates: metres` or `coordinates: degrees`",
                ));
            }
        })
    }

    pub(super) fn axes(self) -> Axes {
        if self == Self::Metres { Axes::METRES } else { Axes::DEGREES }
    }

    /// A position as metres, or as longitude and latitude that have yet to be checked.
    pub(crate) fn point(self, position: &[f64]) -> Result<Point, Fault> {
        const RADIUS: f64 = 6_378_137.0;
        let [x, y, ..] = *position else {
            return Err(Fault::new("a position has fewer than two numbers"));
        };
        match self {
            Self::Metres if x.abs().max(y.abs()) > Point::LIMIT => {
                Err(too_far(&format!("{x}, {y}")))
            }
            Self::Mercator => {
                Ok(Point::new((x / RADIUS).to_degrees(), (y / RADIUS).sinh().atan().to_degrees()))
            }
            Self::Degrees if x.abs().max(y.abs()) > 1000.0 => {
                Degrees::checked(y, x).map(|_| Point::new(x, y)).map_err(|fault| {
                    fault.help("if the positions are metres, say `coordinates: metres`")
                })
            }
            _ => Ok(Point::new(x, y)),
        }
    }
}
