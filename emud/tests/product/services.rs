//! Ports, the uplink, readiness, positions and kernel settings, as real programs find them.
