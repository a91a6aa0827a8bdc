//! `capture.pcapng`: each transmitted frame once, on an interface named after its sender.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use emud_world::{NodeId, Time};
use pcap_file::DataLink;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::{Block, PcapNgReader, PcapNgWriteError, PcapNgWriter};

use super::Tally;

const BUFFER: usize = 256 << 10;
/// The bytes of a packet block other than its frame.
const BLOCK_OVERHEAD: u64 = 32;

/// How much to capture.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CaptureSettings {
    /// The file stops at the first frame that would take it past this many bytes.
    pub limit: u64,
}

/// Writes the capture, and keeps a tally that stays exact whatever becomes of the file.
pub struct Recorder {
    writer: PcapNgWriter<BufWriter<File>>,
    /// How many more bytes the file may take.
    room: u64,
    tally: Tally,
}

impl Recorder {
    /// Starts a capture of the nodes with these `names`. `epoch` is the time of day at time 0.
    pub fn create(
        path: &Path,
        names: &[String],
        epoch: SystemTime,
        settings: CaptureSettings,
    ) -> io::Result<Self> {
        let file = BufWriter::with_capacity(BUFFER, File::create(path)?);
        let mut writer = PcapNgWriter::new(file).map_err(into_io)?;
        let mut written = writer.get_ref().buffer().len();
        for name in names {
            let options = vec![
                InterfaceDescriptionOption::IfName(name.into()),
                InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
            ];
            let block =
                InterfaceDescriptionBlock { linktype: DataLink::ETHERNET, snaplen: 0, options };
            written += writer.write_pcapng_block(block).map_err(into_io)?;
        }
        let tally = Tally::new(epoch.duration_since(UNIX_EPOCH).unwrap_or_default());
        Ok(Self { writer, room: settings.limit.saturating_sub(written as u64), tally })
    }

    /// Adds one Ethernet frame. After an error the frame is still counted, as are later ones.
    pub fn record(&mut self, time: Time, sender: NodeId, frame: &[u8]) -> io::Result<()> {
        self.tally.count(time, sender, frame);
        let size = BLOCK_OVERHEAD + frame.len().next_multiple_of(4) as u64;
        self.tally.capture_cut_short |= size > self.room;
        if self.tally.capture_cut_short {
            return Ok(());
        }
        self.room -= size;
        let written = self.writer.write_pcapng_block(EnhancedPacketBlock {
            interface_id: sender.0,
            timestamp: self.tally.epoch.saturating_add(time - Time::ZERO),
            original_len: frame.len() as u32,
            data: frame.into(),
            options: Vec::new(),
        });
        self.tally.capture_cut_short = written.is_err();
        written.map(drop).map_err(into_io)
    }

    /// The count so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Makes sure that the capture is on the disk.
    pub fn finish(self) -> io::Result<Tally> {
        self.writer.into_inner().into_inner()?.sync_data()?;
        Ok(self.tally)
    }
}

fn into_io(error: PcapNgWriteError) -> io::Error {
    match error {
        PcapNgWriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}

/// A capture's frames, each with its time and sender, as far as they can be read.
pub(crate) struct Frames {
    /// Absent once the file has proved missing or damaged.
    reader: Option<PcapNgReader<File>>,
    epoch: Duration,
}

impl Frames {
    pub(crate) fn open(path: &Path, epoch: Duration) -> Self {
        Self { reader: File::open(path).ok().and_then(|file| PcapNgReader::new(file).ok()), epoch }
    }

    /// Lends the next frame to `take`.
    fn next_with<T>(&mut self, take: impl FnOnce(Time, NodeId, &[u8]) -> T) -> Option<T> {
        while let Ok((block, _)) = self.reader.as_mut()?.next_block()? {
            if let Block::EnhancedPacket(packet) = block {
                let time = Time::ZERO + packet.timestamp.saturating_sub(self.epoch);
                return Some(take(time, NodeId(packet.interface_id), &packet.data));
            }
        }
        self.reader = None;
        None
    }
}

impl Iterator for Frames {
    type Item = (Time, NodeId, Vec<u8>);

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(|time, sender, frame| (time, sender, frame.into()))
    }
}

/// Counts the capture that `kept` was made with, and says whether damage stopped the count.
pub(super) fn count(path: &Path, kept: &Tally) -> (Tally, bool) {
    let (mut tally, mut frames) = (Tally::new(kept.epoch), Frames::open(path, kept.epoch));
    while frames.next_with(|time, sender, frame| tally.count(time, sender, frame)).is_some() {}
    (tally, frames.reader.is_none())
}
