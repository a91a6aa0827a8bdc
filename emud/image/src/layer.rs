//! Reads a layer: a tar archive of what is new, with whiteouts for what has gone.

mod writer;

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use emud_world::cite;
use tar::EntryType;

pub(crate) use self::writer::{Attributes, Content, Writer};
use crate::compression::decompressed;
use crate::digest::{self, Hashing};
use crate::{Error, tree};

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE: &str = ".wh..wh..opq";
const EXTENDED_ATTRIBUTE: &str = "SCHILY.xattr.";

/// The digests that a layer should have, where they are known.
#[derive(Default)]
pub(crate) struct Expected<'a> {
    pub(crate) stored: Option<&'a str>,
    pub(crate) uncompressed: Option<&'a str>,
}

/// Applies a layer, or without a `writer` only checks it. Returns its digest, uncompressed.
pub(crate) fn read(
    what: &str,
    from: impl Read,
    expected: &Expected<'_>,
    writer: Option<&mut Writer>,
) -> Result<String, Error> {
    let damaged = |error| Error::damaged(what, error);
    let mut stored = Hashing::new(from);
    let read = decompressed(&mut stored).map_err(damaged).and_then(|content| {
        let mut content = Hashing::new(content);
        let applied = writer.map_or(Ok(()), |writer| apply(what, &mut content, writer));
        if let Err(Error::Host(lack)) = applied {
            return Err(lack.into());
        }
        // Damage is the likelier cause of whatever else has gone wrong, so it is told first.
        let found = content.finish().map_err(damaged)?;
        expected.uncompressed.map_or(Ok(()), |it| digest::check(what, &found, it))?;
        applied.map(|()| found)
    });
    if let Some(expected) = expected.stored {
        digest::check(what, &stored.finish().map_err(damaged)?, expected)?;
    }
    read
}

fn apply(what: &str, content: impl Read, writer: &mut Writer) -> Result<(), Error> {
    let damaged = |error| Error::damaged(what, error);
    let mut archive = tar::Archive::new(content);
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        let name = entry.path().map_err(damaged)?.into_owned();
        apply_entry(&name, &mut entry, writer).map_err(|error| match writer.lack(&error) {
            Some(lack) => lack,
            None => {
                let name = cite(&name.to_string_lossy());
                Error::input(format!("{what} has a faulty entry {name}: {error}"))
            }
        })?;
    }
    writer.end_layer();
    Ok(())
}

fn apply_entry(
    name: &Path,
    entry: &mut tar::Entry<'_, impl Read>,
    writer: &mut Writer,
) -> io::Result<()> {
    let kind = entry.header().entry_type();
    if kind == EntryType::XGlobalHeader {
        return Ok(());
    }
    let outside = || io::Error::other("it leads out of the image");
    let path = tree::relative(name).ok_or_else(outside)?;
    let folder = path.parent().unwrap_or(&path);
    let last = path.file_name().unwrap_or_default();
    if last == OPAQUE {
        return writer.hide_all_in(folder);
    } else if let Some(hidden) = last.as_bytes().strip_prefix(WHITEOUT) {
        return match hidden {
            b"" | b"." | b".." => Err(outside()),
            _ => writer.hide(&folder.join(OsStr::from_bytes(hidden))),
        };
    }
    let attributes = attributes(entry)?;
    let target = entry.link_name()?.unwrap_or_default().into_owned();
    let content = match kind {
        EntryType::Directory => Content::Folder,
        // The oldest archives mark a folder by its name alone.
        _ if entry.path_bytes().ends_with(b"/") => Content::Folder,
        EntryType::Symlink => Content::Symlink(target),
        EntryType::Link => Content::HardLink(tree::relative(&target).ok_or_else(outside)?),
        EntryType::Fifo => Content::Pipe,
        // A device could lead to the host's disk. It still takes the place of what was there.
        EntryType::Char | EntryType::Block => return writer.hide(&path),
        _ => Content::File(entry),
    };
    writer.add(&path, content, &attributes)
}

fn attributes(entry: &mut tar::Entry<'_, impl Read>) -> io::Result<Attributes> {
    let header = entry.header();
    // Some tools leave these fields blank.
    let id = |id: io::Result<u64>| id.ok().and_then(|id| u32::try_from(id).ok()).unwrap_or(0);
    let mut attributes = Attributes {
        mode: header.mode()? & 0o7777,
        uid: id(header.uid()),
        gid: id(header.gid()),
        modified: header.mtime().ok().and_then(|time| time.try_into().ok()).unwrap_or(0),
        extended: Vec::new(),
    };
    // A binary value may hold a line end, which the tar crate takes for the record's end.
    for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
        if let Some(name) = record.key().ok().and_then(|key| key.strip_prefix(EXTENDED_ATTRIBUTE)) {
            attributes.extended.push((name.into(), record.value_bytes().into()));
        }
    }
    Ok(attributes)
}
