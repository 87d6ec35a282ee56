//! Steering and cancelling a run from outside.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::Notify;

use crate::machine::Urgency;
use crate::{IntoTool, Prompt, Tool};

/// Steers or cancels a run, from any task. Cloning is cheap.
///
/// What it sends joins the conversation after the results of the calls in progress.
#[derive(Clone, Default)]
pub struct Handle(Arc<Inbox>);

/// The run had already ended, so nothing was added to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the run has ended")]
pub struct Ended;

pub(super) enum Control {
    Say(Prompt),
    Instruct(String),
    AddTool(Arc<dyn Tool>),
    RemoveTool(String),
    Cancel(Urgency),
}

#[derive(Default)]
struct Inbox {
    letters: Mutex<Letters>,
    arrived: Notify,
}

#[derive(Default)]
struct Letters {
    waiting: Vec<Control>,
    closed: bool,
}

impl Handle {
    /// Adds the user's words. The model answers them before the run finishes.
    #[doc(alias = "steer")]
    pub fn say(&self, prompt: impl Into<Prompt>) -> Result<(), Ended> {
        self.send(Control::Say(prompt.into()))
    }

    /// Adds an instruction from the operator.
    pub fn instruct(&self, instruction: &str) -> Result<(), Ended> {
        self.send(Control::Instruct(instruction.to_owned()))
    }

    /// Gives the model a tool, new or deferred, without losing the cache or its thinking. A faulty
    /// definition is reported in a notice.
    pub fn add_tool<Kind>(&self, tool: impl IntoTool<Kind>) -> Result<(), Ended> {
        self.send(Control::AddTool(tool.into_tool()))
    }

    /// Takes a tool away, without losing the cache or the model's thinking.
    pub fn remove_tool(&self, name: &str) -> Result<(), Ended> {
        self.send(Control::RemoveTool(name.to_owned()))
    }

    /// Ends the run now. Calls in progress are interrupted, and every call gets a result.
    pub fn cancel(&self) {
        let _ = self.send(Control::Cancel(Urgency::Now));
    }

    /// Ends the run, but lets a write that has started finish first. Dropping a run does this.
    pub fn stop(&self) {
        let _ = self.send(Control::Cancel(Urgency::FinishWrites));
    }

    pub(super) async fn arrival(&self) {
        self.0.arrived.notified().await;
    }

    pub(super) fn take(&self) -> Vec<Control> {
        std::mem::take(&mut self.letters().waiting)
    }

    /// Refuses all later letters, unless some still wait.
    pub(super) fn close_if_empty(&self) -> bool {
        let mut letters = self.letters();
        letters.closed = letters.waiting.is_empty();
        letters.closed
    }

    pub(super) fn close(&self) {
        self.letters().closed = true;
    }

    fn send(&self, control: Control) -> Result<(), Ended> {
        let mut letters = self.letters();
        if letters.closed {
            return Err(Ended);
        }
        letters.waiting.push(control);
        self.0.arrived.notify_one();
        Ok(())
    }

    fn letters(&self) -> MutexGuard<'_, Letters> {
        self.0.letters.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
