//! An antenna's pattern and direction. The gains that follow from them are the medium's.

use std::sync::Arc;

use emud_mobility::Position;
use emud_world::{Fault, NodeId};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::directory::Directory;
use crate::resolve::Coordinates;
use crate::{Decibels, Located, Scenario, Setting};

const DIPOLE_GAIN: f64 = 2.15;
const USUAL_BEAMWIDTH: f64 = 65.0;
const USUAL_FRONT_TO_BACK: f64 = 20.0;
/// A beam's gain is about this over the product of its two widths in degrees.
const SQUARE_DEGREES: f64 = 30_000.0;

/// What sends and receives for an interface.
#[derive(Debug, Clone, PartialEq)]
pub struct Antenna {
    /// How its gain falls away from its direction.
    pub pattern: Pattern,
    /// Its greatest gain, in dBi.
    pub gain: f64,
    /// Where it points.
    pub direction: Direction,
    /// How far above the horizon, in degrees, unless it points at something.
    pub tilt: f64,
}

/// Angles are in degrees, and losses in decibels below the greatest gain.
#[derive(Debug, Clone, PartialEq)]
pub enum Pattern {
    /// The same in all directions.
    Isotropic,
    /// An upright half-wave dipole.
    Dipole,
    /// A beam.
    Sector {
        /// Between its half-power directions, across and upwards.
        beamwidths: [f64; 2],
        /// The most that it loses.
        front_to_back: f64,
    },
    /// Angles clockwise from its direction, rising from 0 to under 360, each with its loss.
    Table(Vec<[f64; 2]>),
}

/// Where an antenna points.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Direction {
    /// In degrees clockwise from north.
    Compass(f64),
    /// Where its node is going, or last went.
    Ahead,
    /// At a node, wherever that goes.
    Node(NodeId),
    /// At a place.
    Place(Position),
}

/// An antenna.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Written {
    /// `isotropic`, `dipole`, `sector`, or a list of `[degrees, gain]` clockwise from its direction.
    /// By default `sector` if it has a direction or a beamwidth.
    pattern: Option<Setting>,
    /// Its greatest gain, such as 12dBi. By default what its pattern gives.
    gain: Option<Decibels>,
    /// A sector's width between its half-power directions, in degrees, or `[across, upwards]`. 65 by default.
    beamwidth: Option<Setting>,
    /// How much less a sector's gain is behind it. 20dB by default.
    front_to_back: Option<Decibels>,
    /// Degrees clockwise from north, `ahead`, a node to follow, or a place. North by default.
    #[serde(alias = "azimuth")]
    direction: Option<Setting>,
    /// Degrees above the horizon.
    tilt: Option<Setting>,
}

/// A number of degrees, with or without its unit.
fn degrees(written: &Setting) -> Option<f64> {
    let text = written.text()?.trim();
    let bare = ["°", "deg", "degrees"].iter().find_map(|unit| text.strip_suffix(unit));
    bare.unwrap_or(text).trim().parse().ok().filter(|angle: &f64| angle.is_finite())
}

fn within(written: &Setting, least: f64, most: f64) -> Result<f64, Fault> {
    let angle = degrees(written).filter(|angle| (least..=most).contains(angle));
    angle.ok_or_else(|| written.fault(format!("this is from {least} to {most} degrees")))
}

impl Written {
    pub(crate) fn resolve(written: &Located<Self>, scenario: &Scenario) -> Result<Antenna, Fault> {
        let (pattern, own_gain) = written.pattern()?;
        let is_sector = matches!(pattern, Pattern::Sector { .. });
        let is_aimed = is_sector || matches!(pattern, Pattern::Table(_));
        let unusable = [
            ("beamwidth", written.beamwidth.is_some() && !is_sector),
            ("front_to_back", written.front_to_back.is_some() && !is_sector),
            ("tilt", written.tilt.is_some() && !is_sector),
            ("direction", written.direction.is_some() && !is_aimed),
        ];
        if let Some((key, _)) = unusable.into_iter().find(|(_, is_unusable)| *is_unusable) {
            let fault = written.fault(format!("`{key}` means nothing to this pattern"));
            return Err(fault.help("it is a setting of `pattern: sector`"));
        }
        let gain = written.gain.map_or(own_gain, |gain| gain.0);
        if !(-100.0..=60.0).contains(&gain) {
            return Err(written.fault("a gain lies between -100dBi and 60dBi"));
        } else if written.front_to_back.is_some_and(|ratio| !(0.0..=200.0).contains(&ratio.0)) {
            return Err(written.fault("`front_to_back` lies between 0dB and 200dB"));
        }
        let direction = written.direction.as_ref().map(|it| direction(it, scenario)).transpose()?;
        let direction = direction.unwrap_or(Direction::Compass(0.0));
        if let (Some(tilt), Direction::Node(_) | Direction::Place(_)) = (&written.tilt, direction) {
            return Err(tilt.fault("an antenna that points at something has its `tilt` from that"));
        }
        let tilt = written.tilt.as_ref().map_or(Ok(0.0), |tilt| within(tilt, -90.0, 90.0))?;
        Ok(Antenna { pattern, gain, direction, tilt })
    }

    /// With the gain that it has by itself.
    fn pattern(&self) -> Result<(Pattern, f64), Fault> {
        let Some(pattern) = &self.pattern else {
            let is_aimed = self.direction.is_some() || self.beamwidth.is_some();
            return if is_aimed { self.sector() } else { Ok((Pattern::Isotropic, 0.0)) };
        };
        match pattern.text() {
            None => table(pattern),
            Some("isotropic") => Ok((Pattern::Isotropic, 0.0)),
            Some("dipole") => Ok((Pattern::Dipole, DIPOLE_GAIN)),
            Some("sector") => self.sector(),
            Some(word) => Err(pattern
                .fault("`pattern` is a name, or a list of `[degrees, gain]`")
                .suggest(word, ["isotropic", "dipole", "sector"])),
        }
    }

    fn sector(&self) -> Result<(Pattern, f64), Fault> {
        let beamwidths = match self.beamwidth.as_ref().map(|it| (it, it.items())) {
            None => [USUAL_BEAMWIDTH; 2],
            Some((_, Some([across, up]))) => [within(across, 1.0, 360.0)?, within(up, 1.0, 360.0)?],
            Some((both, _)) => [within(both, 1.0, 360.0)?; 2],
        };
        let front_to_back = self.front_to_back.map_or(USUAL_FRONT_TO_BACK, |ratio| ratio.0);
        let gain = 10.0 * (SQUARE_DEGREES / beamwidths[0] / beamwidths[1]).log10().max(0.0);
        // Rounded, so that it is the same on every platform.
        Ok((Pattern::Sector { beamwidths, front_to_back }, (10.0 * gain).round() / 10.0))
    }
}

fn table(written: &Setting) -> Result<(Pattern, f64), Fault> {
    let mut rows = Vec::new();
    for (angle, Decibels(gain)) in written.decode::<Vec<(Setting, Decibels)>>()? {
        rows.push([within(&angle, -360.0, 360.0)?.rem_euclid(360.0), gain]);
    }
    rows.sort_by(|a, b| a[0].total_cmp(&b[0]));
    rows.dedup();
    if rows.is_empty() || rows.windows(2).any(|pair| pair[0][0] == pair[1][0]) {
        return Err(written.fault("a pattern has at least one angle, and one gain for each"));
    }
    let most = rows.iter().map(|[_, gain]| *gain).fold(f64::MIN, f64::max);
    Ok((Pattern::Table(rows.into_iter().map(|[angle, gain]| [angle, most - gain]).collect()), most))
}

fn direction(written: &Setting, scenario: &Scenario) -> Result<Direction, Fault> {
    match written.text() {
        None => {
            let place = Coordinates::read(written)?.on_plane(scenario.projection());
            place.map(Direction::Place).map_err(|fault| written.place().locate(fault))
        }
        Some("ahead") => Ok(Direction::Ahead),
        Some(_) if degrees(written).is_some() => {
            within(written, -360.0, 360.0).map(Direction::Compass)
        }
        Some(_) => Directory::of(scenario).node(&written.decode()?).map(Direction::Node),
    }
}

impl Scenario {
    /// Gives the interfaces their antennas, which are by group and then by its networks.
    pub(crate) fn read_antennas(
        &mut self,
        written: &[Vec<Option<Located<Written>>>],
    ) -> Result<(), Fault> {
        for (group, antennas) in written.iter().enumerate() {
            for (place, antenna) in antennas.iter().enumerate() {
                let Some(antenna) = antenna else { continue };
                let antenna = Arc::new(Written::resolve(antenna, self)?);
                for node in &self.groups[group].members {
                    let interface = self.nodes[node.index()].interfaces[place];
                    self.interfaces[interface.index()].antenna = Some(antenna.clone());
                }
            }
        }
        Ok(())
    }
}
