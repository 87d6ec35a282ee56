//! Tests against the servers that `ARNESE_TEMPORAL` and `ARNESE_POSTGRES` name.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod control;
mod replay;
mod rig;
mod servers;
mod survival;
mod worker;
