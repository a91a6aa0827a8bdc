//! The notices that wait for one HTTP client. They stay until it says that it has them.

use std::collections::VecDeque;
use std::time::Duration;

use emud_core::RequestId;
use emud_world::Time;
use serde_json::{Value, json};

use super::notice::Notice;

/// A request is answered after this long even without news.
const POLL: Duration = Duration::from_secs(20);
/// A client that has not asked for this long is taken to be gone.
const LEASE: Duration = Duration::from_secs(60);
const PAGE: usize = 1000;

pub(super) struct Mailbox {
    notices: VecDeque<Value>,
    /// The number of the first.
    first: u64,
    is_overflown: bool,
    pub(super) has_ended: bool,
    pub(super) request: Option<RequestId>,
    asked: Time,
}

impl Mailbox {
    pub(super) fn new(now: Time) -> Self {
        Self {
            notices: VecDeque::new(),
            first: 0,
            is_overflown: false,
            has_ended: false,
            request: None,
            asked: now,
        }
    }

    /// Returns how many notices it has dropped.
    pub(super) fn put(&mut self, notice: &Notice, warning: Option<String>, limit: usize) -> u64 {
        let is_full = self.notices.len() >= limit && !matches!(notice, Notice::Fault(_));
        match (is_full, std::mem::replace(&mut self.is_overflown, is_full)) {
            (false, _) => self.notices.push_back(notice.json(warning)),
            (true, false) => self.notices.push_back(
                Notice::Gap("events were dropped: this client was too slow".into()).json(None),
            ),
            (true, true) => {}
        }
        is_full.into()
    }

    /// Takes a request for what follows so many notices, and returns the one that it displaces.
    pub(super) fn ask(&mut self, request: RequestId, after: u64, now: Time) -> Option<RequestId> {
        while self.first < after && self.notices.pop_front().is_some() {
            self.first += 1;
        }
        self.asked = now;
        self.request.replace(request)
    }

    pub(super) fn due(&self) -> Time {
        match self.request {
            Some(_) if self.has_ended || !self.notices.is_empty() => self.asked,
            Some(_) => self.asked + POLL,
            None => self.asked + LEASE,
        }
    }

    pub(super) fn page(&self) -> Value {
        let notices = Vec::from_iter(self.notices.iter().take(PAGE));
        json!({"next": self.first + notices.len() as u64, "ended": self.has_ended && notices.len() == self.notices.len(), "notices": notices})
    }
}
