//! `measure PROGRAM ARG...` runs a program, then adds a line to its output: `[started, CPU time, peak RSS]` as JSON.
//!
//! Linux starts a child's peak RSS at its parent's. The harness is large, so this small process stands between them.

use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use wait4::{ResUse, Wait4};

fn main() -> Result<()> {
    let mut argv = std::env::args().skip(1);
    let program = argv.next().context("usage: measure PROGRAM ARG...")?;

    let started = SystemTime::now();
    let child = Command::new(&program).args(argv).spawn();
    let ResUse { status, rusage } =
        child.with_context(|| format!("starting {program}"))?.wait4()?;
    ensure!(status.success(), "{program} ended with {status}");

    println!("\n{}", serde_json::json!([started, rusage.utime + rusage.stime, rusage.maxrss]));
    Ok(())
}
