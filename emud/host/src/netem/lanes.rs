//! One receiver's lanes, and which links use them.

use super::Impairment;

/// What the kernel must be told before a lane can be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LaneState {
    Ready,
    /// It was idle, and needs its new settings.
    Reused,
    New,
}

struct Lane {
    settings: Impairment,
    links: u32,
}

/// They count from 1.
#[derive(Default)]
pub(super) struct Lanes(Vec<Lane>);

impl Lanes {
    pub(super) fn leave(&mut self, lane: u16) {
        self.0[usize::from(lane) - 1].links -= 1;
    }

    /// Finds a lane for a link, which has just `left` one if it is only changing.
    pub(super) fn join(&mut self, wanted: Impairment, left: Option<u16>) -> (u16, LaneState) {
        let (index, state) =
            if let Some(alike) = self.0.iter().position(|lane| lane.settings == wanted) {
                (alike, LaneState::Ready)
            } else if let Some(idle) = self.find_idle(left) {
                self.0[idle].settings = wanted;
                (idle, LaneState::Reused)
            } else {
                self.0.push(Lane { settings: wanted, links: 0 });
                (self.0.len() - 1, LaneState::New)
            };
        self.0[index].links += 1;
        (index as u16 + 1, state)
    }

    /// A link that keeps its own lane needs no new rule, so that one comes first.
    fn find_idle(&self, own: Option<u16>) -> Option<usize> {
        let own = own.map(|lane| usize::from(lane) - 1);
        own.into_iter().chain(0..self.0.len()).find(|index| self.0[*index].links == 0)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn alike_links_share_a_lane_and_only_an_idle_lane_changes() {
        let lossy =
            |loss| Impairment { delay: Duration::ZERO, jitter: Duration::ZERO, loss, bursts: None };
        let mut lanes = Lanes::default();
        assert_eq!(lanes.join(lossy(0.1), None), (1, LaneState::New));
        assert_eq!(lanes.join(lossy(0.1), None), (1, LaneState::Ready));
        lanes.leave(1);
        assert_eq!(lanes.join(lossy(0.2), Some(1)), (2, LaneState::New));
        lanes.leave(1);
        lanes.leave(2);
        assert_eq!(lanes.join(lossy(0.3), Some(2)), (2, LaneState::Reused));
        assert_eq!(lanes.join(lossy(0.1), None), (1, LaneState::Ready));
    }
}
