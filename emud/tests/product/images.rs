//! Nodes that run from container images, and programs that change to another user.
