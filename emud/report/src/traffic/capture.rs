//! `capture.pcapng`: each transmitted frame once, on an interface named after its sender.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use emud_core::wire::HEADER_BYTES;
use emud_scenario::{Capture, CaptureMode};
use emud_world::{InterfaceId, Time};
use pcap_file::DataLink;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};
use pcap_file::pcapng::{Block, PcapNgReader, PcapNgWriteError, PcapNgWriter};

use super::kind::Kind;
use super::{Headers, Tally, Volume, framing};

const BUFFER: usize = 256 << 10;
/// The bytes of a packet block other than its frame.
const BLOCK_OVERHEAD: u64 = 32;

/// Writes the capture, and keeps a tally that stays exact whatever becomes of the file.
pub struct Recorder {
    /// Absent if there is to be no capture.
    writer: Option<PcapNgWriter<BufWriter<File>>>,
    /// How many more bytes the file may take.
    room: u64,
    /// How many frames are passed over after each that is captured, and how many before the next.
    gap: u32,
    to_skip: u32,
    tally: Tally,
}

impl Recorder {
    /// Starts a capture of the interfaces with these `names`. `epoch` is the time of day at time 0.
    pub fn create(
        path: &Path,
        names: &[String],
        epoch: SystemTime,
        Capture { mode, one_in, limit }: Capture,
    ) -> io::Result<Self> {
        // In whole microseconds, a number in `run.json` can hold it exactly.
        let epoch = epoch.duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut tally = Tally::new(Duration::new(epoch.as_secs(), epoch.subsec_micros() * 1000));
        tally.capture_mode = mode;
        let gap = if mode == CaptureMode::Sampled { one_in.get() - 1 } else { 0 };
        let mut recorder = Self { writer: None, room: 0, gap, to_skip: 0, tally };
        if mode == CaptureMode::None {
            return Ok(recorder);
        }
        let file = BufWriter::with_capacity(BUFFER, crate::store::create_private(path)?);
        let writer = recorder.writer.insert(PcapNgWriter::new(file).map_err(into_io)?);
        let mut written = writer.get_ref().buffer().len();
        for name in names {
            written += writer.write_pcapng_block(interface(name)).map_err(into_io)?;
        }
        recorder.room = limit.0.saturating_sub(written as u64);
        Ok(recorder)
    }

    /// Adds the next interface, before any frame of its.
    pub fn add_interface(&mut self, name: &str) -> io::Result<()> {
        let Some(writer) = self.writer.as_mut().filter(|_| !self.tally.capture_cut_short) else {
            return Ok(());
        };
        let written = writer.write_pcapng_block(interface(name));
        self.tally.capture_cut_short = written.is_err();
        self.room = self.room.saturating_sub(written.map_err(into_io)? as u64);
        Ok(())
    }

    /// Adds one Ethernet frame. After an error the frame is still counted, as are later ones.
    pub fn record(&mut self, time: Time, sender: InterfaceId, frame: &[u8]) -> io::Result<()> {
        self.tally.count_frame(time, sender, frame, frame.len());
        if self.takes_next() { self.write(time, sender, frame) } else { Ok(()) }
    }

    /// Adds the frame that would carry a datagram to a `port`. Its `headers` are asked for only if it
    /// is captured.
    pub fn record_datagram(
        &mut self,
        time: Time,
        sender: InterfaceId,
        (port, datagram): (u16, &[u8]),
        headers: impl FnOnce() -> Headers,
    ) -> io::Result<()> {
        let kind = Kind::of_datagram(port, datagram);
        self.tally.count(time, sender, kind, HEADER_BYTES + datagram.len());
        if self.takes_next() {
            self.write(time, sender, &framing::frame(sender, headers(), port, datagram))
        } else {
            Ok(())
        }
    }

    fn takes_next(&mut self) -> bool {
        let is_due = self.to_skip == 0;
        self.to_skip = if is_due { self.gap } else { self.to_skip - 1 };
        is_due && self.writer.is_some() && !self.tally.capture_cut_short
    }

    fn write(&mut self, time: Time, sender: InterfaceId, frame: &[u8]) -> io::Result<()> {
        let Self { writer: Some(writer), room, tally, .. } = self else { return Ok(()) };
        let is_trimmed = tally.capture_mode == CaptureMode::Headers;
        let kept = if is_trimmed { framing::headers(frame) } else { frame };
        let size = BLOCK_OVERHEAD + kept.len().next_multiple_of(4) as u64;
        tally.capture_cut_short = size > *room;
        if tally.capture_cut_short {
            return Ok(());
        }
        *room -= size;
        tally.captured += Volume { frames: 1, bytes: frame.len() as u64 };
        let written = writer.write_pcapng_block(EnhancedPacketBlock {
            interface_id: sender.0,
            timestamp: tally.epoch.saturating_add(time - Time::ZERO),
            original_len: frame.len() as u32,
            data: kept.into(),
            options: Vec::new(),
        });
        tally.capture_cut_short = written.is_err();
        written.map(drop).map_err(into_io)
    }

    /// The count so far.
    pub fn tally(&self) -> &Tally {
        &self.tally
    }

    /// Hands the frames so far to the kernel, where they outlast this process.
    pub fn flush(&mut self) -> io::Result<()> {
        let flushed = self.writer.as_mut().map_or(Ok(()), |writer| writer.get_mut().flush());
        self.tally.capture_cut_short |= flushed.is_err();
        flushed
    }

    /// Makes sure that the capture is on the disk.
    pub fn finish(self) -> io::Result<Tally> {
        if let Some(writer) = self.writer {
            writer.into_inner().into_inner()?.sync_data()?;
        }
        Ok(self.tally)
    }
}

/// A capture for a reader that takes it as it comes.
pub struct Stream<W: io::Write>(PcapNgWriter<W>);

impl<W: io::Write> Stream<W> {
    /// Starts one, on the interfaces with these names.
    pub fn new(output: W, names: &[String]) -> io::Result<Self> {
        let mut writer = PcapNgWriter::new(output).map_err(into_io)?;
        for name in names {
            writer.write_pcapng_block(interface(name)).map_err(into_io)?;
        }
        Ok(Self(writer))
    }

    /// Adds the start of a frame of this `length`, with its interface's place among the names and
    /// its time since 1970.
    pub fn write(
        &mut self,
        interface_id: u32,
        timestamp: Duration,
        start: &[u8],
        length: usize,
    ) -> io::Result<()> {
        let original_len = length as u32;
        let data = start.into();
        let options = Vec::new();
        let block = EnhancedPacketBlock { interface_id, timestamp, original_len, data, options };
        self.0.write_pcapng_block(block).map(drop).map_err(into_io)
    }

    /// What it writes to.
    pub fn output(&mut self) -> &mut W {
        self.0.get_mut()
    }
}

fn interface(name: &str) -> InterfaceDescriptionBlock<'_> {
    let options = vec![
        InterfaceDescriptionOption::IfName(name.into()),
        InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO),
    ];
    InterfaceDescriptionBlock { linktype: DataLink::ETHERNET, snaplen: 0, options }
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

    /// Lends the next frame to `take`, with the size that it had on the air.
    fn next_with<T>(
        &mut self,
        take: impl FnOnce(Time, InterfaceId, &[u8], usize) -> T,
    ) -> Option<T> {
        while let Ok((block, _)) = self.reader.as_mut()?.next_block()? {
            if let Block::EnhancedPacket(packet) = block {
                let time = Time::ZERO + packet.timestamp.saturating_sub(self.epoch);
                let sender = InterfaceId(packet.interface_id);
                let size = packet.original_len as usize;
                return Some(take(time, sender, &packet.data, size));
            }
        }
        self.reader = None;
        None
    }
}

impl Iterator for Frames {
    type Item = (Time, InterfaceId, Vec<u8>);

    fn next(&mut self) -> Option<Self::Item> {
        self.next_with(|time, sender, frame, _| (time, sender, frame.into()))
    }
}

/// Counts the capture that `kept` was made with, and says whether damage stopped the count.
pub(super) fn count(path: &Path, kept: &Tally) -> (Tally, bool) {
    let mut tally = Tally::new(kept.epoch);
    let mut frames = Frames::open(path, kept.epoch);
    let mut count = |time, sender, frame: &[u8], size| {
        tally.count_frame(time, sender, frame, size);
    };
    while frames.next_with(&mut count).is_some() {}
    tally.captured = tally.total();
    (tally, frames.reader.is_none())
}
