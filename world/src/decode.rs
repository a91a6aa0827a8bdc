//! The one place where users' bytes become text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// The detector sees so many bytes from the first that is not ASCII. Shown more, it takes some
/// Western text for another script: a column of `°` for Japanese, and `çã` for Russian.
const SAMPLE: usize = 2;
/// The detector favours the encoding of a country's domain. This one's is Windows-1252.
const WESTERN: &[u8] = b"de";

/// Turns a stream of UTF-8, Windows-1252, or UTF-16 with a byte-order mark into text.
///
/// The mark is dropped. Bytes that do not fit the rest become U+FFFD.
#[derive(Default)]
pub struct Decoder {
    /// There is none while all has been ASCII, which needs none.
    chosen: Option<encoding_rs::Decoder>,
    /// Too few bytes to choose by.
    held: Vec<u8>,
}

impl Decoder {
    /// Appends the text of the next bytes, and returns whether they all fitted.
    pub fn decode(&mut self, bytes: &[u8], is_last: bool, text: &mut String) -> bool {
        if let Some(decoder) = &mut self.chosen {
            text.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
            let (_, _, has_replaced) = decoder.decode_to_string(bytes, text, is_last);
            return !has_replaced;
        }
        let plain = match bytes.is_ascii() {
            _ if !self.held.is_empty() => 0,
            true => bytes.len(),
            false => Encoding::ascii_valid_up_to(bytes),
        };
        text.push_str(str::from_utf8(&bytes[..plain]).unwrap_or_default());
        self.held.extend(&bytes[plain..]);
        if self.held.len() < SAMPLE && !is_last {
            return true;
        }
        let held = std::mem::take(&mut self.held);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&held[..held.len().min(SAMPLE)], held.len() < SAMPLE);
        self.chosen = Some(detector.guess(Some(WESTERN), Utf8Detection::Allow).new_decoder());
        self.decode(&held, is_last, text)
    }

    /// The name of the encoding so far.
    pub fn encoding(&self) -> &'static str {
        self.chosen.as_ref().map_or("ASCII", |decoder| decoder.encoding().name())
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    fn decoded(bytes: &[u8], piece: usize) -> String {
        let mut decoder = Decoder::default();
        let mut text = String::new();
        for bytes in bytes.chunks(piece).chain([&[][..]]) {
            assert!(decoder.decode(bytes, bytes.is_empty(), &mut text));
        }
        text
    }

    #[test]
    fn every_character_of_windows_1252_reads_as_itself_in_either_encoding() {
        let upper_half = Vec::from_iter(0x80..=0xff);
        let (characters, ..) = WINDOWS_1252.decode(&upper_half);
        for c in characters.chars().filter(|c| !c.is_control()) {
            let rows = format!("48.1{c}N;11.5{c}E\n").repeat(200);
            for text in
                [format!("caf{c}"), format!("M{c}ller;{c}s\r\n"), format!("{c}A {c}B"), rows]
            {
                for piece in [1, 1000] {
                    assert_eq!(decoded(&WINDOWS_1252.encode(&text).0, piece), text);
                    assert_eq!(decoded(text.as_bytes(), piece), text);
                }
            }
        }
    }

    #[test]
    fn western_words_that_are_dense_with_accents_are_not_taken_for_another_script() {
        for word in [
            "ÆØÅ",
            "Größe",
            "Þórður",
            "ação",
            "Conceição",
            "créée",
            "Jääskeläinen",
            "“Été”",
            "äöüßÄÖÜ",
        ] {
            assert_eq!(decoded(&WINDOWS_1252.encode(word).0, 100), word);
        }
    }
}
