//! `emud capture`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::UNIX_EPOCH;

use emud_control::messages::Request;
use emud_host::{Filter, Interrupts, NodeTap};
use emud_report::Stream;
use emud_runner::status::{Error, Status};
use emud_world::Fault;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::call::{self, Call};
use crate::cli::live::Capture;
use crate::terminal;

/// So many frames are written before anything else gets its turn.
const BURST: usize = 1024;

pub(super) fn capture(options: &Capture) -> Result<Status, Error> {
    let expression = options.filter.clone().unwrap_or_else(|| options.expression.join(" "));
    let filter =
        (!expression.trim().is_empty()).then(|| Filter::compile(&expression)).transpose()?;
    let filter = filter
        .transpose()
        .map_err(|fault| fault.in_file("filter").help("`man pcap-filter` has the language"))?;
    let path = options.write.as_deref().filter(|path| *path != Path::new("-"));
    if path.is_none() && io::stdout().is_terminal() {
        let fault = Fault::new("a capture is not for a terminal to show");
        return Err(fault
            .help("add `| wireshark -k -i -` or `| tshark -r -`, or use `--write FILE`")
            .into());
    }
    let mut call = Call::to(&options.run, &Request::Capture(options.node.clone()), &[])?;
    call.reply()?;
    let mut tap = NodeTap::new(call.attached.pop().ok_or_else(call::unexpected_reply)?)?;
    let file = match path {
        Some(path) => File::create_new(path).map_err(|error| {
            Fault::new(format!("cannot create `{}`: {error}", path.display())).in_file("--write")
        })?,
        None => io::stdout()
            .as_fd()
            .try_clone_to_owned()
            .map_err(Error::trying("use standard output"))?
            .into(),
    };
    let interrupts = Interrupts::catch()?;
    terminal::tell(format_args!("capturing in {}", options.node));

    let mut count = 0;
    let most = options.count.map_or(u64::MAX, u64::from);
    let mut copy = || -> io::Result<()> {
        let mut stream = Stream::new(BufWriter::new(&file), &options.node)?;
        loop {
            stream.output().flush()?;
            let mut sources =
                [call.connection.0.as_fd(), interrupts.as_fd(), tap.as_fd(), file.as_fd()]
                    .map(|source| PollFd::new(source, PollFlags::POLLIN));
            // Of the output, only that its reader has gone.
            sources[3].set_events(PollFlags::empty());
            poll(&mut sources, PollTimeout::NONE)?;
            let [has_ended, is_interrupted, _, is_unread] =
                sources.map(|source| source.any() == Some(true));
            let is_last = has_ended || is_interrupted || is_unread;
            for _ in 0..if is_last { 4 * BURST } else { BURST } {
                let mut written = Ok(());
                let any = count < most
                    && tap.receive(|seen| {
                        if filter.as_ref().is_none_or(|filter| filter.passes(seen.bytes)) {
                            let stamp = seen.stamp.duration_since(UNIX_EPOCH).unwrap_or_default();
                            written = stream.write(stamp, seen.bytes, seen.length);
                            count += 1;
                        }
                    });
                written?;
                if !any {
                    break;
                }
            }
            if is_last || count == most {
                return stream.output().flush();
            }
        }
    };
    match copy() {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            return Err(Error::writing(path.unwrap_or(Path::new("standard output")))(error));
        }
        _ => {
            terminal::tell(format_args!("{} captured", terminal::counted(count as usize, "frame")))
        }
    }
    if let Ok(missed @ 1..) = tap.missed() {
        terminal::warn(format_args!(
            "{missed} frames came faster than they were read, and are missing"
        ));
    }
    Ok(Status::Success)
}
