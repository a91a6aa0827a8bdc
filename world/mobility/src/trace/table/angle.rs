//! A latitude or a longitude, as loggers and people write it.

use emud_world::{Fault, Numbers, cite};

/// What divides degrees, minutes and seconds.
const MARKS: [char; 8] = ['°', 'º', '\'', '’', '′', '"', '″', ' '];

#[derive(Clone, Copy)]
pub(super) struct Angle {
    what: &'static str,
    /// The letters of its positive and its negative hemisphere.
    letters: [char; 2],
    pub(super) notation: Notation,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Notation {
    /// With the degrees in one. If that is negative, all lie south or west whatever their sign.
    Scaled(f64),
    /// 4806.5 is 48° 6.5′.
    DegreesMinutes,
}

impl Angle {
    pub(super) const LONGITUDE: Self =
        Self { what: "longitude", letters: ['E', 'W'], notation: Notation::Scaled(1.0) };
    pub(super) const LATITUDE: Self =
        Self { what: "latitude", letters: ['N', 'S'], ..Self::LONGITUDE };

    /// Reads such as `48.1`, `48.1N`, `S 48.1` and `48°06'00"N`, as degrees.
    #[inline(always)]
    pub(super) fn read(self, numbers: &mut Numbers, text: &str) -> Result<f64, Fault> {
        let number = numbers.plain(text).map_or_else(|| self.read_marked(numbers, text), Ok)?;
        match self.notation {
            Notation::Scaled(scale @ ..0.0) => Ok(number.abs() * scale),
            Notation::Scaled(scale) => Ok(number * scale),
            Notation::DegreesMinutes if number.abs() % 100.0 >= 60.0 => Err(self.refuse(text)),
            Notation::DegreesMinutes => Ok((number / 100.0).trunc() + number % 100.0 / 60.0),
        }
    }

    fn read_marked(self, numbers: &mut Numbers, text: &str) -> Result<f64, Fault> {
        let is_letter = |c: char| self.letters.contains(&c.to_ascii_uppercase());
        let figures = text.strip_suffix(is_letter).or_else(|| text.strip_prefix(is_letter));
        if !text.contains(char::is_numeric) || (figures.is_none() && !text.contains(&MARKS[..2])) {
            return numbers.read(self.what, text);
        }
        let is_negative = text.starts_with(['-', '−'])
            || text.contains(|c: char| c.to_ascii_uppercase() == self.letters[1]);
        let parts = figures.unwrap_or(text).split(MARKS).filter(|part| !part.is_empty());
        let mut degrees = 0.0;
        for (part, index) in parts.zip(0..) {
            let number = numbers.read(self.what, part)?.abs();
            if index > 2 || (index > 0 && number >= 60.0) {
                return Err(self.refuse(text));
            }
            degrees += number / 60_f64.powi(index);
        }
        Ok(if is_negative { -degrees } else { degrees })
    }

    #[cold]
    fn refuse(self, text: &str) -> Fault {
        Fault::new(format!("the {} {} is not degrees and minutes", self.what, cite(text)))
    }
}
