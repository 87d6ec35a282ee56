//! Runs a program and reports what it cost.

use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};

pub struct Finished {
    pub stdout: String,
    pub started: SystemTime,
    /// User and system time of all threads, start-up included.
    pub cpu: Duration,
    /// In bytes.
    pub peak_rss: u64,
}

/// Runs `argv` to a successful end, with `env` as its whole environment.
pub fn measure(argv: &[String], env: &[(&str, &str)]) -> Result<Finished> {
    let output = Command::new(std::env::current_exe()?.with_file_name("measure"))
        .args(argv)
        .env_clear()
        .envs(env.iter().copied())
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the program failed");

    let output = String::from_utf8(output.stdout)?;
    let (stdout, cost) = output.trim_end().rsplit_once('\n').context("no measurement")?;
    let (started, cpu, peak_rss) = serde_json::from_str(cost)?;
    Ok(Finished { stdout: stdout.to_owned(), started, cpu, peak_rss })
}
