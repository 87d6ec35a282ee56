//! Each cloud, on loopback and with fixed credentials.

#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod caching;
mod credentials;
mod errors;
mod frames;
mod gateway;
mod official_sdk;
mod requests;
