//! The computer toolset, on an X11 display or on a [`Driver`] of your own.
//!
//! ```no_run
//! use arnese::{Agent, Approval, Client};
//! use arnese_tools::computer::Computer;
//!
//! # fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let computer = Computer::x11(":99").define(|it| it.approval(Approval::Allow));
//! let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").tool(computer).build()?;
//! # Ok(()) }
//! ```

mod action;
mod desktop;
mod driver;
mod picture;
mod x11;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use arnese::wire::Toolset;
use arnese::{Approval, BoxFuture, Call, Definition, Effect, Output, Policy, Tool};
use serde_json::json;

use crate::toolset::{self, Result};
pub use crate::toolset::{Direction, Error, Size};
use action::MAX_SECONDS;
use desktop::{Clock, Desktop};
pub use driver::{Button, Driver};
use x11::X11;

type Start = dyn Fn() -> Result<Box<dyn Driver>> + Send + Sync;

/// A desktop's screen, pointer and keyboard, for the model.
///
/// What is on the screen is untrusted. Each call that moves, clicks or types needs approval, unless
/// the [definition](Self::define) allows it.
#[must_use]
pub struct Computer {
    definition: Definition,
    start: Arc<Start>,
    desktop: Arc<Mutex<Option<Desktop>>>,
}

impl Computer {
    /// The X11 display of this name, such as `:99`. `DISPLAY` is never read, so that the model
    /// doesn't get your own desktop by accident.
    pub fn x11(display: &str) -> Self {
        let display = display.to_owned();
        Self::driver(move || X11::connect(&display))
    }

    /// Another kind of desktop. `start` makes a driver at each run's first call.
    pub fn driver<D: Driver>(start: impl Fn() -> Result<D> + Send + Sync + 'static) -> Self {
        let entry = Definition::from_json(json!({"type": Toolset::COMPUTER.tag}));
        let longest = Duration::from_secs(MAX_SECONDS + 30);
        Self {
            definition: entry.untrusted(true).outbound(true).timeout(longest),
            start: Arc::new(move || Ok(Box::new(start()?))),
            desktop: Arc::default(),
        }
    }

    /// Changes the definition, such as its approval or timeout.
    pub fn define(self, change: impl FnOnce(Definition) -> Definition) -> Self {
        Self { definition: change(self.definition), ..self }
    }
}

impl fmt::Debug for Computer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Computer").finish_non_exhaustive()
    }
}

impl Tool for Computer {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn policy(&self, call: &Call, mut policy: Policy) -> Policy {
        match call.name() {
            "screenshot" | "zoom" | "cursor_position" | "wait" => {
                (policy.effect, policy.outbound) = (Effect::ReadOnly, false);
            }
            _input => policy.approval = policy.approval.or(Some(Approval::Ask)),
        }
        policy
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        let (start, slot) = (self.start.clone(), self.desktop.clone());
        Box::pin(async move {
            // A cancel drops this end, which wakes the thread to let go of what it holds.
            let (_wanted, cancelled) = mpsc::channel();
            let work = move |call: Call| -> Result<Output> {
                let action = toolset::action(&call)?;
                let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
                let desktop = match &mut *slot {
                    Some(desktop) => desktop,
                    none => none.insert(Desktop::new(start()?)),
                };
                desktop.perform(action, &Clock(cancelled)).map_err(|error| {
                    match slot.take_if(|desktop| desktop.is_lost()) {
                        Some(_) => {
                            format!("The display was lost: {error}. The next call connects again.")
                                .into()
                        }
                        None => error,
                    }
                })
            };
            call.blocking(work).await
        })
    }

    fn open(&self) -> Option<Arc<dyn Tool>> {
        let (definition, start) = (self.definition.clone(), self.start.clone());
        Some(Arc::new(Self { definition, start, desktop: Arc::default() }))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        let slot = self.desktop.clone();
        let close = move || drop(slot.lock().unwrap_or_else(PoisonError::into_inner).take());
        Box::pin(async { drop(tokio::task::spawn_blocking(close).await) })
    }
}
