//! The work behind each command, which every driver shares.

use std::collections::HashMap;
use std::sync::Arc;

use arnese_wire::json::Object;
use arnese_wire::{Block, Reply, Toolset};
use futures_util::future::{BoxFuture, join_all};
use tokio::sync::Mutex;
use xxhash_rust::xxh3::xxh3_64;

use super::Goal;
use super::protocol::*;
use crate::conversation::{Change, NotWaiting, OpenCall, Span};
use crate::run::Hooks;
use crate::tool::{Contexts, Execution, Interruption, Runnable, wait};
use crate::{
    Agent, BuildError, Call, ClientError, Conversation, Decision, Effect, InvalidRequest, Output,
    Request, Tool, Tools, raw,
};

/// An agent's tools and settings, applied to a conversation for one run.
///
/// Each method does one step and gives the [`Input`] that reports it. All lasting state is in the
/// conversation, so a driver may make new `Steps` at any point, at the cost of tools' own state.
pub struct Steps {
    pub(super) agent: Agent,
    pub(crate) tools: Arc<Tools>,
    pub(crate) contexts: Contexts,
    pub(crate) hooks: Hooks,
    pub(crate) goal: Goal,
    /// Each call as it was made and as it was judged, so that its input is validated once.
    admitted: HashMap<String, Admitted>,
    opened: Vec<Opened>,
    write_turn: Arc<Mutex<()>>,
}

/// A tool that was called, and the copy of it that serves this run.
type Opened = (Arc<dyn Tool>, Option<Arc<dyn Tool>>);

struct Admitted {
    made: Call,
    digest: u64,
    verdict: Result<Runnable, Output>,
}

impl Steps {
    /// The steps of one run of `agent`.
    pub fn new(agent: &Agent) -> Self {
        Self {
            agent: agent.clone(),
            tools: agent.0.tools.clone(),
            contexts: agent.0.contexts.clone(),
            hooks: agent.0.hooks.clone(),
            goal: Goal::default(),
            admitted: HashMap::new(),
            opened: Vec::new(),
            write_turn: Arc::default(),
        }
    }

    /// Gives the conversation this agent's system prompt and tools. A notice tells of a change.
    pub fn adopt(&self, conversation: &mut Conversation) -> Option<String> {
        conversation.adopt(&self.agent.0.blank)
    }

    /// Where a run on `conversation` begins.
    pub fn begin(&mut self, conversation: &mut Conversation) -> Start {
        let awaits_call = self.goal.begin(&self.agent.0.settings, conversation);
        let calls =
            conversation.pending_calls().iter().map(|call| self.facts_of(conversation, call));
        let calls = calls.collect();
        Start { limits: self.agent.0.limits, calls, has_news: conversation.has_news(), awaits_call }
    }

    /// The request for [`Command::Send`].
    pub fn request(
        &self,
        conversation: &mut Conversation,
        attempt: Attempt,
    ) -> Result<Request, InvalidRequest> {
        self.agent
            .0
            .client
            .prepare(&self.goal.settings(&self.agent.0.settings, attempt), conversation)
    }

    /// Judges a call that is whole while its reply still streams.
    pub fn streamed(&mut self, conversation: &Conversation, call: Block<'_>) -> Input {
        // A call that borrows an id is renamed with its reply, and waits until then.
        let is_new = call
            .call_id()
            .is_some_and(|id| !self.admitted.contains_key(&*id) && !conversation.has_id(&id));
        Input::CallStreamed(is_new.then(|| self.facts(conversation, call)))
    }

    /// Forgets the calls of a reply that was not kept.
    pub fn discard_streamed(&mut self, conversation: &Conversation) {
        self.admitted.retain(|id, _| conversation.waiting(id).is_ok());
    }

    /// Takes a reply in.
    pub fn replied(
        &mut self,
        conversation: &mut Conversation,
        reply: &Reply,
        span: Option<Span>,
    ) -> Input {
        let (models, earlier) = (&self.agent.0.settings.models, conversation.pending_calls().len());
        let (turn, usage) = (conversation.add_reply_at(reply, models, span), reply.usage(models));
        self.discard_streamed(conversation);
        let calls =
            conversation.pending_calls()[earlier..].iter().filter(|call| call.result.is_none());
        Input::Replied(ReplyFacts {
            turn,
            stop: reply.stop_reason(),
            usage,
            calls: calls.map(|call| self.facts_of(conversation, call)).collect(),
            has_news: conversation.has_news(),
            answer_fits: turn != Turn::Finished || self.goal.read_answer(conversation).is_ok(),
        })
    }

    /// Takes in a request that failed for good: the input that goes on from it, if any does, and a
    /// notice of what was taken out of the conversation.
    pub fn refused(
        &self,
        conversation: &mut Conversation,
        error: &ClientError,
    ) -> (Option<Input>, Option<&'static str>) {
        if error.is_overflow() {
            self.overflowed(conversation)
        } else if error.is_bad_media() && conversation.shed_unread_media() {
            (
                Some(Input::Mended),
                Some("the API could not read the latest results' media, so it was removed"),
            )
        } else if error.is_about_container() && conversation.forget_container() {
            (Some(Input::Mended), Some("the container has expired, so code starts in a new one"))
        } else {
            (None, None)
        }
    }

    /// The same for a request that is too long.
    pub fn overflowed(
        &self,
        conversation: &mut Conversation,
    ) -> (Option<Input>, Option<&'static str>) {
        match conversation.withdraw_oversized() {
            true => {
                (None, Some("the new prompt or attachment is too large, and was taken out again"))
            }
            false => (Some(Input::Overflowed), None),
        }
    }

    /// The call as its tool would get it.
    pub fn call(&mut self, conversation: &Conversation, id: &str) -> Option<Call> {
        let admitted = self.find(conversation, id)?;
        Some(admitted.verdict.as_ref().map_or(&admitted.made, |runnable| &runnable.call).clone())
    }

    /// Prepares [`Command::Run`]. Save the conversation's changes durably, then await the future.
    pub fn run(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        aborted: impl Future<Output = ()> + Send + 'static,
    ) -> BoxFuture<'static, Output> {
        let mut runnable =
            match self.find(conversation, id).map(|admitted| admitted.verdict.clone()) {
                Some(Ok(runnable)) => runnable,
                refused => {
                    return Box::pin(async {
                        refused.and_then(Result::err).unwrap_or_else(Output::cancelled)
                    });
                }
            };
        let approved = conversation.waiting(id).is_ok_and(|call| call.approved);
        if approved || runnable.policy.effect != Effect::ReadOnly {
            conversation.record(Change::Started { id: id.to_owned() });
        }
        runnable.call.after_untrusted = conversation.is_untrusted();
        let known = self.opened.len();
        runnable.tool = self.open(runnable.tool);
        if self.opened.get(known).is_some_and(|(_, copy)| copy.is_some()) {
            runnable.call.earlier = conversation.history_of(runnable.call.name()).into();
        }
        Box::pin(
            Execution { runnable, hooks: self.hooks.clone(), write_turn: self.write_turn.clone() }
                .run(aborted),
        )
    }

    /// Takes a call's output in.
    pub fn finished(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        output: Output,
        span: Option<Span>,
    ) -> Result<Input, NotWaiting> {
        let (failed, outcome_unknown) = (output.is_error(), output.outcome_unknown);
        let block = conversation.answer_at(id, output, span)?;
        self.admitted.remove(id);
        let digest =
            xxh3_64(block.root().get("content").map_or("", |content| content.raw()).as_bytes());
        Ok(Input::Finished(ResultFacts { id: id.to_owned(), digest, failed, outcome_unknown }))
    }

    /// The error result for [`Command::Skip`]. Pass it to [`finished`](Self::finished), whose
    /// input the machine does not need.
    pub fn skip(&mut self, conversation: &Conversation, id: &str, why: Skip) -> Output {
        let Some(Admitted { made, verdict, .. }) = self.find(conversation, id) else {
            return Output::cancelled();
        };
        match (why, verdict, toolset_of(made)) {
            (Skip::Lost, ..) => Interruption::Lost.result(Effect::Write),
            (Skip::Invalid, Err(refusal), _) => refusal.clone(),
            (Skip::GroupFailed, _, Some(toolset)) => Output::error(toolset.not_executed),
            (Skip::Forbidden, ..) => Output::forbidden(),
            _ => Output::cancelled(),
        }
    }

    /// Carries out [`Command::Detach`].
    pub fn detach(&self, conversation: &mut Conversation, id: &str) {
        let block = Object::tagged("tool_result").str("tool_use_id", id).str("status", "running");
        let block = block.str("content", "It runs in the background. The result will follow.");
        conversation.record(Change::Running { block: raw::json(block.finish()) });
    }

    /// Takes in the answer to [`Command::Ask`].
    pub fn decided(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        decision: Decision,
    ) -> Result<Input, NotWaiting> {
        // What may already have run can be neither run again nor called "not run".
        if conversation.waiting(id)?.started && !self.is_repeatable(conversation, id) {
            return Err(NotWaiting(id.to_owned()));
        }
        let answer = match decision {
            Decision::Approve => {
                conversation.record(Change::Approved { id: id.to_owned() });
                Answered::Approved
            }
            Decision::Deny { reason } => {
                let started = conversation.waiting(id)?.started;
                let result = if started {
                    self.give_up(conversation, id, Skip::Lost)
                } else {
                    Output::denied()
                };
                self.finished(conversation, id, result, None)?;
                conversation.say(reason.unwrap_or_default());
                Answered::Denied
            }
            Decision::Later => Answered::Later,
        };
        Ok(Input::Answered { id: id.to_owned(), answer })
    }

    /// Carries out [`Command::Remind`].
    pub fn remind(&self, conversation: &mut Conversation, shortfall: Shortfall) {
        self.goal.remind(shortfall, conversation);
    }

    /// Gives the model a tool in the middle of a run. The agent's own tool of that name is kept.
    pub fn add_tool(
        &mut self,
        conversation: &mut Conversation,
        tool: Arc<dyn Tool>,
    ) -> Result<(), BuildError> {
        for definition in tool.definitions() {
            let name = definition.name().to_owned();
            if !conversation.has_tools() {
                let reason = "a tool can join only a run that began with one".to_owned();
                return Err(BuildError::Tool { name, reason });
            }
            if self.tools.get(&name).is_none() {
                Arc::make_mut(&mut self.tools).add(definition.deferred(), Some(tool.clone()))?;
            }
            let entry = self.tools.get(&name).map(|entry| raw::json(entry.json.clone()));
            entry.into_iter().for_each(|entry| conversation.show_tool(&name, entry));
        }
        Ok(())
    }

    /// Closes the tools that were opened for this run.
    pub async fn close(&mut self) {
        let copies: Vec<_> = self.opened.drain(..).filter_map(|(_, copy)| copy).collect();
        join_all(copies.iter().map(|copy| copy.close())).await;
    }

    fn open(&mut self, tool: Arc<dyn Tool>) -> Arc<dyn Tool> {
        let index = self.opened.iter().position(|(known, _)| Arc::ptr_eq(known, &tool));
        let index = index.unwrap_or_else(|| {
            self.opened.push((tool.clone(), tool.open()));
            self.opened.len() - 1
        });
        self.opened[index].1.clone().unwrap_or(tool)
    }

    fn is_repeatable(&mut self, conversation: &Conversation, id: &str) -> bool {
        self.runnable(conversation, id)
            .is_some_and(|runnable| runnable.policy.effect.is_repeatable())
    }

    pub(super) fn runnable(&mut self, conversation: &Conversation, id: &str) -> Option<&Runnable> {
        self.find(conversation, id)?.verdict.as_ref().ok()
    }

    fn find(&mut self, conversation: &Conversation, id: &str) -> Option<&Admitted> {
        if !self.admitted.contains_key(id) {
            self.admit(conversation, Block(conversation.waiting(id).ok()?.block.root()));
        }
        self.admitted.get(id)
    }

    fn admit(&mut self, conversation: &Conversation, block: Block<'_>) -> &Admitted {
        let mut made = conversation.call_of(block);
        made.contexts = self.contexts.clone();
        let id = made.id().to_owned();
        let known = self.admitted.remove(&id).filter(|known| known.made.asks_the_same(&made));
        let admitted = known.unwrap_or_else(|| {
            let verdict = match conversation.is_hidden(made.name()) && made.toolset().is_none() {
                true => Err(self.tools.unknown(&made)),
                false => self.tools.admit(made.clone()),
            };
            let digest = verdict.as_ref().map_or(&made, |runnable| &runnable.call).digest();
            Admitted { digest, made, verdict }
        });
        self.admitted.entry(id).or_insert(admitted)
    }

    fn facts_of(&mut self, conversation: &Conversation, call: &OpenCall) -> CallFacts {
        let progress = match &call.result {
            Some(result) => Progress::Done { failed: Block(result.root()).is_error() },
            None if call.started => Progress::Started,
            None if call.approved => Progress::Approved,
            None => Progress::Fresh,
        };
        let detached = call.late || call.running.is_some();
        CallFacts { progress, detached, ..self.facts(conversation, Block(call.block.root())) }
    }

    fn facts(&mut self, conversation: &Conversation, block: Block<'_>) -> CallFacts {
        let takes_late_results =
            self.tools.get(wait::NAME).is_some_and(|entry| wait::is(&entry.definition));
        let is_required =
            self.goal.required.as_deref().is_some_and(|name| block.name().as_deref() == Some(name));
        // Compared as their tool gets them, so that `"1"` and `1` are one call.
        let doubted = conversation
            .doubted_calls()
            .filter(|call| block.name().as_deref() == Some(call.name()));
        let doubted: Vec<_> =
            doubted.filter_map(|call| Some(self.tools.admit(call).ok()?.call.digest())).collect();
        let Admitted { made, digest, verdict } = self.admit(conversation, block);
        let kind = match verdict.as_ref().map(|runnable| &runnable.entry.definition) {
            Err(_) => CallKind::Invalid,
            Ok(definition) if wait::is(definition) => CallKind::Wait,
            Ok(definition) if definition.background && takes_late_results && !made.from_code => {
                CallKind::Background
            }
            Ok(_) => CallKind::Ordinary,
        };
        CallFacts {
            id: made.id().to_owned(),
            digest: *digest,
            kind,
            policy: verdict.as_ref().map(|runnable| runnable.policy).unwrap_or_default(),
            group: toolset_of(made)
                .filter(|_| made.toolset().is_some() || verdict.is_err())
                .map(|it| it.name.to_owned()),
            after_untrusted: conversation.is_untrusted(),
            repeats_unknown: doubted.contains(digest),
            is_required: is_required && verdict.is_ok(),
            progress: Progress::Fresh,
            detached: false,
        }
    }
}

/// A call that names the toolset itself counts as a failed call of one of its members.
fn toolset_of(call: &Call) -> Option<&'static Toolset> {
    Toolset::find(call.toolset().unwrap_or(call.name()))
}
