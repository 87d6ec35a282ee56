//! The API's `wait` tool, which lets results come late.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Definition, Effect, FnTool};

pub(crate) const NAME: &str = "wait";
const TAG: &str = "wait_20261101";
pub(super) const OVER: &str = "The wait is over.";

/// It only sleeps. The run interrupts it when a result is ready.
pub(crate) fn tool() -> FnTool {
    let definition = Definition::from_json(json!({"type": TAG, "name": NAME}));
    FnTool::new(definition.effect(Effect::ReadOnly).timeout(Duration::MAX), |call| async move {
        let seconds =
            call.input::<Value>().ok().and_then(|input| input["timeout_seconds"].as_f64());
        let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        tokio::time::sleep(limit.unwrap_or(Duration::MAX)).await;
        OVER
    })
}

pub(crate) fn is(definition: &Definition) -> bool {
    definition.text("type") == Some(TAG)
}
