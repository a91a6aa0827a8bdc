//! The outcome of a detached run reaches whoever waits for it.
