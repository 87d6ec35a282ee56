//! The mock, as a client sees it over HTTP.
#![allow(clippy::unwrap_used, reason = "a test's helpers may panic")]

mod cache;
mod cases;
mod client;
mod faults;
mod refusals;
mod replay;
mod scripts;
mod thinking;
mod threads;
mod unscripted;
