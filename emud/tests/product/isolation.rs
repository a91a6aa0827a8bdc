//! Nodes reach each other through the medium alone.
