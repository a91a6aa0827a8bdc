//! Which of the metrics that every run has mean anything in this one.

use emud_core::NET;

use super::Page;
use crate::summary::LAG_LIMITS;

impl Page<'_> {
    /// Whether a metric is about something that the run had.
    pub(super) fn applies(&self, metric: &str) -> bool {
        let evidence = self.evidence;
        let is_simulated = self.run.backend == "sim";
        let mut datagrams = evidence.flows.iter().filter(|flow| !flow.kind.is_tcp());
        if let Some((tag, ..)) = LAG_LIMITS.iter().find(|(tag, ..)| metric.starts_with(tag)) {
            return !is_simulated && self.latencies.contains_key(*tag);
        }
        match metric.split_once('.').unwrap_or_default() {
            (NET, _) => !evidence.protocols.is_empty(),
            ("medium", "dropped.collision") => evidence.contention.is_some(),
            ("medium", "dropped.host" | "dropped.oversize") => !is_simulated,
            // It is `medium.frames_sent` under another name.
            ("capture", "frames") => false,
            ("traffic", "broadcasts_sent" | "broadcasts_received") => {
                datagrams.any(|flow| flow.to.is_none())
            }
            ("traffic", "sent" | "delivered" | "throughput") => {
                datagrams.any(|flow| flow.to.is_some())
            }
            _ => true,
        }
    }
}
