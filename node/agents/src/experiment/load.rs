//! Reads and checks a source before the run.

use std::path::{Path, PathBuf};

use emud_scenario::{Backend, FileName, Located, Setting};
use emud_world::{Fault, Input, Table, cite};
use emud_xquery::xml;
use rusqlite::OpenFlags;

use super::settings::Source;
use crate::inputs::{Content, SourceSpec};
use crate::schema::Operation;
use crate::source::sqlite::{MAGIC, Sqlite};
use crate::source::{share, sheet};

#[derive(PartialEq)]
enum Format {
    Sqlite,
    Script,
    Xml,
    Sheet,
}

impl Format {
    /// By the content where that tells, and otherwise by the name.
    fn of(input: &Input, ending: &str) -> Self {
        let is_mark = |byte: &u8| b" \t\r\n\0\xef\xbb\xbf\xfe\xff".contains(byte);
        match ending {
            _ if input.bytes.starts_with(MAGIC) => Self::Sqlite,
            "sqlite" | "sqlite3" | "db" => Self::Sqlite,
            "sql" => Self::Script,
            "csv" | "tsv" => Self::Sheet,
            _ if ending == "xml" || input.bytes.iter().find(|it| !is_mark(it)) == Some(&b'<') => {
                Self::Xml
            }
            _ => Self::Sheet,
        }
    }
}

pub(super) fn spec(
    name: &Located<String>,
    setting: &Setting,
    in_place: bool,
    backend: Backend,
    warnings: &mut Vec<String>,
) -> Result<SourceSpec, Fault> {
    let is_fine = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if name.is_empty() || name.len() > 64 || !name.chars().all(is_fine) {
        return Err(name.fault(format!(
            "{} cannot name a source: use up to 64 letters, digits, `-`, `_` and `.`",
            cite(name)
        )));
    }
    let source = Source::of(setting)?;
    let (content, in_place) = match (&source.file, &source.url) {
        (Some(file), None) => file_content(file, &source, source.in_place.unwrap_or(in_place))?,
        (None, Some(url)) => (server_content(name, url, backend, warnings)?, None),
        _ => return Err(setting.fault("a source has either a `file` or a `url`")),
    };
    let mut refused = source.refuses;
    if (source.share.is_some() || matches!(content, Content::Xml(_)))
        && !refused.contains(&Operation::Schema)
    {
        refused.push(Operation::Schema);
    }
    Ok(SourceSpec {
        name: name.value.clone(),
        content,
        in_place,
        shared: source.share.map(|it| it.value),
        refused,
    })
}

fn server_content(
    name: &str,
    url: &Located<String>,
    backend: Backend,
    warnings: &mut Vec<String>,
) -> Result<Content, Fault> {
    if url.contains("://") && !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(url.fault("the only URLs that can be sources begin with `postgresql://`"));
    }
    let config: postgres::Config = url.parse().map_err(|error: postgres::Error| {
        url.fault(
            std::error::Error::source(&error)
                .map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")),
        )
    })?;
    if backend.keeps_virtual_time() {
        return Err(url
            .fault("a run in virtual time cannot use a PostgreSQL server, which runs in real time")
            .help("use a real-time backend"));
    } else if config.get_hosts().iter().all(|host| matches!(host, postgres::config::Host::Tcp(_))) {
        warnings.push(format!("agents: a node in a namespace can reach `{name}` only by a Unix socket: write `host=/FOLDER` in its URL"));
    }
    Ok(Content::Postgres(url.value.clone()))
}

fn file_content(
    file: &FileName,
    source: &Source,
    in_place: bool,
) -> Result<(Content, Option<PathBuf>), Fault> {
    let input = file.read()?;
    let path = PathBuf::from(file.full_path());
    let part =
        |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().into_owned();
    let written = Path::new(file.written());
    let ending = part(written.extension()).to_lowercase();
    let fault = |cause: String| Fault::new(cause).in_file(&input.name);
    let format = Format::of(&input, &ending);
    let is_json = format == Format::Sheet && input.bytes.trim_ascii_start().starts_with(b"{");
    if in_place && (format == Format::Script || is_json || !path.is_file()) {
        let cause = format!(
            "{} cannot be changed in place: only SQLite, XML and CSV files on the disk can",
            cite(file.written())
        );
        return Err(file.place().fault(cause).help("give this source `in_place: false`"));
    }
    let mut database = match format {
        Format::Xml => {
            if let Some(share) = &source.share {
                return Err(share.fault("an XML file has no tables, and is shared whole"));
            }
            let text = xml::declare_utf8(input.text()?)
                .map_err(|error| fault(error.cause).on_line(error.line))?;
            xml::read(&text)
                .map_err(|error| fault(error.cause).quoting(&text, error.line, error.column))?;
            return Ok((Content::Xml(text), in_place.then_some(path)));
        }
        Format::Sqlite => sqlite(&input, &path).map_err(fault)?,
        Format::Script => Sqlite::from_script(&input.text()?)
            .map_err(|(cause, line)| line.into_iter().fold(fault(cause), Fault::on_line))?,
        Format::Sheet => {
            let table = Table::read(&input)?;
            let cells = Table::cells(&input)?;
            sheet::import(&part(written.file_stem()), &table, &cells, &input.text()?)
                .map_err(fault)?
        }
    };
    let mut tables = database
        .check()
        .map_err(|cause| fault(format!("this is no sound SQLite database: {cause}")))?;
    if let Some(shared) = &source.share {
        share(&mut tables, shared).map_err(|cause| shared.fault(cause))?;
    }
    let content = match format {
        Format::Sqlite if in_place => Content::Sqlite(Vec::new()),
        Format::Sheet => Content::Csv(database.image().map_err(fault)?),
        _ => Content::Sqlite(database.image().map_err(fault)?),
    };
    Ok((content, in_place.then_some(path)))
}

/// The file alone lacks the commits in a write-ahead log, and may hold half of one if it has a
/// rollback journal. So a file with either is read through a copy of both, which SQLite recovers.
fn sqlite(input: &Input, path: &Path) -> Result<Sqlite, String> {
    let beside = |path: &Path, ending: &str| PathBuf::from(format!("{}{ending}", path.display()));
    let Some(ending) = ["-wal", "-journal"]
        .into_iter()
        .find(|it| beside(path, it).metadata().is_ok_and(|it| it.len() > 0))
    else {
        return Sqlite::from_image(&input.bytes);
    };
    let failure = |error| format!("cannot copy it with its `{ending}` file: {error}");
    let folder = tempfile::tempdir().map_err(failure)?;
    let copy = folder.path().join("copy");
    std::fs::write(&copy, &input.bytes)
        .and_then(|()| std::fs::write(beside(&copy, ending), std::fs::read(beside(path, ending))?))
        .map_err(failure)?;
    let image = Sqlite::from_file(&copy, OpenFlags::SQLITE_OPEN_READ_WRITE)?.image()?;
    Sqlite::from_image(&image)
}
