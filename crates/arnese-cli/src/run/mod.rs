//! `arnese run` and `arnese resume`: the tool loop from the shell.

mod console;
mod display;
mod input;
mod interrupt;
mod options;
mod session;

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, bail, ensure};
use arnese::{Decision, Journal, Run};

use crate::Status;
use options::Options;
use session::Session;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  arnese run --config agent.toml \"What day is it?\"")]
pub(crate) struct Args {
    /// What to ask. Without it, piped input is the prompt, and a terminal starts a chat
    prompt: Option<String>,
    /// Record the run in this new file [default: a file in your state folder]
    #[arg(long, value_name = "FILE")]
    journal: Option<PathBuf>,
    /// Keep no journal, so that the run can't be resumed
    #[arg(long, conflicts_with = "journal")]
    no_journal: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  arnese resume run.jsonl --config agent.toml --approve toolu_01A"
)]
pub(crate) struct ResumeArgs {
    /// The run's journal
    journal: PathBuf,
    /// What to ask next; `-` reads it from standard input
    prompt: Option<String>,
    /// Let this waiting call run
    #[arg(long, value_name = "CALL_ID")]
    approve: Vec<String>,
    /// Give this waiting call an error result
    #[arg(long, value_name = "CALL_ID")]
    deny: Vec<String>,
    /// Why the calls are denied; the model reads it as your words
    #[arg(long, value_name = "TEXT", requires = "deny")]
    reason: Option<String>,
    #[command(flatten)]
    options: Options,
}

#[tokio::main]
pub(crate) async fn run(args: Args) -> anyhow::Result<Status> {
    let mut attachments = input::attachments(&args.options.attach)?;
    let is_chat = args.prompt.is_none() && stdin().is_terminal();
    let given = args.prompt.filter(|prompt| prompt != "-");
    let path = match args.no_journal {
        true => None,
        false => Some(args.journal.map_or_else(default_journal, Ok)?),
    };
    let mut session = Session::open(args.options, path.clone(), None).await?;

    let prompt = match given {
        Some(prompt) => {
            attachments.extend(input::piped_attachment()?);
            prompt
        }
        None if is_chat => match session.next_prompt()? {
            Some(prompt) => prompt,
            None => return Ok(Status::Done),
        },
        None => input::piped_prompt()?,
    };
    ensure!(
        !prompt.trim().is_empty(),
        "there is no prompt: give one as an argument, or pipe one in"
    );

    let journal = path.as_ref().map(Journal::create).transpose()?;
    let run = crate::config::given(session.agent.run(prompt), journal.clone(), Run::journal);
    let status = session.converse(input::attach(run, attachments), journal, is_chat).await;
    // A run that could not begin leaves no empty file to block the next try.
    if let Some(path) = path.filter(|path| path.metadata().is_ok_and(|file| file.len() == 0)) {
        std::fs::remove_file(path)?;
    }
    status
}

#[tokio::main]
pub(crate) async fn resume(args: ResumeArgs) -> anyhow::Result<Status> {
    let attachments = input::attachments(&args.options.attach)?;
    let journal = Journal::open(&args.journal)?;
    let conversation =
        journal.conversation().await.with_context(|| args.journal.display().to_string())?;
    if (conversation.has_tools() || conversation.has_system()) && args.options.config.is_none() {
        bail!(
            "this run had a configuration, and that is read only when named: pass its --config again"
        );
    }
    let model = conversation.model().map(Into::into);
    let has_nothing_to_do =
        conversation.is_finished() && args.prompt.is_none() && attachments.is_empty();
    let mut session = Session::open(args.options, Some(args.journal), model).await?;

    let is_chat = has_nothing_to_do && session.is_interactive();
    let prompt = match args.prompt.as_deref() {
        Some("-") => Some(input::piped_prompt()?),
        None if is_chat => match session.next_prompt()? {
            None => return Ok(Status::Done),
            prompt => prompt,
        },
        _ => args.prompt,
    };
    let mut run = session.agent.resume(journal.clone());
    for id in &args.approve {
        run = run.decide(id, Decision::Approve);
    }
    let mut reason = args.reason;
    for id in &args.deny {
        run = run.decide(id, Decision::Deny { reason: reason.take() });
    }
    let run = input::attach(run.say(prompt.unwrap_or_default()), attachments);
    session.converse(run, Some(journal), is_chat).await
}

fn default_journal() -> anyhow::Result<PathBuf> {
    let state = dirs::state_dir().or_else(dirs::data_local_dir);
    let folder =
        state.context("there is no state folder; pass --journal or --no-journal")?.join("arnese");
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let advice = || format!("can't make {}; pass --journal or --no-journal", folder.display());
    builder.recursive(true).create(&folder).with_context(advice)?;
    let now =
        humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace([':', '-'], "");
    Ok(folder.join(format!("{now}-{:04x}.jsonl", fastrand::u16(..))))
}
