//! The verdict sees what the programs went through.
