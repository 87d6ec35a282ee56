//! A tool made from a closure.

use futures_util::future::BoxFuture;

use super::{Call, Definition, Effect, Policy, Tool};
use crate::output::{IntoOutput, Output};

type Handler = Box<dyn Fn(Call) -> BoxFuture<'static, Output> + Send + Sync>;
type EffectOf = Box<dyn Fn(&Call) -> Effect + Send + Sync>;

/// A definition and the function that answers it. [`#[tool]`](macro@crate::tool) builds one too.
///
/// ```
/// use arnese::{Definition, Effect, FnTool};
/// use serde_json::json;
///
/// let schema = json!({"type": "object", "properties": {"text": {"type": "string"}}});
/// let definition = Definition::new("echo", "Repeat the input.", schema).effect(Effect::ReadOnly);
/// let echo = FnTool::new(definition, |call| async move { call.input_json().to_owned() });
/// ```
#[must_use]
pub struct FnTool {
    definition: Definition,
    handler: Handler,
    effect_of: Option<EffectOf>,
}

impl FnTool {
    /// A tool that answers with `handler`, which may capture shared state.
    pub fn new<F>(
        definition: Definition,
        handler: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: IntoOutput> + Send + 'static,
    {
        let handler: Handler = Box::new(move |call| {
            let answer = handler(call);
            Box::pin(async { answer.await.into_output() })
        });
        Self { definition, handler, effect_of: None }
    }

    /// Changes the definition.
    pub fn define(mut self, change: impl FnOnce(Definition) -> Definition) -> Self {
        self.definition = change(self.definition);
        self
    }

    /// Decides the effect of each call from its input.
    pub fn effect_of(mut self, effect: impl Fn(&Call) -> Effect + Send + Sync + 'static) -> Self {
        self.effect_of = Some(Box::new(effect));
        self
    }
}

impl Tool for FnTool {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn policy(&self, call: &Call, declared: Policy) -> Policy {
        let effect = self.effect_of.as_ref().map_or(declared.effect, |effect_of| effect_of(call));
        Policy { effect, ..declared }
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        (self.handler)(call)
    }
}
