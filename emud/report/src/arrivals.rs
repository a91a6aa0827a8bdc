//! `arrivals.csv`: the datagrams of `traffic` that came from other machines of a field test.
//!
//! Their two times are on different clocks, so only the merge can make latencies of them.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use emud_core::traffic::Arrival;
use emud_world::{NodeId, Time};

use crate::files;

const HEADER: &str = "sender,sent_ns,arrived_ns,flow\n";

/// Appends to `arrivals.csv`, which it makes when there is something to write.
pub struct ArrivalLog {
    path: PathBuf,
    file: Option<File>,
}

impl ArrivalLog {
    /// For the results folder `dir`.
    pub fn new(dir: &Path) -> Self {
        Self { path: dir.join(files::ARRIVALS), file: None }
    }

    /// Hands these to the kernel, so that they outlast a run that is killed.
    pub fn write(&mut self, arrivals: &[Arrival]) -> io::Result<()> {
        if arrivals.is_empty() {
            return Ok(());
        }
        let mut lines = Vec::new();
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                lines.extend(HEADER.as_bytes());
                self.file.insert(File::create_new(&self.path)?)
            }
        };
        for Arrival { sender, flow, sent, arrived } in arrivals {
            let flow = flow.map(|flow| flow.to_string()).unwrap_or_default();
            writeln!(lines, "{},{},{},{flow}", sender.0, sent.nanos(), arrived.nanos())?;
        }
        file.write_all(&lines)
    }
}

/// Gives `take` each arrival in the folder `dir`. Lines that are cut short or damaged are left out.
pub(crate) fn each(dir: &Path, mut take: impl FnMut(Arrival)) {
    let Ok(mut file) = File::open(dir.join(files::ARRIVALS)).map(BufReader::new) else { return };
    let mut line = Vec::new();
    while file.read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if let Some(arrival) = read_line(&line) {
            take(arrival);
        }
        line.clear();
    }
}

fn read_line(line: &[u8]) -> Option<Arrival> {
    let mut fields = str::from_utf8(line).ok()?.strip_suffix('\n')?.trim_end().split(',');
    Some(Arrival {
        sender: NodeId(fields.next()?.parse().ok()?),
        sent: Time::from_nanos(fields.next()?.parse().ok()?),
        arrived: Time::from_nanos(fields.next()?.parse().ok()?),
        flow: fields.next().and_then(|flow| flow.parse().ok()),
    })
}
