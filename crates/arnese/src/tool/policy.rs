//! What a call can do to the world, and the gate that follows from that.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a call does to the world. Overlap, early start and recovery follow from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing. It may overlap others of its kind, and start while the reply streams.
    ReadOnly,
    /// It changes something, and doing so twice is the same as once.
    Idempotent,
    /// It changes something, and is never run twice.
    #[default]
    Write,
    /// It changes something for good, so a person approves every call.
    Irreversible,
}

impl Effect {
    pub(crate) fn is_repeatable(self) -> bool {
        matches!(self, Self::ReadOnly | Self::Idempotent)
    }
}

/// A tool's own answer to "may this run?", in place of the gate's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Approval {
    /// Never ask. An irreversible tool can't be set to this.
    Allow,
    /// Always ask.
    Ask,
    /// Never run.
    Deny,
}

/// All that the gate knows of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Policy {
    /// What it does to the world.
    pub effect: Effect,
    /// Its output holds third-party content.
    pub untrusted: bool,
    /// It can carry data out.
    pub outbound: bool,
    /// An answer that overrides the gate's own.
    pub approval: Option<Approval>,
}

/// Why a call needs approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Why {
    /// Its effect is irreversible.
    Irreversible,
    /// Its tool is set to ask.
    ToolAsks,
    /// It can carry data out, and untrusted content is in the conversation.
    OutboundAfterUntrusted,
    /// It repeats a call that may already have taken effect.
    RepeatsUnknownOutcome,
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Irreversible => "it can't be undone",
            Self::ToolAsks => "this tool is set to ask",
            Self::OutboundAfterUntrusted => {
                "it can send data out, and untrusted content is in the conversation"
            }
            Self::RepeatsUnknownOutcome => "it repeats a call that may already have taken effect",
        })
    }
}

pub(crate) enum Verdict {
    Run,
    Ask(Why),
    Deny,
}

impl Policy {
    /// The gate. Every client call passes here.
    pub(crate) fn verdict(self, after_untrusted: bool, repeats_unknown: bool) -> Verdict {
        match self.approval {
            Some(Approval::Deny) => Verdict::Deny,
            Some(Approval::Allow) if self.effect != Effect::Irreversible => Verdict::Run,
            _ if repeats_unknown && !self.effect.is_repeatable() => {
                Verdict::Ask(Why::RepeatsUnknownOutcome)
            }
            _ if self.effect == Effect::Irreversible => Verdict::Ask(Why::Irreversible),
            _ if self.outbound && after_untrusted => Verdict::Ask(Why::OutboundAfterUntrusted),
            Some(_) => Verdict::Ask(Why::ToolAsks),
            None => Verdict::Run,
        }
    }
}
