//! A file's text, a block at a time.

use std::io::{self, BufRead, Read};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::unpack::Bytes;
use crate::{Decoder, Fault};

const BLOCK: u64 = 256 << 10;
/// A BonnMotion file has a line for each node, which may run to megabytes.
const MAX_LINE: usize = 64 << 20;
const MAX_WHOLE: usize = 1 << 30;
/// A longer run of zeros within a file is a sector that was lost.
const MAX_PADDING: usize = 255;

/// A file's text, which is never in memory all at once.
///
/// It is what a [`Decoder`] makes of the bytes. In a file with no line feeds a carriage return
/// ends a line, and the zeros with which loggers pad their values are dropped.
pub struct Text<'a> {
    name: &'a str,
    /// None once they have all been read.
    bytes: Option<Bytes<'a>>,
    decoder: Decoder,
    /// What an XML declaration names, if the decoder does not read that.
    code_page: Option<&'static str>,
    block: Vec<u8>,
    window: String,
    /// How much of the window is behind us.
    passed: usize,
    line: usize,
    is_old_macintosh: bool,
}

impl<'a> Text<'a> {
    pub(crate) fn new(name: &'a str, bytes: Bytes<'a>) -> Result<Self, Fault> {
        let mut text = Self {
            name,
            bytes: Some(bytes),
            decoder: Decoder::default(),
            code_page: None,
            block: Vec::new(),
            window: String::new(),
            passed: 0,
            line: 1,
            is_old_macintosh: false,
        };
        text.fetch()?;
        text.is_old_macintosh = text.block.contains(&b'\r') && !text.block.contains(&b'\n');
        text.code_page = unread_code_page(&text.block);
        text.decode()?;
        Ok(text)
    }

    /// The file's name.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The number of the line that it has reached.
    pub fn line(&self) -> usize {
        self.line
    }

    /// What lies just ahead: at first, the file's opening 256 KiB. It may end within a line.
    pub fn ahead(&self) -> &str {
        self.window.get(self.passed..).unwrap_or_default()
    }

    /// Whether [`Self::ahead`] is all that is left.
    pub fn is_all_ahead(&self) -> bool {
        self.bytes.is_none()
    }

    /// One or more whole lines that lie ahead, unless the file is at its end.
    pub(crate) fn passage(&mut self) -> Result<&str, Fault> {
        let mut searched = 0;
        while !self.is_all_ahead() {
            if let Some(last) = memchr::memrchr(b'\n', &self.ahead().as_bytes()[searched..]) {
                return Ok(&self.ahead()[..=searched + last]);
            }
            searched = self.ahead().len();
            self.look_further()?;
        }
        Ok(self.ahead())
    }

    /// Passes over whole blocks until one has a line that `is_wanted`, and returns whether any has.
    pub fn find_passage(&mut self, mut is_wanted: impl FnMut(&str) -> bool) -> Result<bool, Fault> {
        loop {
            // The last line may be cut short, and is then looked at again.
            if self.ahead().lines().any(&mut is_wanted) {
                return Ok(true);
            } else if self.is_all_ahead() {
                return Ok(false);
            }
            let length = self.passage()?.len();
            self.consume(length);
            if !self.is_all_ahead() {
                self.look_further()?;
            }
        }
    }

    /// Adds a block to what lies ahead.
    pub(crate) fn look_further(&mut self) -> Result<(), Fault> {
        if self.ahead().len() > MAX_LINE {
            let cause = format!("this line is longer than the limit of {} MiB", MAX_LINE >> 20);
            return Err(Fault::new(cause).or_at(self.name, self.line));
        }
        self.window.drain(..std::mem::take(&mut self.passed));
        self.fetch()?;
        self.decode()
    }

    /// Gives `take` each line without its end, and places a fault of its making on that line.
    pub fn each_line(
        mut self,
        mut take: impl FnMut(usize, &str) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let name = self.name;
        let mut number = self.line;
        loop {
            let passage = self.passage()?;
            if passage.is_empty() {
                return Ok(());
            }
            for line in passage.lines() {
                take(number, line).map_err(|fault| fault.or_at(name, number))?;
                number += 1;
            }
            let length = passage.len();
            (self.passed, self.line) = (self.passed + length, number);
        }
    }

    /// All that is left.
    pub fn whole(mut self) -> Result<String, Fault> {
        while !self.is_all_ahead() {
            if self.window.len() > MAX_WHOLE {
                return Err(Fault::new("it is larger than the limit of 1 GiB").in_file(self.name));
            }
            self.fetch()?;
            self.decode()?;
        }
        self.window.drain(..self.passed);
        Ok(self.window)
    }

    fn fetch(&mut self) -> Result<(), Fault> {
        self.block.clear();
        if let Some(bytes) = &mut self.bytes {
            let read = bytes.take(BLOCK).read_to_end(&mut self.block);
            if (read.map_err(|error| Fault::reading(self.name, &error))? as u64) < BLOCK {
                self.bytes = None;
            }
        }
        Ok(())
    }

    fn decode(&mut self) -> Result<(), Fault> {
        let old = self.window.len();
        let is_last = self.is_all_ahead();
        let Self { decoder, block, window, .. } = self;
        let has_fitted = decoder.decode(block, is_last, window);
        if self.is_old_macintosh {
            let normalised = window[old..].replace('\r', "\n");
            window.replace_range(old.., &normalised);
        }
        let refuse = |end: usize, cause: String| {
            let line = self.line + count_lines(&window.as_bytes()[self.passed..end]);
            let fault = Fault::new(cause).or_at(self.name, line);
            Err(fault.help("save the file as plain text in UTF-8"))
        };
        // A file that is ASCII or was saved again in Unicode is right whatever it declares.
        let is_western = decoder.encoding() == WINDOWS_1252.name();
        if let Some(name) = self.code_page.filter(|_| is_western) {
            let end = old + window[old..].find(|c: char| !c.is_ascii()).unwrap_or(0);
            return refuse(end, format!("the encoding `{name}` is not read"));
        }
        if !has_fitted {
            let end = old + window[old..].find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            return refuse(end, format!("this is not {} text, as the rest is", decoder.encoding()));
        }
        if memchr::memchr(0, &window.as_bytes()[old..]).is_some() {
            if let Some(end) = stray_zero(window.as_bytes(), old) {
                return refuse(end, "this is not text: it has zero bytes".into());
            }
            let unpadded = window[old..].replace('\0', "");
            window.replace_range(old.., &unpadded);
        }
        // DOS ends a file with this character.
        if is_last && window.len() > old && window.ends_with('\u{1a}') {
            window.pop();
        }
        Ok(())
    }
}

/// The code page that an XML declaration names, unless it is the Western one.
fn unread_code_page(head: &[u8]) -> Option<&'static str> {
    let rest = head.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = str::from_utf8(&rest[..memchr::memchr(b'>', rest)?]).ok()?;
    let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    let encoding = Encoding::for_label(label.as_bytes())?;
    (![UTF_8, WINDOWS_1252].contains(&encoding.output_encoding())).then(|| encoding.name())
}

fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Where a run of zeros from `start` on does not end a value, and so is no padding.
fn stray_zero(bytes: &[u8], mut start: usize) -> Option<usize> {
    loop {
        start += memchr::memchr(0, &bytes[start..])?;
        let length = bytes[start..].iter().position(|byte| *byte != 0)?;
        if length > MAX_PADDING || !b",;\t\r\n".contains(&bytes[start + length]) {
            return Some(start);
        }
        start += length;
    }
}

impl Read for Text<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

/// Errors carry a [`Fault`].
impl BufRead for Text<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.passed == self.window.len() && !self.is_all_ahead() {
            self.look_further().map_err(io::Error::other)?;
        }
        Ok(&self.window.as_bytes()[self.passed..])
    }

    fn consume(&mut self, length: usize) {
        self.line += count_lines(&self.window.as_bytes()[self.passed..][..length]);
        self.passed += length;
    }
}

#[cfg(test)]
mod tests {
    use crate::Source;

    #[test]
    fn lines_are_whole_and_counted_across_blocks_in_any_encoding() {
        let clean = (1..=60_000).map(|number| format!("é{number}\n")).collect::<String>();
        let utf16 = clean.encode_utf16().flat_map(u16::to_be_bytes);
        let marked = [0xfe, 0xff].into_iter().chain(utf16).collect();
        let ends = ["\r\n", "\r"].map(|end| clean.replace('\n', end).into_bytes());
        for bytes in [marked, clean.clone().into_bytes()].into_iter().chain(ends) {
            let mut seen = 0;
            let source = Source::new("f", bytes);
            let check = |number, line: &str| {
                seen += usize::from(line == format!("é{number}"));
                Ok(())
            };
            source.text().unwrap().each_line(check).unwrap();
            assert_eq!(seen, 60_000);
        }
    }

    #[test]
    fn windows_1252_is_read_however_late_its_first_accent_comes() {
        for length in (256 << 10) - 3..(256 << 10) + 2 {
            let source = Source::new("f", [&vec![b'a'; length][..], b"\xe9t\xe9\n"].concat());
            assert!(source.text().unwrap().whole().unwrap().ends_with("aété\n"));
        }
    }

    #[test]
    fn xml_in_another_code_page_is_refused_unless_it_reads_right_all_the_same() {
        let whole = |name: &str, body: &[u8]| {
            let declaration = format!("<?xml version='1.0' encoding='{name}'?>\n");
            Source::new("f", [declaration.as_bytes(), body].concat()).text()?.whole()
        };
        let moscow = b"<a>\xcc\xee\xf1\xea\xe2\xe0</a>";
        for body in [moscow.to_vec(), [&vec![b' '; 300 << 10][..], moscow].concat()] {
            let fault = whole("Windows-1251", &body).unwrap_err();
            assert!(fault.line() == Some(2) && fault.cause().contains("`windows-1251`"), "{fault}");
        }
        for body in ["<a/>", "<a>Москва</a>"] {
            assert!(whole("windows-1251", body.as_bytes()).unwrap().ends_with(body));
        }
        for name in ["ISO-8859-1", "UTF-8", "UTF-16"] {
            assert!(whole(name, b"<a>caf\xe9</a>").unwrap().ends_with("<a>café</a>"));
        }
    }

    #[test]
    fn zeros_are_padding_only_at_the_end_of_a_value() {
        let whole = |bytes: &[u8]| Source::new("f", bytes).text()?.whole();
        assert_eq!(whole(b"1\0\0,T,\0\0\r\n\0\0\0").unwrap(), "1,T,\r\n");
        let lost_sector = [&b"1\n2"[..], &[0; 512], b"\n"].concat();
        for bytes in [&b"a\n1\x002\n"[..], &lost_sector] {
            assert_eq!(whole(bytes).unwrap_err().line(), Some(2));
        }
    }

    #[test]
    fn a_line_without_end_is_refused_where_it_starts() {
        let source = Source::new("f", [b"a\n".to_vec(), vec![b'x'; 66 << 20]].concat());
        let fault = source.text().unwrap().each_line(|_, _| Ok(())).unwrap_err();
        assert!(fault.line() == Some(2) && fault.cause().contains("64 MiB"), "{fault}");
    }
}
