//! SUMO's floating-car data: at each time step, every vehicle and person that is about.

use emud_world::{Fault, Numbers, Point, Text, Time, cite};

use super::axes::Axes;
use super::coordinate;
use super::draft::Draft;
use crate::xml::{Step, Tag, walk};

/// Degrees are flagged only in a comment, which may be gone or wrong. Speeds are in metres a
/// second either way, so this compares how far they take vehicles with how far those get.
#[derive(Default)]
struct Odometer {
    metres: f64,
    units: f64,
    is_flagged: bool,
    is_beyond_degrees: bool,
}

impl Odometer {
    fn axes(&self) -> Axes {
        let is_geographic =
            if self.metres > 10.0 { self.units < self.metres / 1000.0 } else { self.is_flagged };
        if is_geographic && !self.is_beyond_degrees { Axes::DEGREES } else { Axes::METRES }
    }
}

pub(super) fn read(text: Text<'_>, draft: &mut Draft<'_>) -> Result<(), Fault> {
    let name = text.name();
    let mut numbers = draft.begin(text.name(), 1);
    let mut odometer = Odometer::default();
    let mut now = None;
    walk(text, "fcd-export", |depth, step| {
        match step {
            Step::Comment(words) if depth == 0 => {
                let setting =
                    words.split_once("fcd-output.geo").and_then(|(_, rest)| rest.split('>').next());
                odometer.is_flagged |= setting.is_some_and(|value| !value.contains("false"));
            }
            Step::Open(tag) if depth == 1 && tag.is("timestep") => {
                let [text] = tag.needs(["time"])?;
                let time = draft.clock.number(seconds(&mut numbers, &text)?)?;
                draft.roll_calls.push(time);
                now = Some(time);
            }
            Step::Open(tag)
                if ["vehicle", "person", "container"].iter().any(|kind| tag.is(kind)) =>
            {
                let now = now.ok_or_else(|| Fault::new("this lies outside any `<timestep>`"))?;
                sample(&tag, now, draft, &mut numbers, &mut odometer)?;
            }
            Step::Close if depth == 1 => now = None,
            _ => {}
        }
        Ok(())
    })?;
    draft.set_axes(odometer.axes()).map_err(|fault| fault.or_at(name, 1))
}

fn sample(
    tag: &Tag<'_>,
    now: Time,
    draft: &mut Draft<'_>,
    numbers: &mut Numbers,
    odometer: &mut Odometer,
) -> Result<(), Fault> {
    let [id, x, y, speed] = tag.attributes(["id", "x", "y", "speed"])?;
    let mut id = id.ok_or_else(|| tag.lacks("id"))?;
    let point = Point::new(
        coordinate(numbers, &x.ok_or_else(|| tag.lacks("x"))?)?,
        coordinate(numbers, &y.ok_or_else(|| tag.lacks("y"))?)?,
    );
    // A person may have the same id as a vehicle, and is listed after it.
    if !tag.is("vehicle") {
        let apart = format!("{id}.person");
        let node = draft.node(&id)?;
        if draft.knows(&apart)
            || draft.track(node).last().is_some_and(|last| last.time == now && last.point != point)
        {
            id = apart.into();
        }
    }
    let node = draft.node(&id)?;
    odometer.is_beyond_degrees |= point.x.abs() > 180.0 || point.y.abs() > 90.0;
    if !odometer.is_beyond_degrees
        && let Some((speed, last)) = speed.zip(draft.track(node).last())
    {
        odometer.metres += numbers.read("speed", &speed)?.abs() * (now - last.time).as_secs_f64();
        odometer.units += last.point.distance(point);
    }
    draft.place(node, now, point)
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
