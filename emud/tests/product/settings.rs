//! Settings, flows and metric lines that would silently do nothing.
