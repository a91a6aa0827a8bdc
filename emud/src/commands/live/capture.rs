//! `emud capture`.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::UNIX_EPOCH;

use emud_control::messages::{InterfaceReport, Reply, Request};
use emud_host::{Filter, Interrupts, NodeTap};
use emud_report::Stream;
use emud_runner::status::{Error, Status};
use emud_scenario::Network;
use emud_world::{Fault, cite};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::call::{self, Call};
use crate::cli::live::Capture;
use crate::terminal;

/// So many frames are written before anything else gets its turn.
const BURST: usize = 1024;

/// Which of the file's interfaces each of the node's goes to.
struct Sorting {
    /// Those of the file: `node` or `node@network`, as in a run's capture.
    names: Vec<String>,
    /// The kernel's index of each in the node.
    indexes: Vec<Option<u32>>,
    /// Where the frames of any other go, such as those of a tunnel.
    rest: Option<u32>,
}

impl Sorting {
    fn new(options: &Capture, own: &[InterfaceReport], tap: &NodeTap) -> Result<Self, Fault> {
        let Capture { node, network: only, .. } = options;
        let mut sorting = Self { names: Vec::new(), indexes: Vec::new(), rest: None };
        if only.is_none() {
            sorting = Self { names: vec![node.clone()], indexes: vec![None], rest: Some(0) };
        }
        for InterfaceReport { name, network, .. } in own {
            let is_default = network == Network::DEFAULT_NAME;
            if only.as_ref().map_or(!is_default, |only| only == network) {
                sorting.names.push(if is_default {
                    node.clone()
                } else {
                    format!("{node}@{network}")
                });
                sorting.indexes.push(tap.index_of(name));
            }
        }
        match only {
            Some(only) if sorting.names.is_empty() => {
                let fault = Fault::new(format!("`{node}` is not on a network {}", cite(only)));
                Err(fault
                    .suggest(only, own.iter().map(|it| it.network.as_str()))
                    .in_file("--network"))
            }
            _ => Ok(sorting),
        }
    }

    fn place(&self, index: u32) -> Option<u32> {
        let known = self.indexes.iter().position(|own| *own == Some(index));
        known.map(|place| place as u32).or(self.rest)
    }
}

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
    let Reply::Interfaces(interfaces) = call.reply()? else {
        return Err(call::unexpected_reply());
    };
    let mut tap = NodeTap::new(call.attached.pop().ok_or_else(call::unexpected_reply)?)?;
    let sorting = Sorting::new(options, &interfaces, &tap)?;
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
        let mut stream = Stream::new(BufWriter::new(&file), &sorting.names)?;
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
                        if let Some(place) = sorting.place(seen.interface)
                            && filter.as_ref().is_none_or(|filter| filter.passes(seen.bytes))
                        {
                            let stamp = seen.stamp.duration_since(UNIX_EPOCH).unwrap_or_default();
                            written = stream.write(place, stamp, seen.bytes, seen.length);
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
