//! Mending: apply the repairs that do not collide, check again, and repeat until none is left.

mod edit;
mod names;
mod patch;
mod planner;
mod thinking;

use arnese_wire::{Json, Message, Node, Role};

pub(crate) use self::edit::{Edit, Target};
pub(crate) use self::names::fresh_name;
use self::patch::Patch;
pub(crate) use self::planner::{Planner, Slot};
use crate::checker::every_finding;
use crate::echo::drop_echoes;
use crate::request::messages_of;
use crate::rules::{EMPTY_ASSISTANT_CONTENT, THINKING_PREFIX_MISMATCH};
use crate::{Finding, Options, Rule, Safety};

/// Each pass mends every place at once, so this bounds only chains of one repair causing another.
const MAX_PASSES: usize = 64;

/// Which repairs to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Those that keep the meaning.
    #[default]
    Safe,
    /// Those that change the meaning too.
    Unsafe,
    /// Safe ones that never look past the next assistant turn, so that a history which is sent
    /// again and again as it grows keeps the same mended prefix.
    Proxy,
}

/// The outcome of [`fix`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// The mended request. It is the one given, if `done` is empty.
    pub json: Json,
    /// The repairs, in the order made.
    pub done: Vec<Repair>,
    /// The findings in `json`.
    pub left: Vec<Finding>,
}

/// One repair that was made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Repair {
    /// The rule that called for it.
    pub rule: &'static Rule,
    /// Where, in the request as the repairs before it had left it.
    pub at: String,
    /// What was done.
    pub message: String,
    /// Whether it kept the meaning.
    pub safety: Safety,
}

/// A repair as data: edits that are made together or not at all.
#[derive(Clone, Debug)]
pub(crate) struct Fix {
    summary: String,
    edits: Vec<Edit>,
}

impl Fix {
    pub(crate) fn new(summary: impl Into<String>, edits: impl IntoIterator<Item = Edit>) -> Self {
        Self { summary: summary.into(), edits: edits.into_iter().collect() }
    }
}

/// Mends the errors that [`check`](crate::check) finds. Every byte that no repair touches stays as it was.
///
/// On a model that binds thinking to its prefix, the thinking that follows a repair is removed
/// too. [`Mode::Proxy`] leaves it: there the model has already seen the mended prefix.
pub fn fix(body: &Json, options: &Options, mode: Mode) -> Fixed {
    let mut fixed =
        Fixed { json: body.clone(), done: Vec::new(), left: every_finding(body, options) };
    for _ in 0..MAX_PASSES {
        let next = pass(&fixed, mode).or_else(|| {
            let is_due = mode != Mode::Proxy && !fixed.done.is_empty();
            is_due.then(|| follow_up(body, &fixed.json, options))?
        });
        let Some((json, done)) = next else { break };
        // Freed first, so that the new findings can take their memory.
        fixed.left = Vec::new();
        fixed.left = every_finding(&json, options);
        fixed.json = json;
        fixed.done.extend(done);
    }
    drop_echoes(&mut fixed.left);
    fixed
}

/// Makes the first group of repairs that has any: safe before unsafe, and local ones before those
/// that are planned, which go one rule at a time so that no plan is overtaken by another.
fn pass(fixed: &Fixed, mode: Mode) -> Option<(Json, Vec<Repair>)> {
    let allowed: &[Safety] =
        if mode == Mode::Unsafe { &[Safety::Safe, Safety::Unsafe] } else { &[Safety::Safe] };
    allowed.iter().find_map(|&safety| {
        let due = || fixed.left.iter().filter(move |finding| finding.fix == Some(safety));
        let local = due().filter_map(|finding| described(finding, finding.edits.clone()?));
        apply(&fixed.json, local).or_else(|| {
            due().next()?;
            Rule::all().find_map(|rule| {
                let plan = rule.plan?;
                let findings: Vec<_> =
                    due().filter(|f| f.rule == rule && f.edits.is_none()).collect();
                findings.first()?;
                let mut planner = Planner::new(fixed.json.root(), mode, &findings);
                apply(
                    &fixed.json,
                    findings.iter().filter_map(move |f| described(f, plan(&mut planner, f)?)),
                )
            })
        })
    })
}

/// Clears up after the repairs: thinking that they made invalid, then messages that they emptied.
fn follow_up(original: &Json, json: &Json, options: &Options) -> Option<(Json, Vec<Repair>)> {
    let made = |rule: &'static Rule, at, message: &str, edits| {
        let is_ignored = options.ignore.iter().any(|name| name == rule.name);
        let repair = Repair { rule, at, message: message.to_owned(), safety: Safety::Safe };
        (!is_ignored).then_some((repair, edits))
    };
    let stale = thinking::unbound(original.root(), json.root(), options).and_then(|(at, edits)| {
        let message =
            "removed the thinking from here on, which was bound to the text before the repairs";
        made(THINKING_PREFIX_MISMATCH, at, message, edits)
    });
    apply(json, stale.into_iter()).or_else(|| {
        let emptied = empty_replies(json).filter_map(|(index, message)| {
            let (at, edits) = (format!("messages.{index}"), vec![Edit::remove(message)]);
            made(
                EMPTY_ASSISTANT_CONTENT,
                at,
                "dropped a message that the repairs left empty",
                edits,
            )
        });
        empty_replies(original).next().is_none().then(|| apply(json, emptied))?
    })
}

fn empty_replies(json: &Json) -> impl Iterator<Item = (usize, Node<'_>)> {
    messages_of(json.root()).into_iter().flat_map(Node::items).enumerate().filter(|(_, message)| {
        Message(*message).role() == Some(Role::Assistant)
            && message.get("content").is_some_and(Node::is_empty)
    })
}

fn described(finding: &Finding, Fix { summary, edits }: Fix) -> Option<(Repair, Vec<Edit>)> {
    let (rule, at, safety) = (finding.rule, finding.at.clone(), finding.fix?);
    Some((Repair { rule, at, message: summary, safety }, edits))
}

fn apply(
    json: &Json,
    repairs: impl Iterator<Item = (Repair, Vec<Edit>)>,
) -> Option<(Json, Vec<Repair>)> {
    let mut patch = Patch::default();
    let done =
        Vec::from_iter(repairs.filter_map(|(repair, edits)| patch.add(edits).then_some(repair)));
    if done.is_empty() {
        return None;
    }
    // Wrapping a value can pass the limit on depth; such a repair is not made.
    let mended = Json::from_text(patch.apply(json)).ok()?;
    (mended != *json).then_some((mended, done))
}
