//! What the mock answers, and when.

mod fault;
mod file;
mod step;

use std::borrow::Cow;
use std::cell::LazyCell;

use arnese_wire::ApiError;

pub use fault::Fault;
pub(crate) use fault::{Break, Trouble};
pub use file::ScriptError;
pub use step::{Call, Step};
pub(crate) use step::{Part, Source};

use crate::Request;

/// The replies of a mock.
///
/// A request's own content chooses its step, so clients don't disturb each other. The first step
/// whose [`when`](Step::when) fits is taken. Failing that, the other steps answer in order: a
/// conversation that holds no reply yet gets the first, one that holds one the second, and so on.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Script {
    steps: Vec<Step>,
}

impl Script {
    /// A script with no steps yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// A script that makes every step from its request.
    pub fn from_fn(make: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Self {
        Step::from_fn(make).forever().into()
    }

    /// Reads a script file's text.
    pub fn parse(text: &str) -> Result<Self, ScriptError> {
        file::parse(text)
    }

    /// Adds a step.
    pub fn then(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    pub(crate) fn choose(&self, request: &Request) -> Result<Cow<'_, Step>, ApiError> {
        let said = LazyCell::new(|| request.last_user_text());
        let fits = |step: &&Step| step.when.as_ref().is_some_and(|text| said.contains(text));
        let turn = request.turn();
        let in_order = || self.steps.iter().filter(|step| step.when.is_none());
        let due = || in_order().enumerate().find(|(index, step)| *index == turn || step.forever);
        let step = self.steps.iter().find(fits).or_else(|| Some(due()?.1)).ok_or_else(|| {
            let said: String = said.chars().take(200).collect();
            let message = format!(
                "arnese mock: the script has no reply for this request. It asks for reply {} of \
                 its conversation, the script has {} in order, and no `when` is found in {said:?}.",
                turn + 1,
                in_order().count(),
            );
            ApiError::new(400, message)
        })?;
        Ok(step.resolve(request))
    }
}

impl FromIterator<Step> for Script {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self { steps: steps.into_iter().collect() }
    }
}

impl<const N: usize> From<[Step; N]> for Script {
    fn from(steps: [Step; N]) -> Self {
        Self::from_iter(steps)
    }
}

impl From<Vec<Step>> for Script {
    fn from(steps: Vec<Step>) -> Self {
        Self::from_iter(steps)
    }
}

impl From<Step> for Script {
    fn from(step: Step) -> Self {
        Self::from_iter([step])
    }
}
