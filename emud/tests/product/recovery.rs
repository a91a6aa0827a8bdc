//! A run that is cut short keeps what it had recorded.
