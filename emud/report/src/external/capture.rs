//! pcap and pcapng files. Only their framing has to be right: what is in a frame never stops the count.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Read;
use std::time::Duration;

use emud_world::{Fault, InterfaceId, MAX_NODES, Source, Time};
use pcap_file::Endianness;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::{PcapNgReader, PcapNgState};

use super::dissect::dissect;
use crate::Tally;

const PCAPNG: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
/// With microseconds and with nanoseconds.
const PCAP: [u32; 2] = [0xa1b2_c3d4, 0xa1b2_3c4d];

/// The frames of some captures, counted.
#[derive(Default)]
pub(super) struct Packets {
    pub(super) tally: Tally,
    /// Their addresses, in the tally's order.
    pub(super) senders: Vec<String>,
    /// From the first frame to the last.
    pub(super) span: Duration,
}

struct Frame<'a> {
    /// Since 1970, if it has one.
    stamp: Option<Duration>,
    link_type: u32,
    captured: &'a [u8],
    /// What it had on the air.
    size: u32,
}

pub(super) fn is_capture(source: &Source) -> bool {
    let magic =
        source.head(4).ok().and_then(|head| <[u8; 4]>::try_from(head).ok()).unwrap_or_default();
    magic == PCAPNG
        || PCAP.iter().any(|own| [own.to_be_bytes(), own.to_le_bytes()].contains(&magic))
}

/// Whether it is damaged or cut short before its first frame.
pub(super) fn breaks_at_once(source: &Source) -> bool {
    let mut has_frames = false;
    let damage = each_frame(source, |_| has_frames = true);
    !has_frames && matches!(damage, Ok(Some(_)))
}

impl Packets {
    pub(super) fn read(sources: &[&Source], gaps: &mut Vec<String>) -> Result<Self, Fault> {
        // Frames need not be in order of time, so the first is known only after one pass.
        let mut first = Duration::MAX;
        let mut last = Duration::ZERO;
        for source in sources {
            let mut count = 0_u64;
            let damage = each_frame(source, |Frame { stamp, .. }| {
                if let Some(stamp) = stamp {
                    first = first.min(stamp);
                    last = last.max(stamp);
                }
                count += 1;
            })?;
            if let Some(why) = damage {
                let name = &source.name;
                gaps.push(format!("{name} is damaged or cut short after frame {count}: {why}"));
            }
        }
        let mut tally = Tally::default();
        let mut ids = BTreeMap::new();
        let mut senders = Vec::new();
        for source in sources {
            each_frame(source, |Frame { stamp, link_type, captured, size }| {
                let (sender, kind) = dissect(link_type, captured);
                if let Some(new) =
                    sender.filter(|sender| senders.len() < MAX_NODES && !ids.contains_key(sender))
                {
                    ids.insert(new, senders.len());
                    senders.push(new.to_string());
                }
                let id = sender.and_then(|sender| ids.get(&sender)).copied().unwrap_or(MAX_NODES);
                let time = Time::ZERO + stamp.unwrap_or_default().saturating_sub(first);
                tally.count(time, InterfaceId::from_index(id), kind, size as usize);
            })?;
        }
        Ok(Self { tally, senders, span: last.saturating_sub(first) })
    }
}

/// Returns what stopped it before the end, if anything did.
fn each_frame(source: &Source, take: impl FnMut(Frame<'_>)) -> Result<Option<String>, Fault> {
    let outcome = if source.head(4)? == PCAPNG {
        pcapng(source.open()?, take)
    } else {
        pcap(source.open()?, take)
    };
    Ok(outcome
        .err()
        .map(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string)))
}

fn pcap(bytes: impl Read, mut take: impl FnMut(Frame<'_>)) -> Result<(), Box<dyn Error>> {
    let mut reader = PcapReader::new(bytes)?;
    let header = reader.header();
    let tick = Duration::from_nanos(if header.ts_resolution == PcapTsResolution::MicroSecond {
        1000
    } else {
        1
    });
    // The upper bits tell of a checksum at the end of each frame.
    let link_type = u32::from(header.datalink) & 0xffff;
    while let Some(packet) = reader.next_raw_packet().transpose()? {
        let stamp = Some(Duration::from_secs(packet.ts_sec.into()) + tick * packet.ts_frac);
        take(Frame { stamp, link_type, captured: &packet.data, size: packet.orig_len });
    }
    Ok(())
}

/// Blocks are taken raw, since an option that is not as it should be is no reason to stop.
fn pcapng(bytes: impl Read, mut take: impl FnMut(Frame<'_>)) -> Result<(), Box<dyn Error>> {
    const OBSOLETE: u32 = 2;
    const SIMPLE: u32 = 3;
    const ENHANCED: u32 = 6;
    let mut reader = PcapNgReader::new(bytes)?;
    while let Some((block, state)) = reader.next_raw_block().transpose()? {
        let is_big = state.endianness() == Endianness::Big;
        let word = |index: usize| {
            let bytes = block
                .body
                .get(4 * index..)
                .and_then(|rest| rest.first_chunk())
                .ok_or("a frame's block is too short")?;
            Ok::<_, &str>(if is_big {
                u32::from_be_bytes(*bytes)
            } else {
                u32::from_le_bytes(*bytes)
            })
        };
        let interface = match block.type_ {
            SIMPLE => {
                let size = word(0)?;
                let link_type = link_type(state, 0)?;
                take(Frame { stamp: None, link_type, captured: &block.body[4..], size });
                continue;
            }
            OBSOLETE if is_big => word(0)? >> 16,
            OBSOLETE => word(0)? & 0xffff,
            ENHANCED => word(0)?,
            _ => continue,
        };
        let size = word(4)?;
        let link_type = link_type(state, interface)?;
        let captured =
            block.body[20..].get(..word(3)? as usize).ok_or("a frame is longer than its block")?;
        take(Frame {
            stamp: state.decode_timestamp(interface, word(1)?, word(2)?).ok(),
            link_type,
            captured,
            size,
        });
    }
    Ok(())
}

fn link_type(state: &PcapNgState, interface: u32) -> Result<u32, &'static str> {
    Ok(state
        .interfaces()
        .get(interface as usize)
        .ok_or("a frame names an unknown interface")?
        .linktype
        .into())
}
