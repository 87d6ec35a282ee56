//! The checker, through its public API.

mod cache;
mod cases;
mod checker;
mod corpus;
mod damage;
mod definitions;
mod explain;
mod fuzz;
mod properties;
mod reference;
mod rules;
mod schema;
mod support;
