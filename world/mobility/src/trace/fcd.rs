//! SUMO's floating-car data: at each time step, every vehicle and person that is about.

mod table;

use emud_world::{Fault, Numbers, Point, Text, Time, cite};

pub(super) use self::table::{is_header, read as read_table};
use super::axes::Axes;
use super::coordinate;
use super::draft::Draft;
use crate::Position;
use crate::xml::{Step, walk};

const KINDS: [&str; 3] = ["vehicle", "person", "container"];

/// Degrees are flagged only in a comment, which may be gone or wrong. Speeds are in metres a
/// second either way, so this compares how far they take vehicles with how far those get.
#[derive(Default)]
struct Odometer {
    metres: f64,
    units: f64,
    /// What SUMO's opening comment says, if that is there.
    is_flagged: Option<bool>,
    is_beyond_degrees: bool,
}

impl Odometer {
    fn axes(&self) -> Axes {
        let measured = (self.metres > 10.0).then(|| self.units < self.metres / 1000.0);
        match measured.or(self.is_flagged) {
            _ if self.is_beyond_degrees => Axes::METRES,
            Some(true) => Axes::DEGREES,
            Some(false) => Axes::METRES,
            None => Axes { unit: None, ..Axes::METRES },
        }
    }
}

/// One traveller at one step, as it is written.
struct Sample<'a> {
    is_vehicle: bool,
    id: &'a str,
    x: &'a str,
    y: &'a str,
    z: Option<&'a str>,
    speed: Option<&'a str>,
}

struct Recorder<'a, 'b> {
    draft: &'a mut Draft<'b>,
    numbers: Numbers,
    odometer: Odometer,
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let name = text.name();
    let numbers = draft.begin(name, 1);
    let mut recorder = Recorder::new(draft, numbers);
    let mut now = None;
    walk(text, "fcd-export", |depth, step| {
        match step {
            Step::Comment(words) if depth == 0 && words.contains("fcd-output") => {
                let setting =
                    words.split_once("fcd-output.geo").and_then(|(_, rest)| rest.split('>').next());
                let is_flagged = recorder.odometer.is_flagged.get_or_insert(false);
                *is_flagged |= setting.is_some_and(|value| !value.contains("false"));
            }
            Step::Open(tag) if depth == 1 && tag.is("timestep") => {
                let [text] = tag.needs(["time"])?;
                now = Some(recorder.step(&text)?);
            }
            Step::Open(tag) if KINDS.iter().any(|kind| tag.is(kind)) => {
                let now = now.ok_or_else(|| Fault::new("this lies outside any `<timestep>`"))?;
                let [id, x, y, z, speed] = tag.attributes(["id", "x", "y", "z", "speed"])?;
                let sample = Sample {
                    is_vehicle: tag.is("vehicle"),
                    id: id.as_deref().ok_or_else(|| tag.lacks("id"))?,
                    x: x.as_deref().ok_or_else(|| tag.lacks("x"))?,
                    y: y.as_deref().ok_or_else(|| tag.lacks("y"))?,
                    z: z.as_deref(),
                    speed: speed.as_deref(),
                };
                recorder.take(now, &sample)?;
            }
            Step::Close if depth == 1 => now = None,
            _ => {}
        }
        Ok(())
    })?;
    recorder.finish().map_err(|fault| fault.or_at(name, 1))
}

impl<'a, 'b> Recorder<'a, 'b> {
    fn new(draft: &'a mut Draft<'b>, numbers: Numbers) -> Self {
        Self { draft, numbers, odometer: Odometer::default() }
    }

    fn step(&mut self, text: &str) -> Result<Time, Fault> {
        let time = self.draft.clock.number(seconds(&mut self.numbers, text)?)?;
        if self.draft.roll_calls.last() != Some(&time) {
            self.draft.roll_calls.push(time);
        }
        Ok(time)
    }

    fn take(&mut self, now: Time, sample: &Sample<'_>) -> Result<(), Fault> {
        let Self { draft, numbers, odometer } = self;
        let point = Point::new(coordinate(numbers, sample.x)?, coordinate(numbers, sample.y)?);
        let mut node = draft.node(sample.id)?;
        // A person may have the same id as a vehicle, and is listed after it.
        if !sample.is_vehicle {
            let apart = format!("{}.person", sample.id);
            let last = draft.track(node).last();
            if last.is_some_and(|last| last.time == now && last.point != point)
                || draft.knows(&apart)
            {
                node = draft.node(&apart)?;
            }
        }
        let height = sample.z.map(|height| numbers.read("height", height)).transpose()?;
        odometer.is_beyond_degrees |= point.x.abs() > 180.0 || point.y.abs() > 90.0;
        if !odometer.is_beyond_degrees
            && let Some((speed, last)) = sample.speed.zip(draft.track(node).last())
        {
            odometer.metres +=
                numbers.read("speed", speed)?.abs() * (now - last.time).as_secs_f64();
            odometer.units += last.point.distance(point);
        }
        draft.place(node, now, Position { point, height })
    }

    fn finish(self) -> Result<(), Fault> {
        self.draft.set_axes(self.odometer.axes())
    }
}

/// A number; or, from `--human-readable-time`, `[days:]hours:minutes:seconds`.
fn seconds(numbers: &mut Numbers, text: &str) -> Result<f64, Fault> {
    if text.matches(':').count() > 3 || (text.contains(':') && text.contains('-')) {
        return Err(Fault::new(format!(
            "the time {} is negative or has too many parts",
            cite(text)
        )));
    }
    let parts = text.rsplit(':').zip([1.0, 60.0, 3600.0, 86_400.0]);
    parts.map(|(part, worth)| Ok(numbers.read("time", part)? * worth)).sum()
}
