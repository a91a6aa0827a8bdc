//! A fix as sentences of NMEA 0183.

use super::fix::{Fix, SATELLITES, SIGNAL};

const METRES_PER_SECOND_IN_A_KNOT: f64 = 1852.0 / 3600.0;
/// A minute of arc is given to five places, which is 2 cm.
const PARTS_OF_A_MINUTE: u64 = 100_000;
const SATELLITES_PER_SENTENCE: usize = 4;

pub(super) fn sentences(fix: &Fix) -> String {
    let time = fix.time.strftime("%H%M%S%.3f");
    let date = fix.time.strftime("%d%m%y");
    let Some(place) = fix.place else { return sentence(&format!("RMC,{time},V,,,,,,,{date},,,N")) };
    let latitude = angle(place.latitude, 2, ['N', 'S']);
    let longitude = angle(place.longitude, 3, ['E', 'W']);
    let knots = fix.speed / METRES_PER_SECOND_IN_A_KNOT;
    let Fix { height, course, .. } = fix;
    let count = SATELLITES.len();
    // GSA has room for twelve.
    let used = (0..12).map(|slot| SATELLITES.get(slot).map(|[number, ..]| format!("{number:02}")));
    let used = Vec::from_iter(used.map(Option::unwrap_or_default)).join(",");
    let mut bodies = vec![
        format!("GGA,{time},{latitude},{longitude},1,{count:02},1.0,{height:.2},M,0.0,M,,"),
        format!("RMC,{time},A,{latitude},{longitude},{knots:.3},{course:.2},{date},,,A"),
        format!("GSA,A,3,{used},1.4,1.0,1.0"),
    ];
    let parts = count.div_ceil(SATELLITES_PER_SENTENCE);
    for (part, satellites) in (1..).zip(SATELLITES.chunks(SATELLITES_PER_SENTENCE)) {
        let views = satellites.iter().map(|[number, elevation, azimuth]| {
            format!(",{number:02},{elevation:02},{azimuth:03},{SIGNAL}")
        });
        bodies.push(format!("GSV,{parts},{part},{count:02}{}", String::from_iter(views)));
    }
    bodies.iter().map(|body| sentence(body)).collect()
}

fn sentence(body: &str) -> String {
    let checksum = "GP".bytes().chain(body.bytes()).fold(0, |sum, byte| sum ^ byte);
    format!("$GP{body}*{checksum:02X}\r\n")
}

/// It is rounded before it is split, or there could be 60 minutes.
fn angle(degrees: f64, digits: usize, [positive, negative]: [char; 2]) -> String {
    let parts = (degrees.abs() * 60.0 * PARTS_OF_A_MINUTE as f64).round() as u64;
    let minutes = parts / PARTS_OF_A_MINUTE;
    let side = if degrees < 0.0 { negative } else { positive };
    format!("{:0digits$}{:02}.{:05},{side}", minutes / 60, minutes % 60, parts % PARTS_OF_A_MINUTE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_and_checksums_are_written_as_receivers_write_them() {
        assert_eq!(angle(-8.5, 3, ['E', 'W']), "00830.00000,W");
        assert_eq!(angle(47.999_999_999, 2, ['N', 'S']), "4800.00000,N");
        let body = "GGA,123519,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,";
        assert_eq!(sentence(body), format!("$GP{body}*47\r\n"));
    }
}
