//! The mock, as a client sees it over HTTP.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod client;
mod faults;
mod scripts;
