//! The steps of a call.

use std::sync::Arc;

use arnese_wire::json::Object;
use futures_util::future::BoxFuture;
use xxhash_rust::xxh3::xxh3_64;

use super::Steps;
use super::admit::{Admitted, toolset_of};
use crate::conversation::{Change, NotWaiting, Span};
use crate::machine::{Answered, Input, ResultFacts, Skip};
use crate::tool::{Execution, Interruption, Verdict};
use crate::trace::ToolCall;
use crate::{Call, Conversation, Decision, Effect, Output, Tool, Why, raw};

impl Steps {
    /// The call as its tool would get it.
    pub fn call(&mut self, conversation: &Conversation, id: &str) -> Option<Call> {
        let admitted = self.find(conversation, id)?;
        Some(admitted.verdict.as_ref().map_or(&admitted.made, |runnable| &runnable.call).clone())
    }

    /// Whether a `Run` that is tried again may run its call. It may not if an earlier try could have
    /// taken effect, or has used up an approval, or if the tool's policy has been tightened since
    /// the call passed the gate.
    pub fn may_run(&mut self, conversation: &Conversation, id: &str) -> bool {
        let Ok(open) = conversation.waiting(id) else { return false };
        if !open.started {
            return !self.is_barred(conversation, id);
        }
        self.runnable(conversation, id).is_some_and(|runnable| {
            let verdict = runnable.policy.verdict(conversation.is_untrusted(), false);
            runnable.policy.effect.is_repeatable() && matches!(verdict, Verdict::Run)
        })
    }

    /// Prepares `Run`. Save the conversation's changes durably, and then await the future.
    pub fn run(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        aborted: impl Future<Output = ()> + Send + 'static,
    ) -> BoxFuture<'static, Output> {
        let Some(mut runnable) = self.runnable(conversation, id).cloned() else {
            return Box::pin(std::future::ready(self.skipped(conversation, id, Skip::Invalid)));
        };
        let approved = conversation.waiting(id).is_ok_and(|call| call.approved);
        if approved || runnable.policy.effect != Effect::ReadOnly {
            conversation.record(Change::Started { id: id.to_owned() });
        }
        runnable.call.after_untrusted = conversation.is_untrusted();
        let known = self.opened.len();
        runnable.tool = self.open(runnable.tool);
        if self.opened.get(known).is_some_and(|(_, copy)| copy.is_some()) {
            runnable.call.earlier = conversation.earlier_calls(&runnable.call).into();
        }
        let (hooks, write_turn) = (self.hooks.clone(), self.write_turn.clone());
        Box::pin(async move {
            let (traced, limit) = (ToolCall::new(&runnable.call), runnable.call.max_result_bytes());
            let mut output =
                traced.run(Execution { runnable, hooks, write_turn }.run(aborted)).await;
            output.shorten(limit);
            output
        })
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
        let block = conversation.add_result_at(id, output, span)?;
        self.admitted.remove(id);
        let digest =
            xxh3_64(block.root().get("content").map_or("", |content| content.raw()).as_bytes());
        Ok(Input::Finished(ResultFacts { id: id.to_owned(), digest, failed, outcome_unknown }))
    }

    /// Carries out `Skip`, whose input the machine does not need, or closes a call that will give no
    /// result of its own. If the call may have taken effect, its result says so, whatever `why` is.
    pub fn skip(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        why: Skip,
    ) -> Result<Input, NotWaiting> {
        let output = self.skipped(conversation, id, why);
        self.finished(conversation, id, output, None)
    }

    /// The result that [`skip`](Self::skip) gives.
    pub(crate) fn skipped(&mut self, conversation: &Conversation, id: &str, why: Skip) -> Output {
        if conversation.waiting(id).is_ok_and(|open| open.started) {
            let effect = self.runnable(conversation, id).map(|runnable| runnable.policy.effect);
            return Interruption::Lost.result(effect.unwrap_or_default());
        }
        let is_barred = self.is_barred(conversation, id);
        let Some(Admitted { made, verdict, .. }) = self.find(conversation, id) else {
            return Output::cancelled();
        };
        match (why, verdict, toolset_of(made)) {
            (Skip::Lost, ..) if is_barred => Output::not_run(
                "this tool's rules have changed since the call was made. Make it again.",
            ),
            (Skip::Lost, ..) => Interruption::Lost.result(Effect::ReadOnly),
            (Skip::Invalid, Err(refusal), _) => refusal.clone(),
            (Skip::GroupFailed, _, Some(toolset)) => Output::error(toolset.not_executed),
            (Skip::Forbidden, ..) => Output::forbidden(),
            _ => Output::cancelled(),
        }
    }

    /// Carries out `Detach`.
    pub fn detach(&self, conversation: &mut Conversation, id: &str) {
        let block = Object::tagged("tool_result").str("tool_use_id", id).str("status", "running");
        let block = block.str("content", "It runs in the background. The result will follow.");
        conversation.record(Change::Running { block: raw::json(block.finish()) });
    }

    /// Asks the agent's hooks and approvers about a call.
    pub async fn ask(&self, call: &Call, why: Why) -> Decision {
        self.hooks.approve(call, why).await
    }

    /// Takes in the answer to `Ask`.
    pub fn decided(
        &mut self,
        conversation: &mut Conversation,
        id: &str,
        decision: Decision,
    ) -> Result<Input, NotWaiting> {
        let started = conversation.waiting(id)?.started;
        // What may already have run can be neither run again nor called "not run".
        if started && !self.is_repeatable(conversation, id) {
            return Err(NotWaiting(id.to_owned()));
        }
        let answer = match decision {
            Decision::Approve => {
                conversation.record(Change::Approved { id: id.to_owned() });
                Answered::Approved
            }
            Decision::Deny { reason } => {
                let result = if started {
                    self.skipped(conversation, id, Skip::Lost)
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

    fn open(&mut self, tool: Arc<dyn Tool>) -> Arc<dyn Tool> {
        let index = self.opened.iter().position(|(known, _)| Arc::ptr_eq(known, &tool));
        let index = index.unwrap_or_else(|| {
            self.opened.push((tool.clone(), tool.open()));
            self.opened.len() - 1
        });
        self.opened[index].1.clone().unwrap_or(tool)
    }

    fn is_barred(&mut self, conversation: &Conversation, id: &str) -> bool {
        let approved = conversation.waiting(id).is_ok_and(|open| open.approved);
        self.runnable(conversation, id).is_some_and(|runnable| {
            match runnable.policy.verdict(false, false) {
                Verdict::Run => false,
                Verdict::Ask(_) => !approved,
                Verdict::Deny => true,
            }
        })
    }

    fn is_repeatable(&mut self, conversation: &Conversation, id: &str) -> bool {
        self.runnable(conversation, id)
            .is_some_and(|runnable| runnable.policy.effect.is_repeatable())
    }
}
