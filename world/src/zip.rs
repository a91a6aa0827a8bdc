//! The files in a zip archive, for formats that are such archives.

use std::io::Read;

use flate2::bufread::DeflateDecoder;
use rawzip::{CompressionMethod, ZipArchive};

use crate::unpack::{check_growth, damaged};
use crate::{Fault, Source};

/// Both the archive and what is taken from it are held in memory.
const MAX_SIZE: u64 = 1 << 30;

impl Source {
    /// The files in it whose names have an `ending`, if it is a zip archive. Each is called
    /// `ARCHIVE/NAME`.
    pub fn unzip(&self, ending: &str) -> Result<Vec<Self>, Fault> {
        let unread = |error| Fault::reading(&self.name, &error);
        let mut stored = self.stored()?;
        let mut bytes = Vec::new();
        stored.by_ref().take(4).read_to_end(&mut bytes).map_err(unread)?;
        if bytes != b"PK\x03\x04" {
            return Ok(Vec::new());
        } else if self.size() > MAX_SIZE {
            let cause = format!("the archive is larger than the limit of {} GiB", MAX_SIZE >> 30);
            return Err(Fault::new(cause).in_file(&self.name).help("unpack it yourself"));
        }
        stored.read_to_end(&mut bytes).map_err(unread)?;
        members(&self.name, &bytes, ending).map_err(|fault| fault.in_file(&self.name))
    }
}

fn members(name: &str, bytes: &[u8], ending: &str) -> Result<Vec<Source>, Fault> {
    let archive = ZipArchive::from_slice(bytes).map_err(damaged)?;
    let mut headers = archive.entries();
    let mut members = Vec::new();
    let mut total = 0_u64;
    while let Some(header) = headers.next_entry().map_err(damaged)? {
        let path = String::from_utf8_lossy(header.file_path().as_ref()).into_owned();
        // macOS adds a hidden file of the same ending for each.
        let is_hidden = path.rsplit('/').next().is_some_and(|file| file.starts_with('.'));
        if is_hidden || !path.to_lowercase().ends_with(ending) {
            continue;
        }
        let size = header.uncompressed_size_hint();
        total = total.saturating_add(size);
        check_growth(bytes.len() as u64, total, MAX_SIZE)?;
        let entry = archive.get_entry(header.wayfinder()).map_err(damaged)?;
        let unpacked: Box<dyn Read> = match header.compression_method() {
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            _ => {
                let fault = Fault::new("the archive is compressed by another method than deflate");
                return Err(fault.help("unpack it yourself"));
            }
        };
        // One byte more shows that the header has understated the size.
        let mut verified = entry.verifying_reader(unpacked.take(size + 1));
        let mut content = Vec::new();
        verified.read_to_end(&mut content).map_err(damaged)?;
        members.push(Source::new(format!("{name}/{path}"), content));
    }
    Ok(members)
}
