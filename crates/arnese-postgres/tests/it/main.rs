//! Tests against the server that `ARNESE_POSTGRES` names.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[path = "../../examples/service/app.rs"]
mod app;
mod postgres_service;
mod postgres_store;

use arnese_postgres::Journals;

fn config() -> String {
    std::env::var("ARNESE_POSTGRES").expect("ARNESE_POSTGRES names a database for tests")
}

async fn connect() -> Journals {
    Journals::connect(&config()).await.unwrap()
}

/// A name that no earlier test has used.
fn new_name() -> String {
    format!("test_{:x}", fastrand::u64(..))
}
