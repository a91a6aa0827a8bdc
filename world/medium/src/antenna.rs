//! An antenna's gain towards a place.

use std::f64::consts::FRAC_PI_2;

use emud_scenario::{Antenna, Pattern};
use libm::{asin, atan2, cos, hypot, sin, sincos};

use crate::decibels::decibels;

/// A real dipole's null is no deeper than this, in decibels.
const DEEPEST_NULL: f64 = 30.0;

/// Metres east, north and up.
pub(crate) type Vector = [f64; 3];

/// Where an antenna points, in radians: clockwise from north, and up from the horizon.
#[derive(Clone, Copy)]
pub(crate) struct Aim {
    pub(crate) azimuth: f64,
    pub(crate) elevation: f64,
}

impl Aim {
    pub(crate) fn along([east, north, up]: Vector) -> Self {
        Self { azimuth: atan2(east, north), elevation: atan2(up, hypot(east, north)) }
    }
}

/// In dBi, towards what lies at this offset from it.
pub(crate) fn gain(antenna: &Antenna, aim: Aim, [east, north, up]: Vector) -> f64 {
    let length = hypot(hypot(east, north), up);
    if length == 0.0 {
        return antenna.gain;
    }
    let tilt = if matches!(antenna.pattern, Pattern::Sector { .. }) { aim.elevation } else { 0.0 };
    let (sin_azimuth, cos_azimuth) = sincos(aim.azimuth);
    let (sin_tilt, cos_tilt) = sincos(tilt);
    let outward = east * sin_azimuth + north * cos_azimuth;
    let right = east * cos_azimuth - north * sin_azimuth;
    let ahead = outward * cos_tilt + up * sin_tilt;
    let above = up * cos_tilt - outward * sin_tilt;
    let angles = [atan2(right, ahead), asin((above / length).clamp(-1.0, 1.0))];
    gain_off_axis(antenna, angles.map(f64::to_degrees))
}

/// An antenna's gain in dBi, so many degrees clockwise from its direction and so many above that.
pub fn gain_off_axis(antenna: &Antenna, [across, above]: [f64; 2]) -> f64 {
    let loss = match &antenna.pattern {
        Pattern::Isotropic => 0.0,
        Pattern::Dipole => {
            let elevation = above.to_radians();
            let field = cos(FRAC_PI_2 * sin(elevation)) / cos(elevation).max(1e-6);
            (-decibels(field * field)).min(DEEPEST_NULL)
        }
        // The parabola of 3GPP TR 36.814, which is 3 dB down at half the beamwidth.
        Pattern::Sector { beamwidths, front_to_back } => {
            let [across, above] = [across / beamwidths[0], above / beamwidths[1]];
            (12.0 * (across * across + above * above)).min(*front_to_back)
        }
        Pattern::Table(rows) => {
            let angle = across.rem_euclid(360.0);
            let next = rows.partition_point(|[own, _]| *own <= angle);
            let [from, from_loss] = rows[(next + rows.len() - 1) % rows.len()];
            let [to, to_loss] = rows[next % rows.len()];
            let span = if rows.len() > 1 { (to - from).rem_euclid(360.0) } else { 360.0 };
            from_loss + (to_loss - from_loss) * (angle - from).rem_euclid(360.0) / span
        }
    };
    antenna.gain - loss
}
