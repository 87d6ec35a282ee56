//! How a check reports a finding.

use std::fmt::Display;

use arnese_wire::{BlockKind, Node};

use crate::echo::{Half, Pairing};
use crate::item::{Item, Place};
use crate::path::Scope;
use crate::repair::{Edit, Fix};
use crate::rule::Stage;
use crate::tool::Tool;
use crate::wording::Wording;
use crate::{Finding, Options, Rule, Safety, Severity};

/// Collects findings. It knows the part being checked, so a check need only point at a node.
pub(crate) struct Report<'a> {
    scope: Scope<'a>,
    drafts: Vec<Draft>,
    /// The drafts of this scope that have no path yet.
    unlocated: Vec<usize>,
}

/// Where a finding is.
pub(crate) enum At<'a> {
    /// A value or key inside the part being checked.
    Node(Node<'a>),
    /// A message or block that the ledger or the tally remembers.
    Place(&'a Place),
}

/// A finding that its check is still describing.
pub(crate) struct Draft(Finding);

impl<'a> Report<'a> {
    pub(crate) fn new(scope: Scope<'a>) -> Self {
        Self { scope, drafts: Vec::new(), unlocated: Vec::new() }
    }

    /// Moves on to another part.
    #[inline]
    pub(crate) fn enter(&mut self, scope: Scope<'a>) {
        self.locate();
        self.scope = scope;
    }

    fn locate(&mut self) {
        if self.unlocated.is_empty() {
            return;
        }
        let start = |&index: &usize| self.drafts[index].0.span.start;
        self.unlocated.sort_by_key(start);
        let starts: Vec<_> = self.unlocated.iter().map(start).collect();
        for (index, paths) in self.unlocated.drain(..).zip(self.scope.locate(&starts)) {
            let Draft(finding) = &mut self.drafts[index];
            (finding.at, finding.wording.field) = (paths.plain, Some(paths.typed));
        }
    }

    /// Reports a finding, which the API refuses in the rule's first wording unless told otherwise.
    pub(crate) fn add<'at>(
        &mut self,
        rule: &'static Rule,
        at: impl Into<At<'at>>,
        message: impl Into<String>,
    ) -> &mut Draft {
        let at = at.into();
        let merged = match (&at, &self.scope) {
            (&At::Place(place), _) | (_, Scope::History(place, _)) => place.merged,
            _ => (0, 0),
        };
        let (span, at) = match at {
            At::Node(node) => {
                self.unlocated.push(self.drafts.len());
                (node.span(), String::new())
            }
            At::Place(place) => (place.span.clone(), place.path()),
        };
        self.drafts.push_mut(Draft(Finding {
            rule,
            severity: rule.severity,
            at,
            span,
            message: message.into(),
            fix: None,
            wording: Wording {
                template: rule.wording.first().copied(),
                merged,
                ..Wording::default()
            },
            stage: rule.stage,
            edits: None,
            pairing: Pairing::default(),
        }))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.drafts.is_empty()
    }

    /// The findings that `options` asks for.
    pub(crate) fn finish(mut self, options: &Options) -> impl Iterator<Item = Finding> {
        self.locate();
        let wanted = |Draft(finding): &Draft| {
            (finding.is_error() || !options.errors_only)
                && !options.ignore.iter().any(|name| name == finding.rule.name)
        };
        self.drafts.into_iter().filter(wanted).map(Draft::finish)
    }
}

impl Draft {
    /// Picks another of the rule's wordings.
    pub(crate) fn worded(&mut self, wording: &'static str) -> &mut Self {
        self.0.wording.template = Some(wording);
        self
    }

    /// Says that the API's words for this case are not known. Ours stand in.
    pub(crate) fn unworded(&mut self) -> &mut Self {
        self.0.wording.template = None;
        self
    }

    /// Has the API name another message or block than the one reported.
    pub(crate) fn located(&mut self, place: &Place) -> &mut Self {
        self.0.wording.merged = place.merged;
        self
    }

    /// Fills the wording's next hole that is no location.
    pub(crate) fn fill(&mut self, value: impl Display) -> &mut Self {
        self.0.wording.values.push(value.to_string());
        self
    }

    pub(crate) fn code(&mut self, code: &'static str) -> &mut Self {
        self.0.wording.code = Some(code);
        self
    }

    pub(crate) fn stage(&mut self, stage: Stage) -> &mut Self {
        self.0.stage = stage;
        self
    }

    /// Says that the fault is the absence of a call or result, which may stand elsewhere.
    pub(crate) fn lacks(&mut self, half: Half, id: &str) -> &mut Self {
        self.0.pairing.lacks = Some(half.key(id));
        self
    }

    /// Says that the fault is the place of `block`, which may be missing elsewhere.
    pub(crate) fn misplaces(&mut self, block: &Item<'_>) -> &mut Self {
        self.0.pairing.misplaces = match block.kind {
            BlockKind::Call | BlockKind::ServerCall => Some(Half::Call.key(&block.id())),
            BlockKind::Result | BlockKind::ServerResult => Some(Half::Result.key(&block.id())),
            _ => None,
        };
        self
    }

    /// Makes an error a warning unless its refusal is certain.
    pub(crate) fn certain_if(&mut self, certain: bool) -> &mut Self {
        if !certain {
            self.0.severity = self.0.severity.max(Severity::Warning);
        }
        self
    }

    /// Offers a repair that keeps the meaning. `summary` is in the past tense.
    pub(crate) fn safe_fix(
        &mut self,
        summary: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> &mut Self {
        self.fix(Safety::Safe, Fix::new(summary, edits))
    }

    /// Offers a repair that changes the meaning. `summary` is in the past tense.
    pub(crate) fn unsafe_fix(
        &mut self,
        summary: impl Into<String>,
        edits: impl IntoIterator<Item = Edit>,
    ) -> &mut Self {
        self.fix(Safety::Unsafe, Fix::new(summary, edits))
    }

    pub(crate) fn fix(&mut self, safety: Safety, fix: Fix) -> &mut Self {
        self.0.edits = Some(fix);
        self.planned(safety)
    }

    /// Offers the repair that the rule's `plan` makes.
    pub(crate) fn planned(&mut self, safety: Safety) -> &mut Self {
        self.0.fix = Some(safety);
        self
    }

    fn finish(mut self) -> Finding {
        if !self.0.is_error() {
            // A request that the API may well take is never changed.
            (self.0.fix, self.0.edits) = (None, None);
        }
        self.0
    }
}

impl<'a> From<Node<'a>> for At<'a> {
    fn from(node: Node<'a>) -> Self {
        Self::Node(node)
    }
}

impl<'a> From<&Tool<'a>> for At<'a> {
    fn from(tool: &Tool<'a>) -> Self {
        Self::Node(tool.node)
    }
}

impl<'a> From<&'a Place> for At<'a> {
    fn from(place: &'a Place) -> Self {
        Self::Place(place)
    }
}
