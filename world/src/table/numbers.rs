//! The numbers of one file, read as they come.

use super::number::{self, Mark};
use crate::{Fault, Value, cite};

/// Reads finite numbers, and holds them all to the decimal mark of the first that shows one.
#[derive(Debug, Clone)]
pub struct Numbers {
    mark: Option<Mark>,
    /// How to read `1.234` and `1,234` while no mark has been seen.
    doubtful: [Option<Mark>; 2],
}

impl Numbers {
    /// For a format that never groups thousands, so that either mark can only be the decimal one.
    pub fn ungrouped() -> Self {
        Self { mark: None, doubtful: [Some(Mark::Point), Some(Mark::Comma)] }
    }

    /// For a table of which `sample` is some cells.
    pub(super) fn like<'a>(sample: impl Iterator<Item = &'a str>, separator: char) -> Self {
        const ENOUGH: usize = 50;
        let shown: Vec<Mark> = sample.filter_map(shown_mark).take(ENOUGH).collect();
        let doubtful = match [Mark::Point, Mark::Comma].map(|mark| shown.contains(&mark)) {
            [true, false] => [Some(Mark::Point); 2],
            [false, true] => [Some(Mark::Comma); 2],
            // Semicolons are the separator of countries that write a thousand as 1.000.
            [false, false] if separator != ';' => [Some(Mark::Point), None],
            _ => [None; 2],
        };
        Self { mark: None, doubtful }
    }

    /// The same, with the mark that the user has named, if any.
    pub fn with_mark(self, mark: Option<Mark>) -> Self {
        Self { mark: mark.or(self.mark), ..self }
    }

    /// Reads one. A fault calls it `what`.
    #[inline]
    pub fn read(&mut self, what: &str, text: &str) -> Result<f64, Fault> {
        self.plain(text).map_or_else(|| self.read_any(what, text), Ok)
    }

    /// Reads one if it is a few digits, with at most a sign and the file's decimal mark.
    #[inline]
    pub fn plain(&self, text: &str) -> Option<f64> {
        /// So many digits, and these powers, are exact as floats. Their quotient is then the nearest float.
        const TENS: [f64; 16] =
            [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        let digits = text.as_bytes().strip_prefix(b"-").unwrap_or(text.as_bytes());
        if !(1..TENS.len()).contains(&digits.len()) {
            return None;
        }
        let mut mark = self.mark.map(|mark| if mark == Mark::Point { b'.' } else { b',' });
        let mut all = 0_i64;
        let mut places = 0;
        for (index, &byte) in digits.iter().enumerate() {
            if byte.is_ascii_digit() {
                all = all * 10 + i64::from(byte - b'0');
            } else if index > 0 && mark.take() == Some(byte) {
                places = digits.len() - index - 1;
            } else {
                return None;
            }
        }
        let size = all as f64 / TENS[places];
        Some(if digits.len() < text.len() { -size } else { size })
    }

    fn read_any(&mut self, what: &str, text: &str) -> Result<f64, Fault> {
        let quick = match self.mark {
            Some(Mark::Point) => text.parse().ok(),
            _ if text.contains('.') => None,
            Some(Mark::Comma) => with_comma(text),
            None => text.parse().ok(),
        };
        quick.filter(|number: &f64| number.is_finite()).map_or_else(|| self.ponder(what, text), Ok)
    }

    #[cold]
    fn ponder(&mut self, what: &str, text: &str) -> Result<f64, Fault> {
        let fault = |why: &str| Fault::new(format!("the {what} {} {why}", cite(text)));
        if text.is_empty() {
            return Err(Fault::new(format!("the {what} is missing")));
        } else if text.parse::<f64>().is_ok_and(|number| !number.is_finite()) {
            return Err(fault("is not a finite number"));
        } else if !number::is_number(text) {
            return Err(fault("is not a number"));
        }
        if self.mark.is_none() && text.contains(['.', ',']) {
            self.mark = shown_mark(text).or(self.doubtful[usize::from(text.contains(','))]);
            if self.mark.is_none() {
                return Err(fault(&format!(
                    "could be {} or a fraction",
                    text.replace(['.', ','], "")
                ))
                .help("say which mark is the decimal one: `decimal: point` or `decimal: comma`"));
            }
        }
        match number::read(text, self.mark.unwrap_or(Mark::Point)) {
            Some(Value::Int(whole)) => Ok(whole as f64),
            Some(Value::Float(float)) if float.is_finite() => Ok(float),
            Some(_) => Err(fault("is not a finite number")),
            None => Err(fault("has another decimal mark than the rest of the file")
                .help("write all its numbers one way")),
        }
    }
}

/// The mark of a number that can be read with only one.
fn shown_mark(text: &str) -> Option<Mark> {
    if !text.contains(['.', ',']) {
        return None;
    }
    match [Mark::Point, Mark::Comma].map(|mark| number::read(text, mark).is_some()) {
        [true, false] => Some(Mark::Point),
        [false, true] => Some(Mark::Comma),
        _ => None,
    }
}

/// A short number with a decimal comma and no grouping, read without taking any memory.
fn with_comma(text: &str) -> Option<f64> {
    let mut room = [0; 32];
    let copy = room.get_mut(..text.len())?;
    for (to, from) in copy.iter_mut().zip(text.bytes()) {
        *to = if from == b',' { b'.' } else { from };
    }
    std::str::from_utf8(copy).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn the_quick_way_gives_the_standard_librarys_float() {
        let numbers = Numbers::ungrouped().with_mark(Some(Mark::Point));
        let mut random = crate::Seed(1).stream();
        for places in (0..9).cycle().take(20_000) {
            let text = format!("{:.places$}", random.random_range(-99_999.0..99_999.0));
            assert_eq!(numbers.plain(&text), text.parse().ok(), "{text}");
        }
        assert_eq!(
            ["", "-", ".", "1.2.3", "1,5", "1e3"].map(|text| numbers.plain(text)),
            [None; 6]
        );
    }
}
