//! The proxy between real sockets.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod corpus;
mod limits;
mod modes;
mod recording;
mod rig;
mod thinking;
mod transparency;
