//! What a tool is, and how its calls are checked and run.

mod call;
mod definition;
mod execute;
mod function;
mod policy;
mod registry;
mod server;
mod validate;
pub(crate) mod wait;

use std::sync::Arc;

use futures_util::future::BoxFuture;

pub use call::{Call, EarlierCall};
pub(crate) use call::{Contexts, JournalPath};
pub use definition::Definition;
pub(crate) use execute::{Execution, Interruption};
pub use function::FnTool;
pub(crate) use policy::Verdict;
pub use policy::{Approval, Effect, Policy, Why};
pub(crate) use registry::Runnable;
pub use registry::Tools;
pub use server::ServerTool;
pub(crate) use validate::Validator;

use crate::Output;

/// Something that the model can call. [`#[tool]`](macro@crate::tool) and [`FnTool`] cover most
/// needs; implement this for a family of tools, or for one that keeps state during a run.
pub trait Tool: Send + Sync + 'static {
    /// What the model is told. Asked for once, when the tool is added.
    fn definitions(&self) -> Vec<Definition>;

    /// The policy for one call, where that depends on its input.
    fn policy(&self, _call: &Call, declared: Policy) -> Policy {
        declared
    }

    /// Runs one call, whose input fits the schema. A timeout or a cancel drops the future.
    fn call(&self, call: Call) -> BoxFuture<'_, Output>;

    /// A copy to serve one run, for a tool with state of its own such as a shell.
    fn open(&self) -> Option<Arc<dyn Tool>> {
        None
    }

    /// Called on the copy that [`open`](Self::open) gave, when its run ends.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// A [`Tool`], or a function marked [`#[tool]`](macro@crate::tool).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool",
    note = "mark the function with `#[arnese::tool]`, or implement `arnese::Tool`"
)]
pub trait IntoTool<Kind> {
    /// The tool.
    fn into_tool(self) -> Arc<dyn Tool>;
}

impl<T: Tool> IntoTool<()> for T {
    fn into_tool(self) -> Arc<dyn Tool> {
        Arc::new(self)
    }
}

impl IntoTool<Self> for Arc<dyn Tool> {
    fn into_tool(self) -> Self {
        self
    }
}

impl<F: FnOnce() -> FnTool> IntoTool<FnTool> for F {
    fn into_tool(self) -> Arc<dyn Tool> {
        Arc::new(self())
    }
}
