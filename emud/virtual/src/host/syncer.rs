//! Gets what a guest writes onto the disk, once in each second of real time.

use std::time::{Duration, Instant};

use emud_runner::status::Error;
use emud_runner::{Context, Durability};

const INTERVAL: Duration = Duration::from_secs(1);

pub(super) struct Syncer {
    durability: Durability,
    last_request: Instant,
}

impl Syncer {
    /// For a run that has come to time 0, and so has its files.
    pub(super) fn start(context: Context<'_>) -> Result<Self, Error> {
        let durability = Durability::start(context.plan, context.folder)?;
        durability.request();
        Ok(Self { durability, last_request: Instant::now() })
    }

    pub(super) fn poll(&mut self) -> Result<(), Error> {
        if self.durability.has_failed() {
            return self.durability.sync_now();
        }
        if self.last_request.elapsed() >= INTERVAL {
            self.last_request = Instant::now();
            self.durability.request();
        }
        Ok(())
    }

    /// For when the guest has ended.
    pub(super) fn finish(self) -> Result<(), Error> {
        let synced = self.durability.sync_now();
        self.durability.finish();
        synced
    }
}
