//! One receiver's lanes, and which links use them.

use super::Impairment;

/// What the kernel must be told before a lane can be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Vacancy {
    Ready,
    /// It was idle, and needs its new settings.
    Reused,
    New,
}

/// Each lane's settings and its number of links. They count from 1.
#[derive(Default)]
pub(super) struct Lanes(Vec<(Impairment, u32)>);

impl Lanes {
    pub(super) fn leave(&mut self, lane: u16) {
        self.0[usize::from(lane) - 1].1 -= 1;
    }

    /// Finds a lane for a link, which has just `left` one if it is only changing.
    pub(super) fn join(&mut self, wanted: Impairment, left: Option<u16>) -> (u16, Vacancy) {
        let alike = self.0.iter().position(|(settings, _)| *settings == wanted);
        let mut candidates =
            left.map(|lane| usize::from(lane) - 1).into_iter().chain(0..self.0.len());
        let (index, vacancy) = match (alike, candidates.find(|index| self.0[*index].1 == 0)) {
            (Some(index), _) => (index, Vacancy::Ready),
            (None, Some(index)) => (index, Vacancy::Reused),
            (None, None) => {
                self.0.push((wanted, 0));
                (self.0.len() - 1, Vacancy::New)
            }
        };
        self.0[index] = (wanted, self.0[index].1 + 1);
        (index as u16 + 1, vacancy)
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
        assert_eq!(lanes.join(lossy(0.1), None), (1, Vacancy::New));
        assert_eq!(lanes.join(lossy(0.1), None), (1, Vacancy::Ready));
        lanes.leave(1);
        assert_eq!(lanes.join(lossy(0.2), Some(1)), (2, Vacancy::New));
        lanes.leave(1);
        lanes.leave(2);
        assert_eq!(lanes.join(lossy(0.3), Some(2)), (2, Vacancy::Reused));
        assert_eq!(lanes.join(lossy(0.1), None), (1, Vacancy::Ready));
    }
}
