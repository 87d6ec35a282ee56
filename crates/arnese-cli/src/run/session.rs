//! An agent built from the options, and its runs as the shell sees them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use arnese::{
    Agent, Cause, Client, ClientError, Decision, Event, Finished, InvalidRequest, Journal, Run,
    RunError,
};
use arnese_mock::Mock;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};

use super::console::{self, Console};
use super::display::Display;
use super::interrupt::Interrupts;
use super::options::{OnAsk, Options};
use crate::config::{Config, given};
use crate::terminal::{self, DIM, WARNING};
use crate::{Status, ignore_closed_pipe, mock, models, text};

const DEFAULT_MODEL: &str = "claude-opus-5-5";

const NO_KEY: &str = "there is no API key\n  \
    To use Claude, get a key at https://platform.claude.com and set ANTHROPIC_API_KEY.\n  \
    To try arnese without one, pass --script FILE with the model's replies, such as:\n    \
    [[reply]]\n    text = \"Hello!\"";

pub(super) struct Session {
    pub agent: Agent,
    options: Options,
    journal_path: Option<PathBuf>,
    required: Option<String>,
    schema: Option<Value>,
    console: Option<Console>,
    display: Display,
    /// Standard output has been closed.
    is_unread: bool,
    _mock: Option<Mock>,
}

impl Session {
    pub(super) async fn open(
        options: Options,
        journal_path: Option<PathBuf>,
        last_model: Option<String>,
    ) -> anyhow::Result<Self> {
        let mut config =
            options.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.max_turns = options.max_turns.or(config.max_turns);
        config.max_cost = options.max_cost.or(config.max_cost);
        let model = options.model.clone().or(config.model.clone()).or(last_model);
        let schema = options.schema.as_deref().map(|path| {
            serde_json::from_str(&text::read(path)?)
                .with_context(|| format!("{} is not JSON", path.display()))
        });

        let mut mock = None;
        let client = if let Some(path) = &options.script {
            let scripted = Mock::builder().script(mock::read_script(path)?).models(models::load()?);
            let url = mock.insert(scripted.keep_requests(0).start().await?).url();
            terminal::note(
                WARNING,
                format_args!(
                    "note: the replies are scripted by {}; no model is asked",
                    path.display()
                ),
            );
            Client::builder().api_key("scripted").base_url(url)
        } else if let Some(cloud) = config.cloud(options.base_url.as_deref()).await? {
            Client::builder().transport(cloud)
        } else {
            given(Client::builder().env(), options.base_url.as_deref(), |client, url| {
                client.base_url(url)
            })
        };
        let client = config.client(client).build().map_err(|error| match error {
            ClientError::NoCredential => anyhow!(NO_KEY),
            error => error.into(),
        })?;
        let agent = config.agent(client, model.as_deref().unwrap_or(DEFAULT_MODEL)).await?;
        agent
            .warnings()
            .iter()
            .for_each(|warning| terminal::note(WARNING, format_args!("warning: {warning}")));
        Ok(Self {
            agent,
            journal_path,
            required: config.require,
            schema: schema.transpose()?,
            console: Console::open()?,
            display: Display::new(options.format),
            is_unread: false,
            options,
            _mock: mock,
        })
    }

    pub(super) fn is_interactive(&self) -> bool {
        self.console.is_some()
    }

    pub(super) fn next_prompt(&mut self) -> anyhow::Result<Option<String>> {
        self.console.as_mut().context("a chat needs a terminal; give a prompt")?.prompt()
    }

    /// Follows `run`, and in a chat the runs of later prompts.
    pub(super) async fn converse(
        mut self,
        mut run: Run,
        journal: Option<Journal>,
        is_chat: bool,
    ) -> anyhow::Result<Status> {
        let resume = self.journal_path.as_deref().map(|path| self.options.resume_command(path));
        // Said first, since a crash leaves no time to.
        resume.iter().for_each(|command| terminal::note(DIM, format_args!("to resume: {command}")));
        loop {
            let interrupts = Interrupts::watch(run.handle())?;
            let outcome = self.follow(run).await?;
            let status = match &outcome {
                Ok(_) => Status::Done,
                Err(_) if self.is_unread => Status::Unfinished,
                Err(error) => report(error, resume.as_deref())?,
            };
            let goes_on = is_chat && !interrupts.is_leaving() && !self.is_unread;
            let prompt = if goes_on { self.next_prompt()? } else { None };
            let Some(prompt) = prompt else { return Ok(status) };
            run = match journal.clone() {
                Some(journal) => self.agent.resume(journal),
                None => self.agent.resume(
                    outcome.map_or_else(RunError::into_conversation, Finished::into_conversation),
                ),
            };
            run = run.say(prompt);
        }
    }

    async fn follow(&mut self, run: Run) -> anyhow::Result<Result<Finished, RunError>> {
        let (decide, decisions) = mpsc::unbounded_channel::<(String, Decision)>();
        let decisions = Arc::new(Mutex::new(decisions));
        let run = given(run, self.required.as_deref(), Run::require);
        let run = given(run, self.schema.as_ref(), Run::answer_schema).approver(move |call, _| {
            let decisions = decisions.clone();
            async move {
                // A question can lapse while it is on the screen, and its answer is no other call's.
                while let Some((id, decision)) = decisions.lock().await.recv().await {
                    if id == call.id() {
                        return decision;
                    }
                }
                Decision::Later
            }
        });

        let (handle, mut events) = (run.handle(), run.events());
        loop {
            let Some(event) = events.next().await else { return Ok(events.await) };
            if let Err(error) = self.display.show(&event) {
                handle.stop();
                self.is_unread = true;
                let outcome = events.await;
                return ignore_closed_pipe(Err(error.into())).map(|()| outcome);
            }
            let Event::Ask(call) = &event else { continue };
            let decision = match (self.options.on_ask, &mut self.console) {
                (Some(OnAsk::Deny), _) => Some(Decision::Deny { reason: None }),
                (Some(OnAsk::Pause), _) | (None, None) => Some(Decision::Later),
                (None, Some(console)) => console.approve(call),
            };
            match decision {
                Some(decision) => drop(decide.send((call.id.clone(), decision))),
                None => handle.cancel(),
            }
        }
    }
}

fn report(error: &RunError, resume: Option<&str>) -> anyhow::Result<Status> {
    let status = match error.cause() {
        Cause::Setup(_) | Cause::Invalid(InvalidRequest::NothingToAnswer) => {
            return Err(error.cause().clone().into());
        }
        Cause::Paused(calls) => {
            calls.iter().try_for_each(console::show_request)?;
            let approvals: String =
                calls.iter().map(|call| format!(" --approve {}", call.id)).collect();
            let advice = match resume {
                Some(resume) => format!(
                    "paused. To go on, with --approve or --deny for each call:\n  {resume}{approvals}"
                ),
                None => "paused, but without a journal the run can't go on".to_owned(),
            };
            terminal::note(WARNING, advice);
            return Ok(Status::PausedForApproval);
        }
        Cause::Cancelled => Status::Interrupted,
        _ => Status::Unfinished,
    };
    terminal::error(error);
    Ok(status)
}
