//! Measures arnese beside its peers. Each suite is a module with `Options` and `run`.

mod browser;
mod build;
mod commands;
mod install;
mod process;
mod proxy;
mod table;
mod tool_loop;
mod tools;

use std::process::ExitCode;

use clap::Parser;

/// Measures arnese beside its peers and prints Markdown. Exits with 1 if a target is missed.
#[derive(Parser)]
#[command(bin_name = "bench/run")]
enum Suite {
    /// The tool loop, beside rig and the official Python and TypeScript runners
    Loop(tool_loop::Options),
    /// Dependencies and clean build time, beside rig
    Build(build::Options),
    /// The proxy, beside nginx and LiteLLM
    Proxy(proxy::Options),
    /// Bash and the editor, beside the official Python SDK's agent toolset
    Tools(tools::Options),
    /// The browser driver, beside Playwright
    Browser(browser::Options),
    /// The commands that work on files, on inputs of three sizes
    Commands(commands::Options),
}

fn main() -> anyhow::Result<ExitCode> {
    let targets_met = match Suite::parse() {
        Suite::Loop(options) => tool_loop::run(&options)?,
        Suite::Build(options) => build::run(&options)?,
        Suite::Proxy(options) => proxy::run(&options)?,
        Suite::Tools(options) => tools::run(&options)?,
        Suite::Browser(options) => browser::run(&options)?,
        Suite::Commands(options) => commands::run(&options)?,
    };
    Ok(if targets_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
