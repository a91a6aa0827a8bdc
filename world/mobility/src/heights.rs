//! What a node's heights are measured from.

use serde::{Deserialize, Serialize};

/// Where a node's heights come from, which decides how it stands to others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Heights {
    /// It has none, and so is on the ground.
    #[default]
    Absent,
    /// They are above the ground.
    AboveGround,
    /// They were written beside degrees, and are taken to be above the ground.
    Altitude,
    /// They are a trace's, which does not say where the ground is.
    Traced,
}

impl Heights {
    /// Whether it has none.
    pub fn is_absent(&self) -> bool {
        *self == Self::Absent
    }

    /// Whether two nodes count as equally high. One on the ground may be at any of a trace's heights.
    pub fn is_level_with(self, other: Self) -> bool {
        matches!((self, other), (Self::Absent, Self::Traced) | (Self::Traced, Self::Absent))
    }
}
