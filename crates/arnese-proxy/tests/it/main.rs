//! The proxy between real sockets.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod cases;
mod conversations;
mod corpus;
mod limits;
mod modes;
mod recording;
mod rig;
mod transparency;
