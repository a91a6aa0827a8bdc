//! Keys and passwords stay out of what is shared.
