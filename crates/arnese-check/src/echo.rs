//! Findings that only follow from another, so that each fault is reported once.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::{Finding, Rule};

/// How a finding bears on a call and its result. Each number is made by [`Half::key`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pairing {
    /// The half that stands here, where it does not belong.
    pub misplaces: Option<u64>,
    /// The half that is missing here.
    pub lacks: Option<u64>,
    /// The rule of a finding that only followed from this one, and was left out.
    pub echo: Option<&'static Rule>,
}

#[derive(Clone, Copy, Hash)]
pub(crate) enum Half {
    Call,
    Result,
}

impl Half {
    pub(crate) fn key(self, id: &str) -> u64 {
        FixedState::default().hash_one((self, id))
    }
}

/// A block in the wrong place is also missing from the right one. That is one fault, and the API
/// comes upon the block first, so this leaves out the findings of its absence, unless only they
/// have a repair.
pub(crate) fn drop_echoes(findings: &mut Vec<Finding>) {
    let errors = findings.iter().enumerate().filter(|(_, finding)| finding.is_error());
    let mut misplaced: HashMap<_, _> =
        errors.filter_map(|(index, finding)| Some((finding.pairing.misplaces?, index))).collect();
    let mut is_echo = vec![false; findings.len()];
    for index in 0..findings.len() {
        if let Some(cause) = findings[index].pairing.lacks.and_then(|key| misplaced.remove(&key))
            && (findings[cause].fix.is_some() || findings[index].fix.is_none())
        {
            findings[cause].pairing.echo = Some(findings[index].rule);
            is_echo[index] = true;
        }
    }
    let mut is_echo = is_echo.into_iter();
    findings.retain(|_| is_echo.next() == Some(false));
}
