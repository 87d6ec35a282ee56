//! Tests of the wire formats.
#![allow(clippy::unwrap_used)]

mod corpus;
mod json;
mod models;
mod stream;
