//! The `arnese` command.

mod config;
mod input;
mod lint;
mod mock;
mod models;
mod otlp;
mod proxy;
mod run;
mod serving;
mod show;
mod signals;
mod terminal;
mod text;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Tool use with Claude that works in production.
#[derive(Parser)]
#[command(name = "arnese", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the tool loop on a prompt
    Run(run::Args),
    /// Go on with a run from its journal
    Resume(run::ResumeArgs),
    /// Print a journal as a transcript, or write it as a web page
    Show(show::Args),
    /// Find what the API would refuse in saved requests
    Check(lint::check::Args),
    /// Print a request with its faults mended
    Fix(lint::fix::Args),
    /// Give the cause and the mend for an error, a rule or a symptom
    Explain(lint::explain::Args),
    /// Name the change that loses the prompt cache between successive requests
    Cache(lint::cache::Args),
    /// Serve a stand-in for the Messages API that refuses what the real one refuses
    Mock(mock::Args),
    /// Mend requests on their way to the API, for a client in any language
    Proxy(proxy::Args),
    /// Print a configuration to start from
    #[command(after_help = "Example:\n  arnese starter > agent.toml")]
    Starter,
    /// Print a shell's completions for this command
    #[command(after_help = "Example:\n  source <(arnese completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    /// Done, or clean.
    Done = 0,
    /// Unfinished, or errors were found or left.
    Unfinished = 1,
    /// Wrong usage or unreadable input: any `Err` from a command.
    Unusable = 2,
    PausedForApproval = 3,
    Interrupted = 130,
}

fn main() -> ExitCode {
    let status = match dispatch(Cli::parse().command) {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => Status::Done,
        Err(error) => {
            terminal::error(format_args!("{error:#}"));
            Status::Unusable
        }
    };
    ExitCode::from(status as u8)
}

fn dispatch(command: Command) -> anyhow::Result<Status> {
    match command {
        Command::Run(args) => otlp::traced(|| run::run(args)),
        Command::Resume(args) => otlp::traced(|| run::resume(args)),
        Command::Show(args) => show::run(args),
        Command::Check(args) => lint::check::run(args),
        Command::Fix(args) => lint::fix::run(args),
        Command::Explain(args) => lint::explain::run(args),
        Command::Cache(args) => lint::cache::run(args),
        Command::Mock(args) => mock::run(args),
        Command::Proxy(args) => proxy::run(args),
        Command::Starter => print(include_bytes!("starter.toml")),
        Command::Completions { shell } => {
            // The generator panics if it can't write, so it gets no pipe.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "arnese", &mut script);
            print(&script)
        }
    }
}

fn print(text: &[u8]) -> anyhow::Result<Status> {
    std::io::stdout().write_all(text)?;
    Ok(Status::Done)
}

/// For a command with a verdict, which stands even if its reader has left.
fn ignore_closed_pipe(printed: anyhow::Result<()>) -> anyhow::Result<()> {
    printed.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<std::io::Error>();
    io.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
