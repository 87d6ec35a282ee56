//! The checker, through its public API.

mod checker;
mod schema;
mod support;
