//! `emud trace convert`.

use std::fs::Permissions;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use emud_mobility::trace::{Trace, write};
use emud_runner::caller;
use emud_runner::status::Error;
use emud_world::{Fault, Metres, Point};

use crate::cli::trace::{Reading, Target};
use crate::terminal;

const STANDARD_OUTPUT: &str = "-";

/// Refuses, before a long read, to write over something.
pub(super) fn check(out: &Path, reading: &Reading, force: bool) -> Result<(), Fault> {
    let fault = |cause: &str| Fault::new(cause).in_file(out.display().to_string());
    if out == STANDARD_OUTPUT || out.symlink_metadata().is_err() {
        Ok(())
    } else if out.canonicalize().ok() == reading.file.canonicalize().ok() {
        Err(fault("this is the trace that is being read").help("write to another file"))
    } else if !out.is_file() {
        Err(fault("this is not a file").help("name a file, or `-` for standard output"))
    } else if force {
        Ok(())
    } else {
        Err(fault("this file exists already").help("add `--force` to replace it"))
    }
}

fn target(trace: &Trace, out: &Path, range: Option<Metres>) -> Result<Target, Fault> {
    let ending = out.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match ending.as_str() {
        "ns_movements" | "ns2" | "ns" | "tcl" | "scen" => Ok(Target::Ns2),
        "contacts" => Ok(Target::Contacts),
        _ if range.is_some() || super::need_positions(trace).is_err() => Ok(Target::Contacts),
        "csv" => Ok(Target::Csv),
        _ => Err(Fault::new("its name does not say what to write").in_file(out.display().to_string())
            .help("end it in `.ns_movements` or `.csv`, or add `--to ns2`, `--to csv` or `--to contacts`")),
    }
}

pub(super) fn convert(
    trace: &Trace,
    out: &Path,
    to: Option<Target>,
    range: Option<Metres>,
    force: bool,
) -> Result<(), Error> {
    let target = to.map_or_else(|| target(trace, out, range), Ok)?;
    let mut contacts = Vec::new();
    if target == Target::Contacts {
        let help = "give the distance within which nodes meet, as in `--range 125m`";
        contacts = super::contacts(trace, range)?
            .ok_or_else(|| Fault::new("this trace has positions, but no links").help(help))?;
    } else if range.is_some() {
        return Err(Fault::new("a range is for writing contacts").in_file("--range").into());
    } else {
        super::need_positions(trace)?;
        let unplaced = trace.nodes.iter().filter(|node| node.trajectory.is_none()).count();
        (unplaced > 0).then(|| {
            terminal::warn(format_args!("{unplaced} nodes have no position, and are left out"))
        });
    }
    warn_of_losses(trace, target, range);
    let write = |to: &mut dyn Write| match target {
        Target::Ns2 => write::ns2(trace, BufWriter::new(to)),
        Target::Csv => write::csv(trace, to),
        Target::Contacts => write::contacts(trace, &contacts, to),
    };
    if out == STANDARD_OUTPUT {
        let written = write(&mut IgnoreBrokenPipe(io::stdout().lock()));
        return written.map_err(Error::writing(Path::new("standard output")));
    }
    // It gets its name only once it is whole.
    let save = || {
        let folder =
            out.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let mut draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        write(draft.as_file_mut())?;
        draft.as_file().sync_all()?;
        if force { draft.persist(out) } else { draft.persist_noclobber(out) }
            .map_err(|error| error.error)
    };
    save().map_err(Error::writing(out))?;
    caller::hand_over(out);
    Ok(())
}

/// Says what other tools will not find in the file as it is in the trace.
fn warn_of_losses(trace: &Trace, target: Target, range: Option<Metres>) {
    if target == Target::Ns2 {
        let Point { x, y } = write::ns2_offset(trace);
        if x + y > 0.0 {
            terminal::warn(format_args!(
                "ns-2 takes no negative positions, so all are moved by {x} m in x and {y} m in y"
            ));
        }
        if trace.nodes.iter().any(|node| !node.presence.is_constant()) {
            terminal::warn("some nodes come or go, and in ns-2 and ns-3 they are always present");
        }
        let mut courses = trace.nodes.iter().flat_map(|node| &node.trajectory);
        if courses.any(|path| path.waypoints().windows(2).any(|leg| leg[0].height != leg[1].height))
        {
            terminal::warn(
                "some nodes climb or descend, and in ns-2 and ns-3 each keeps its first height",
            );
        }
    }
    if target != Target::Contacts && !trace.links.is_empty() {
        terminal::warn("the trace's links are left out");
    } else if range.is_none() && trace.links.iter().any(|link| link.quality.is_some()) {
        terminal::warn("the links' delays and losses are left out");
    }
}

/// A reader that has gone away, such as `head`, is no error.
struct IgnoreBrokenPipe<W>(W);

fn unless_gone<T>(outcome: io::Result<T>, instead: T) -> io::Result<T> {
    outcome.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { Ok(instead) } else { Err(error) }
    })
}

impl<W: Write> Write for IgnoreBrokenPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_gone(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_gone(self.0.flush(), ())
    }
}
