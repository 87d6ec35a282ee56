//! The steps that let a driver outside this crate move a run between processes.

use arnese_wire::Reply;

use super::{Skip, Steps};
use crate::conversation::Change;
use crate::tool::{Interruption, Verdict, wait};
use crate::{Call, ClientError, Conversation, Decision, Effect, Output, Request, Why};

impl Steps {
    /// Adds a value that tools, hooks and approvers see, as [`Run::context`](crate::Run::context)
    /// does.
    #[must_use]
    pub fn with_context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.contexts.insert(value);
        self
    }

    /// The names of the tools that tie a run to one process: those that
    /// [keep state for it](crate::Tool::open), and those that run in the background.
    pub fn local_tools(&self) -> Vec<String> {
        let detaches = self.tools.get(wait::NAME).is_some_and(|entry| wait::is(&entry.definition));
        let local = self.tools.entries().filter(|entry| {
            entry.definition.background && detaches
                || entry.tool.as_ref().is_some_and(|tool| tool.open().is_some())
        });
        local.map(|entry| entry.definition.name().to_owned()).collect()
    }

    /// Fails with the name of a tool that needs a context which these steps lack.
    pub fn check_contexts(&self) -> Result<(), String> {
        for definition in self.tools.entries().map(|entry| &entry.definition) {
            if let Some((_, kind)) =
                definition.contexts.iter().find(|(id, _)| !self.contexts.contains(*id))
            {
                return Err(format!(
                    "the tool `{}` needs a `{kind}`: pass one to `context`",
                    definition.name()
                ));
            }
        }
        Ok(())
    }

    /// Records that a run begins.
    pub fn record_start(&self, conversation: &mut Conversation) {
        conversation.record(Change::Began);
    }

    /// Records that a run has ended, with this error unless it finished.
    pub fn record_end(&self, conversation: &mut Conversation, error: Option<String>) {
        conversation.record(Change::Ended { error });
    }

    /// Sends a request with the agent's client, which retries it.
    pub async fn send(&self, request: &Request) -> Result<Reply, ClientError> {
        self.agent.0.client.stream(request, |_| {}).await
    }

    /// Asks the agent's hooks and approvers about a call.
    pub async fn ask(&self, call: &Call, why: Why) -> Decision {
        self.hooks.approve(call, why).await
    }

    /// Shows the agent's hooks the conversation as the run leaves it.
    pub async fn announce_end(&self, conversation: &Conversation) {
        for hook in self.hooks.iter() {
            hook.on_end(conversation).await;
        }
    }

    /// Whether a [`Command::Run`](super::Command::Run) that is tried again may run its call. It
    /// may not if an earlier try could have taken effect, or has used up an approval, or if the
    /// tool's policy has been tightened since the call passed the gate.
    pub fn may_run(&mut self, conversation: &Conversation, id: &str) -> bool {
        let Ok(open) = conversation.waiting(id) else { return false };
        !open.started && !self.is_barred(conversation, id)
            || open.started
                && self.runnable(conversation, id).is_some_and(|runnable| {
                    let verdict = runnable.policy.verdict(conversation.is_untrusted(), false);
                    runnable.policy.effect.is_repeatable() && matches!(verdict, Verdict::Run)
                })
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

    /// The error result for a call that will give none of its own. If it may have taken effect,
    /// the result says so, whatever `why` is.
    pub fn give_up(&mut self, conversation: &Conversation, id: &str, why: Skip) -> Output {
        if conversation.waiting(id).is_ok_and(|open| open.started) {
            let effect = self.runnable(conversation, id).map(|runnable| runnable.policy.effect);
            Interruption::Lost.result(effect.unwrap_or_default())
        } else if why == Skip::Lost && self.is_barred(conversation, id) {
            Output::error(
                "Not run: this tool's rules have changed since the call was made. Make it again.",
            )
        } else if why == Skip::Lost {
            Interruption::Lost.result(Effect::ReadOnly)
        } else {
            self.skip(conversation, id, why)
        }
    }
}
