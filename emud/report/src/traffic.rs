//! Every transmitted frame: captured, counted, and the two checked against each other.

mod capture;
mod framing;
mod kind;
mod tally;

use std::path::Path;

use emud_core::Registry;
use emud_scenario::CaptureMode;

pub(crate) use capture::Frames;
pub use capture::{Recorder, Stream};
pub use framing::{Headers, datagram_in};
pub(crate) use kind::Kind;
pub use tally::{Tally, TallyChange, Volume};

use crate::{Ending, Evidence, files};

/// A run's traffic figures.
pub(crate) struct Traffic {
    pub(crate) tally: Tally,
    /// A sentence on where they come from.
    pub(crate) source: &'static str,
}

/// The frames of one kind.
pub(crate) struct Flow<'a> {
    pub(crate) protocol: String,
    pub(crate) message: String,
    /// For each of the tally's buckets, as far as the last that has any.
    pub(crate) buckets: &'a [Volume],
}

impl Traffic {
    /// Counts the capture if it is whole, and otherwise takes the tally's word.
    pub(crate) fn read(dir: &Path, evidence: &Evidence, warnings: &mut Vec<String>) -> Self {
        let kept = &evidence.tally;
        let frames = kept.total().frames;
        let sent = evidence.medium.frames_sent;
        if frames != sent && !matches!(evidence.ending, Ending::Broke(_) | Ending::CutShort) {
            warnings.push(format!("the medium sent {sent} frames, but {frames} were recorded"));
        }
        let from_tally = |source| Self { tally: kept.clone(), source };
        let path = dir.join(files::CAPTURE);
        if kept.capture_mode == CaptureMode::None {
            return from_tally("From exact counters, since the scenario asks for no capture.");
        } else if kept.capture_cut_short {
            return from_tally("From exact counters, since the capture was cut short.");
        } else if evidence.ending == Ending::CutShort {
            return from_tally("From exact counters, since the run was cut short.");
        } else if !path.exists() {
            return from_tally("From exact counters, since the capture has been deleted.");
        }
        let (found, is_damaged) = capture::count(&path, kept);
        let Volume { frames: found_frames, bytes: found_bytes } = found.total();
        let frames = kept.captured.frames;
        if is_damaged || found_frames < frames {
            warnings.push(format!(
                "capture.pcapng is cut short or damaged after {found_frames} of {frames} frames, \
                 so the traffic figures come from counters"
            ));
            from_tally("From exact counters, since the capture is damaged.")
        } else if !kept.is_capture_whole() {
            if found.captured != kept.captured {
                warnings.push(format!(
                    "capture.pcapng stands for {found_frames} frames of {found_bytes} bytes, but \
                     {frames} frames of {} bytes went into it",
                    kept.captured.bytes
                ));
            }
            from_tally(match kept.capture_mode {
                CaptureMode::Sampled => "From exact counters, since the capture is a sample.",
                _ => "From exact counters, since the capture holds headers only.",
            })
        } else if found != *kept {
            warnings.push(format!(
                "capture.pcapng ({found_frames} frames, {found_bytes} bytes) disagrees with the \
                 counters ({frames} frames, {} bytes) in size, time, sender or kind",
                kept.total().bytes
            ));
            Self { tally: found, source: "From the capture, which disagrees with the counters." }
        } else {
            Self { tally: found, source: "From the capture, which agrees with the counters." }
        }
    }

    pub(crate) fn flows(&self, registry: Registry<'_>) -> Vec<Flow<'_>> {
        let flow = |(kind, buckets): (&Kind, _)| {
            let (protocol, message) = kind.names(registry);
            Flow { protocol, message, buckets }
        };
        self.tally.kinds().map(flow).collect()
    }
}

impl Flow<'_> {
    pub(crate) fn total(&self) -> Volume {
        self.buckets.iter().copied().sum()
    }
}
