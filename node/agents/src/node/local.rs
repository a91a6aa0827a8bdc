//! The parts of a member that all of its roles draw on.

use std::collections::BTreeMap;

use emud_core::Context;
use emud_world::{NodeId, Time};

use super::job::Database;
use super::migration::Migrations;
use super::transport::Transport;
use crate::agent::{Agent, Serial};
use crate::catalog::Catalog;
use crate::inputs::NodeConfig;

pub(super) struct Local {
    pub(super) config: NodeConfig,
    pub(super) catalog: Catalog,
    pub(super) database: Database,
    pub(super) transport: Transport,
    pub(super) migrations: Migrations,
}

impl Local {
    /// Sends an agent on its way now. It is void from `until` on.
    pub(super) fn migrate(&mut self, cx: &mut Context<'_>, to: NodeId, agent: Agent, until: Time) {
        self.migrations.send(cx, &mut self.transport, to, agent, until);
    }
}

/// The keys of those whose time has come.
pub(super) fn due<T>(
    all: &BTreeMap<Serial, T>,
    now: Time,
    time: impl Fn(&T) -> Time,
) -> Vec<Serial> {
    all.iter().filter(|(_, it)| time(it) <= now).map(|(serial, _)| *serial).collect()
}

/// The first of their times.
pub(super) fn earliest<T>(all: &BTreeMap<Serial, T>, time: impl Fn(&T) -> Time) -> Time {
    all.values().map(time).min().unwrap_or(Time::NEVER)
}
