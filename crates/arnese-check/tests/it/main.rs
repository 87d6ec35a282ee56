//! The checker, through its public API.

mod cache;
mod checker;
mod schema;
mod support;
