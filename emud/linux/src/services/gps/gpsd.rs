//! The server's side of gpsd's protocol, as `gpsd_json(5)` has it. No I/O.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::fix::{Fix, SATELLITES, SIGNAL};
use super::nmea;

const DEVICE: &str = "/dev/gps0";
/// The protocol allows 80 characters, and gpsd's own clients send more.
const MAX_REQUEST: usize = 1024;

/// What one client has asked for.
pub(super) struct Dialogue {
    interval: Duration,
    /// The start of a request whose end has yet to come.
    received: Vec<u8>,
    is_enabled: bool,
    wants_json: bool,
    wants_nmea: bool,
    /// The device speaks NMEA, so its raw data are those sentences.
    raw: u64,
}

fn line(object: Value) -> String {
    format!("{object}\r\n")
}

fn error(message: &str) -> String {
    line(json!({"class": "ERROR", "message": message}))
}

fn time(fix: &Fix) -> String {
    fix.time.strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string()
}

/// Clients' parsers have little room for a number's digits.
fn rounded(number: f64, places: i32) -> f64 {
    (number * 10f64.powi(places)).round() / 10f64.powi(places)
}

fn tpv(fix: &Fix) -> Value {
    let Some(place) = fix.place else {
        return json!({"class": "TPV", "device": DEVICE, "mode": 1, "time": time(fix)});
    };
    let height = rounded(fix.height, 3);
    json!({
        "class": "TPV", "device": DEVICE, "status": 1, "mode": 3, "time": time(fix), "ept": 0.005,
        "lat": rounded(place.latitude, 9), "lon": rounded(place.longitude, 9),
        "altHAE": height, "altMSL": height, "alt": height, "epx": 1.0, "epy": 1.0, "epv": 1.0,
        "track": rounded(fix.course, 4) % 360.0, "speed": rounded(fix.speed, 3), "climb": 0.0,
        "geoidSep": 0.0, "eph": 1.0,
    })
}

fn sky(fix: &Fix) -> Value {
    let satellites = SATELLITES.map(|[number, elevation, azimuth]| {
        let [el, az, ss] = [elevation, azimuth, SIGNAL].map(f64::from);
        json!({"PRN": number, "el": el, "az": az, "ss": ss, "used": true, "gnssid": 0, "svid": number})
    });
    json!({
        "class": "SKY", "device": DEVICE, "time": time(fix), "hdop": 1.0, "vdop": 1.0, "pdop": 1.4,
        "nSat": SATELLITES.len(), "uSat": SATELLITES.len(), "satellites": satellites,
    })
}

impl Dialogue {
    pub(super) fn new(interval: Duration) -> Self {
        let received = Vec::new();
        Self { interval, received, is_enabled: false, wants_json: false, wants_nmea: false, raw: 0 }
    }

    /// It names the release of gpsd whose protocol this is.
    pub(super) fn greeting() -> String {
        line(json!({
            "class": "VERSION", "release": "3.22", "rev": concat!("emud ", env!("CARGO_PKG_VERSION")),
            "proto_major": 3, "proto_minor": 14,
        }))
    }

    pub(super) fn is_watching(&self) -> bool {
        self.is_enabled && (self.wants_json || self.wants_nmea || self.raw > 0)
    }

    /// What a watcher is sent of each fix.
    pub(super) fn report(&self, fix: &Fix) -> String {
        let mut report = String::new();
        if self.wants_nmea || self.raw > 0 {
            report += &nmea::sentences(fix);
        }
        if self.wants_json {
            report.extend([line(tpv(fix)), line(sky(fix))]);
        }
        report
    }

    /// Takes what the client has sent, and answers the requests that are whole by now.
    pub(super) fn answer(&mut self, bytes: &[u8], fix: &dyn Fn() -> Fix) -> String {
        let mut answers = String::new();
        for &byte in bytes {
            let is_end = matches!(byte, b';' | b'\n' | b'\r');
            if !is_end && self.received.len() < MAX_REQUEST {
                self.received.push(byte);
            }
            // A request with an argument needs nothing after that, and an argument has no braces inside.
            if is_end || byte == b'}' {
                let request = std::mem::take(&mut self.received);
                answers += &self.serve(String::from_utf8_lossy(&request).trim(), fix);
            }
        }
        answers
    }

    fn serve(&mut self, request: &str, fix: &dyn Fn() -> Fix) -> String {
        match request.split_once('=').unwrap_or((request, "")) {
            ("", "") => String::new(),
            ("?VERSION", _) => Self::greeting(),
            ("?DEVICES", _) => self.devices(&fix()),
            ("?DEVICE", _) => line(self.device(&fix())),
            ("?POLL", _) => {
                let fix = fix();
                line(json!({
                    "class": "POLL", "time": time(&fix), "active": 1,
                    "tpv": [tpv(&fix)], "gst": [], "sky": [sky(&fix)],
                }))
            }
            ("?WATCH", "") => self.devices(&fix()) + self.policy().as_str(),
            ("?WATCH", argument) => match serde_json::from_str(argument) {
                Ok(settings) => self.watch(&settings, &fix()),
                Err(_) => error("Invalid WATCH"),
            },
            _ => error("Unrecognized request"),
        }
    }

    fn watch(&mut self, settings: &Map<String, Value>, fix: &Fix) -> String {
        let flag = |name: &str| settings.get(name).and_then(Value::as_bool);
        let raw = settings.get("raw").and_then(Value::as_u64);
        self.is_enabled = flag("enable").unwrap_or(true);
        self.wants_json = flag("json").unwrap_or(self.wants_json);
        self.wants_nmea = flag("nmea").unwrap_or(self.wants_nmea);
        self.raw = raw.unwrap_or(self.raw).min(2);
        if self.is_enabled { self.devices(fix) + self.policy().as_str() } else { self.policy() }
    }

    fn policy(&self) -> String {
        line(json!({
            "class": "WATCH", "enable": self.is_enabled, "json": self.wants_json,
            "nmea": self.wants_nmea, "raw": self.raw,
            "scaled": false, "timing": false, "split24": false, "pps": false,
        }))
    }

    fn device(&self, fix: &Fix) -> Value {
        json!({
            "class": "DEVICE", "path": DEVICE, "driver": "NMEA0183", "activated": time(fix),
            "flags": 1, "native": 0, "bps": 115_200, "parity": "N", "stopbits": 1,
            "cycle": rounded(self.interval.as_secs_f64(), 3),
        })
    }

    fn devices(&self, fix: &Fix) -> String {
        line(json!({"class": "DEVICES", "devices": [self.device(fix)]}))
    }
}

#[cfg(test)]
mod tests {
    use emud_mobility::Degrees;

    use super::*;

    fn fix() -> Fix {
        let place = Some(Degrees { latitude: 47.5, longitude: -8.25 });
        let time = "2001-09-09T01:46:40.25Z".parse().unwrap();
        Fix { time, place, height: 120.0, speed: 10.0, course: 90.0 }
    }

    fn classes(text: &str) -> String {
        let objects = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        Vec::from_iter(objects.map(|it| it["class"].as_str().unwrap().to_owned())).join(" ")
    }

    #[test]
    fn requests_are_answered_however_they_are_cut_and_ended() {
        let requests =
            b"?VERSION;?WATCH={\"enable\":true,\"json\":true}?POLL;\r\n?DEVICES\n?X;\xff;";
        for size in 1..=requests.len() {
            let mut dialogue = Dialogue::new(Duration::from_secs(1));
            let answers = requests.chunks(size).map(|piece| dialogue.answer(piece, &fix));
            let answers = String::from_iter(answers);
            assert_eq!(classes(&answers), "VERSION DEVICES WATCH POLL DEVICES ERROR ERROR");
            assert_eq!(classes(&dialogue.report(&fix())), "TPV SKY");
        }
    }

    #[test]
    fn a_watch_gives_what_was_asked_for_until_it_is_disabled() {
        let mut dialogue = Dialogue::new(Duration::from_secs(1));
        dialogue.answer(b"?WATCH={\"enable\":true};", &fix);
        assert!(!dialogue.is_watching());
        dialogue.answer(b"?WATCH={\"nmea\":true};", &fix);
        let report = dialogue.report(&fix());
        assert!(dialogue.is_watching() && !report.contains('{'));
        let rmc = "$GPRMC,014640.250,A,4730.00000,N,00815.00000,W,19.438,90.00,090901,";
        assert!(report.contains(rmc) && report.contains(",120.00,M,"), "{report}");
        assert_eq!(classes(&dialogue.answer(b"?WATCH={\"enable\":false}", &fix)), "WATCH");
        assert!(!dialogue.is_watching());
    }

    #[test]
    fn an_endless_request_takes_no_more_memory_than_a_long_one() {
        let mut dialogue = Dialogue::new(Duration::from_secs(1));
        assert_eq!(dialogue.answer(&vec![b'x'; 1 << 20], &fix), "");
        assert_eq!(dialogue.received.len(), MAX_REQUEST);
        assert_eq!(classes(&dialogue.answer(b";?POLL;", &fix)), "ERROR POLL");
    }
}
