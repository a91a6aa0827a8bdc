//! When time 0 is, if machines have to agree on it.

use std::str::FromStr;
use std::time::{Duration, SystemTime};

use emud_world::{Fault, Period, TimeOfDay};

/// A moment by this machine's clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StartAt(pub SystemTime);

impl FromStr for StartAt {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        read(text.trim(), &jiff::ZonedDateTime::now()).map(Self).ok_or_else(|| {
            "write a time such as `14:30`, `2031-05-17T14:30:00Z`, `@1936794600` or `+30s`".into()
        })
    }
}

fn read(text: &str, now: &jiff::ZonedDateTime) -> Option<SystemTime> {
    let here = |time: jiff::civil::DateTime| {
        Some(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp())
    };
    let moment = if text == "now" {
        now.timestamp()
    } else if let Some(wait) = text.strip_prefix('+') {
        now.timestamp().checked_add(wait.parse::<Period>().ok()?.0).ok()?
    } else if let Ok(seconds) = text.trim_start_matches('@').parse() {
        jiff::Timestamp::UNIX_EPOCH.checked_add(Duration::try_from_secs_f64(seconds).ok()?).ok()?
    } else if let Ok(TimeOfDay(since_midnight)) = text.parse() {
        here(now.date().at(0, 0, 0, 0).checked_add(since_midnight).ok()?)?
    } else {
        text.parse().ok().or_else(|| here(text.parse().ok()?))?
    };
    moment.try_into().ok()
}

impl StartAt {
    /// Refuses a start so long ago that the others have finished.
    pub fn check(self, duration: Duration) -> Result<(), Fault> {
        match self.0.elapsed() {
            Ok(ago) if ago > duration => {
                let cause = format!("that was {}s ago, so the run is over", ago.as_secs());
                Err(Fault::new(cause)
                    .in_file("--start-at")
                    .help("see whether `date` is right; a time on another day needs its date"))
            }
            _ => Ok(()),
        }
    }

    /// How long it is until then.
    pub fn left(self) -> Duration {
        self.0.duration_since(SystemTime::now()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_moment_gives_that_moment() {
        let now = "2001-09-09T03:46:10+02:00[+02:00]".parse().unwrap();
        let billionth = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        let spellings = [
            "03:46:40",
            "2001-09-09T01:46:40Z",
            "2001-09-09 03:46:40",
            "@1000000000",
            "1e9",
            "+30s",
        ];
        for text in spellings {
            assert_eq!(read(text, &now), Some(billionth), "{text}");
        }
        for text in ["", "soon", "25:00", "+30", "-5", "@inf"] {
            assert_eq!(read(text, &now), None, "{text}");
        }
    }
}
