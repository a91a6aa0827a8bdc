//! A station's frames: those that wait, and those that it is trying to get through.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use emud_world::{BitRate, InterfaceId};

use super::timing::Rules;
use crate::modes::Mode;
use crate::{Counts, MediumFrame};

/// How far a block ACK reaches beyond the first frame that is still missing.
const BLOCK_ACK_WINDOW: usize = 64;
const MOST_AGGREGATED_BYTES: usize = 65_535;
const LONGEST_AGGREGATE: Duration = Duration::from_micros(5484);
/// What precedes each frame of an aggregate, which is padded to a multiple of this too.
const DELIMITER: usize = 4;

/// A frame with the rate that it came with, unless that is to be chosen for each attempt.
pub(super) type Queued<F> = (F, Option<BitRate>);

/// A frame that has been tried. It also stands for what its receivers remember of it.
pub(super) struct Mpdu<F> {
    pub(super) frame: F,
    failures: u32,
    /// Its bytes within the present attempt, which are none if it has no part in that.
    pub(super) bytes: Range<usize>,
    /// Whether it has been acknowledged, or given up.
    is_done: bool,
    /// Whether its addressee has it.
    pub(super) has_arrived: bool,
    /// Its link's delay, while the addressee holds it back for an earlier one.
    pub(super) held: Option<Duration>,
    /// The others that have had it.
    pub(super) overheard_by: Vec<InterfaceId>,
}

pub(super) struct Outbox<F> {
    queue: VecDeque<Queued<F>>,
    /// In order, and all for one addressee at one rate. The first is never done.
    pub(super) window: VecDeque<Mpdu<F>>,
    route: (Option<InterfaceId>, Option<BitRate>),
}

/// How many frames an attempt had, and how many of those were acknowledged.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub(super) sent: u32,
    pub(super) acknowledged: u32,
}

impl<F: MediumFrame> Outbox<F> {
    pub(super) fn new() -> Self {
        Self { queue: VecDeque::new(), window: VecDeque::new(), route: (None, None) }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len() + self.window.iter().filter(|mpdu| !mpdu.is_done).count()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.window.is_empty()
    }

    pub(super) fn push(&mut self, frame: Queued<F>) {
        self.queue.push_back(frame);
    }

    /// The addressee and the rate of the next attempt, and how often its first frame has failed.
    pub(super) fn next(&mut self) -> Option<(Option<InterfaceId>, Option<BitRate>, u32)> {
        if self.window.is_empty() {
            let (frame, rate) = self.queue.front()?;
            self.route = (frame.addressee(), *rate);
        }
        Some((self.route.0, self.route.1, self.window.front().map_or(0, |first| first.failures)))
    }

    /// Puts that attempt together, of at most so many frames. Returns its bytes and its frames.
    pub(super) fn assemble(&mut self, mode: &Mode, most: usize, rules: &Rules) -> (usize, usize) {
        // Frames for others are passed only by a new window, so that their turn comes.
        let may_pass = self.window.is_empty();
        let mut searched = 0;
        let mut length = 0;
        let mut count = 0;
        for mpdu in &mut self.window {
            mpdu.bytes = 0..0;
        }
        for place in 0..BLOCK_ACK_WINDOW {
            let size = match self.window.get(place) {
                Some(mpdu) if mpdu.is_done => continue,
                Some(mpdu) => mpdu.frame.size(),
                None => {
                    let is_ours =
                        |(frame, rate): &Queued<F>| (frame.addressee(), *rate) == self.route;
                    let reach = if may_pass { usize::MAX } else { 1 };
                    let Some(found) = self.queue.range(searched..).take(reach).position(is_ours)
                    else {
                        break;
                    };
                    searched += found;
                    self.queue[searched].0.size()
                }
            };
            // A lone frame has no delimiter, so the second brings both.
            let start = match count {
                0 => 0,
                _ => {
                    usize::next_multiple_of(length, DELIMITER)
                        + DELIMITER * if count == 1 { 2 } else { 1 }
                }
            };
            let end = start + rules.on_air(size);
            if count > 0
                && (end > MOST_AGGREGATED_BYTES || rules.airtime(end, mode) > LONGEST_AGGREGATE)
            {
                break;
            }
            if place == self.window.len() {
                self.window.extend(self.queue.remove(searched).map(|(frame, _)| Mpdu::new(frame)));
            }
            self.window[place].bytes = start..end;
            length = end;
            count += 1;
            if count == most {
                break;
            }
        }
        (length, count)
    }

    /// Ends an attempt, which may have been answered. A group's frame needs no answer.
    pub(super) fn conclude(
        &mut self,
        is_answered: bool,
        rules: &Rules,
        counts: &mut Counts,
    ) -> Tally {
        let mut tally = Tally { sent: 0, acknowledged: 0 };
        for mpdu in self.window.iter_mut().filter(|mpdu| !mpdu.is_done) {
            let is_through = self.route.0.is_none() || (is_answered && mpdu.has_arrived);
            mpdu.is_done = is_through;
            if mpdu.bytes.is_empty() {
                continue;
            }
            mpdu.bytes = 0..0;
            tally.sent += 1;
            if is_through {
                tally.acknowledged += 1;
            } else if mpdu.failures == rules.retries {
                mpdu.is_done = true;
                counts.retry_limit_drops += 1;
            } else {
                mpdu.failures += 1;
                counts.retries += 1;
            }
        }
        tally
    }

    /// The frames that [`Self::release`] is about to forget, though their addressee lacks them.
    pub(super) fn given_up(&self) -> impl Iterator<Item = &F> {
        let done = self.window.iter().take_while(|mpdu| mpdu.is_done && self.route.0.is_some());
        done.filter(|mpdu| !mpdu.has_arrived).map(|mpdu| &mpdu.frame)
    }

    /// Hands over, in order, the frames that the addressee need hold back no longer. Each comes with
    /// its link's delay.
    pub(super) fn release(&mut self, mut hand_over: impl FnMut(InterfaceId, Duration, F)) {
        for mpdu in self.window.iter_mut().take_while(|mpdu| mpdu.has_arrived || mpdu.is_done) {
            if let Some((delay, addressee)) = mpdu.held.take().zip(self.route.0) {
                hand_over(addressee, delay, mpdu.frame.clone());
            }
        }
        while self.window.pop_front_if(|mpdu| mpdu.is_done).is_some() {}
    }

    /// Whether every frame that has been tried is done.
    pub(super) fn has_moved_on(&self) -> bool {
        self.window.iter().all(|mpdu| mpdu.is_done)
    }
}

impl<F> Mpdu<F> {
    fn new(frame: F) -> Self {
        Self {
            frame,
            failures: 0,
            bytes: 0..0,
            is_done: false,
            has_arrived: false,
            held: None,
            overheard_by: Vec::new(),
        }
    }
}
