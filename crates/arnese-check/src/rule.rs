//! What a rule is. The rules themselves are in `rules/`, one to a file.

use std::fmt;

use arnese_wire::{BlockKind, Role};

use crate::engine::Context;
use crate::item::{Entry, Item};
use crate::repair::{Fix, Planner};
use crate::report::Report;
use crate::request::Request;
use crate::tool::Tool;
use crate::{Finding, Severity};

/// One thing that the API refuses, or that hurts without a refusal.
#[non_exhaustive]
pub struct Rule {
    /// Its name, such as `missing-tool-result`.
    pub name: &'static str,
    /// The severity of its surest findings.
    pub severity: Severity,
    /// What it finds, in one sentence.
    pub summary: &'static str,
    /// Why that is a fault, and how it comes about.
    pub cause: &'static str,
    /// How to mend it, and what `fix` does.
    pub mend: &'static str,
    /// The API's messages, the usual one first. A part that varies is a word in angle brackets.
    ///
    /// Five such words stand for a location: `<message>` (`messages.1`), `<block>`
    /// (`messages.1.content.0`), `<tool>` (`tools.0.custom`), `<path>` (the finding's own) and
    /// `<field>` (the same with each type put in: `messages.1.content.0.tool_use.id`).
    pub wording: &'static [&'static str],
    /// Other phrases that tell of it: older wordings, and paraphrases by documentation and clients.
    pub fragments: &'static [&'static str],
    /// The values of `error.details.error_code` that mean it.
    pub codes: &'static [&'static str],
    /// What shows that the rule is true.
    pub evidence: &'static str,
    /// Whether a request alone can show it.
    pub offline: bool,
    pub(crate) stage: Stage,
    /// A check may report for other rules too, so that one walk serves them all.
    pub(crate) checks: &'static [Check],
    /// The repair of findings that need a view of the whole request.
    pub(crate) plan: Option<Plan>,
}

pub(crate) type Plan = fn(&mut Planner<'_>, &Finding) -> Option<Fix>;

/// When a check runs, and what it is shown.
///
/// A check of a message or block runs before the ledger and tally take it in. Of the head, it and
/// `TurnEnd` may read only `model`, `system`, `tools` and `thread`.
#[derive(Clone, Copy)]
pub(crate) enum Check {
    /// Once, reading only `model`, `system`, `tools` and `output_config`.
    Definitions(HeadCheck),
    /// For each entry of `tools`, reading no more than `Definitions` does.
    Tool(ToolCheck),
    /// For each custom tool that a `tool_addition` defines.
    InlineTool(ToolCheck),
    /// Whenever the head changes, so it must not walk the tools.
    Parameters(HeadCheck),
    Message(MessageCheck),
    /// For each block of a kind, those inside results included.
    Block(BlockKind, BlockCheck),
    AnyBlock(BlockCheck),
    /// For each block that has a `cache_control`.
    MarkedBlock(BlockCheck),
    /// When a turn gives way to one of the given role, or to the end of the request.
    TurnEnd(TurnCheck),
    /// Before each request is sent, so for errors it must walk neither the tools nor the history.
    End(EndCheck),
}

pub(crate) type HeadCheck = fn(&Request<'_>, &mut Report<'_>);
pub(crate) type ToolCheck = fn(&Request<'_>, &Tool<'_>, &mut Report<'_>);
pub(crate) type MessageCheck = fn(&Context<'_>, &Entry<'_>, &mut Report<'_>);
pub(crate) type BlockCheck = fn(&Context<'_>, &Item<'_>, &mut Report<'_>);
pub(crate) type TurnCheck = fn(&Context<'_>, Option<Role>, &mut Report<'_>);
pub(crate) type EndCheck = fn(&Context<'_>, &mut Report<'_>);

/// The order in which the API looks for faults. It reports only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    Syntax,
    Header,
    /// `output_format` and `mcp_servers`.
    Gated,
    Shape,
    UnknownKey,
    Empty,
    SystemPlacement,
    Sampling,
    Deferred,
    StrayResult,
    Meaning,
}

impl Rule {
    /// The defaults of a rule, to be written as `..Rule::ERROR`.
    pub(crate) const ERROR: Self = Self {
        name: "",
        severity: Severity::Error,
        summary: "",
        cause: "",
        mend: "",
        wording: &[],
        fragments: &[],
        codes: &[],
        evidence: "",
        offline: true,
        stage: Stage::Meaning,
        checks: &[],
        plan: None,
    };
    pub(crate) const WARNING: Self = Self { severity: Severity::Warning, ..Self::ERROR };
    pub(crate) const ADVICE: Self = Self { severity: Severity::Advice, ..Self::ERROR };
    /// A refusal that a request alone cannot show.
    pub(crate) const UNSEEN: Self = Self { offline: false, ..Self::ERROR };

    /// Every rule, by subject.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        crate::rules::SUBJECTS.iter().flat_map(|(_, rules)| rules.iter().copied())
    }

    /// The title of each subject, and its rules.
    pub fn by_subject() -> impl Iterator<Item = (&'static str, &'static [&'static Self])> {
        crate::rules::SUBJECTS.iter().copied()
    }

    /// The rule of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.name == name)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        // Every rule is a static, and none can be made or copied elsewhere.
        std::ptr::eq(self, other)
    }
}

impl Eq for Rule {}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
