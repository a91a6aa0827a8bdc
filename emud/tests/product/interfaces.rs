//! A node may do to its interface what it could on a real machine.
