//! Tests of the runner, on the mock and on recorded traffic.
#![allow(clippy::unwrap_used)]

mod background;
mod catalogue;
mod client;
mod control;
mod conversation;
mod corpus;
mod definitions;
mod gate;
mod goals;
mod journal;
mod judge;
mod llama;
mod long_runs;
mod output;
mod property;
mod recovery;
mod server_tools;
mod stops;
mod support;
mod tool_faults;
