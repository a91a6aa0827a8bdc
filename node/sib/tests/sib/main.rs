//! SIBs in virtual time.

mod chaos;
mod clients;
mod faults;
mod membership;
mod stage;
mod w3c;
