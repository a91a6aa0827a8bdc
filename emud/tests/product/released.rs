//! What earlier releases stored opens with the same figures.
