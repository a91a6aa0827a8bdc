//! What a backend says beforehand of what it can honour.

use emud_engine::Engine;
use emud_scenario::{Action, Scenario};
use emud_world::{Fault, NodeId};

use crate::status::Error;

/// The part of a backend that needs neither a plan nor the host.
pub trait Capabilities: Sync {
    /// As scenarios and results have it.
    fn name(&self) -> &'static str;

    /// Whether its runs follow the wall clock. Only those can be live.
    fn keeps_real_time(&self) -> bool {
        true
    }

    /// Fails unless they do.
    fn require_live(&self) -> Result<(), Fault> {
        if self.keeps_real_time() {
            return Ok(());
        }
        let name = self.name();
        Err(Fault::new(format!(
            "the {name} backend keeps virtual time, so its runs are never live"
        )))
    }

    /// Refuses a scenario that it cannot honour on any host, before any work is done on it.
    fn check_scenario(&self, _scenario: &Scenario) -> Result<(), Fault> {
        Ok(())
    }

    /// Refuses the new node of a live event, if it cannot have that. `scenario` has the node in it.
    fn check_addition(&self, _scenario: &Scenario, _node: NodeId) -> Result<(), Error> {
        Ok(())
    }

    /// Refuses a live event that it cannot honour.
    fn check_event(&self, _engine: &mut Engine, _action: &Action) -> Result<(), Fault> {
        Ok(())
    }
}
