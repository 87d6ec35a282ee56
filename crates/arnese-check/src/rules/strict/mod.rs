//! Strict tools and structured output. One survey of each schema serves all these rules.

mod limits;
mod strict_empty_schema;
mod strict_keyword;
mod strict_min_items;
mod strict_one_of;
mod strict_open_object;
mod strict_recursive;
mod strict_regex;
mod strict_too_complex;
mod strict_too_many_optional;
mod strict_too_many_tools;
mod strict_too_many_unions;

use super::schemas::{MOST_FINDINGS, input_schema, offer_once};
use crate::report::Draft;
use crate::rules::prelude::*;
use crate::schema::keyword::{COMBINATORS, fields, has_any, has_type, types};
use crate::schema::strict::{self, Breach, Fault, Shares};
use crate::schema::validity;

pub(super) static RULES: &[&Rule] = &[
    &strict_open_object::RULE,
    &strict_keyword::RULE,
    &strict_min_items::RULE,
    &strict_one_of::RULE,
    &strict_empty_schema::RULE,
    &strict_recursive::RULE,
    &strict_regex::RULE,
    &strict_too_many_tools::RULE,
    &strict_too_many_optional::RULE,
    &strict_too_many_unions::RULE,
    &strict_too_complex::RULE,
];

/// A strict schema: a tool's, or else the output format's.
struct Strict<'a> {
    schema: Node<'a>,
    tool: Option<Tool<'a>>,
    shares: Shares,
}

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let mut all = Vec::new();
    for (strict, faults) in Strict::in_head(request) {
        strict.report(request, faults, report);
        all.push(strict);
    }
    limits::check(request, &all, report);
}

fn check_inline(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if let Some((strict, faults)) = Strict::of_tool(tool.clone()) {
        strict.report(request, faults, report);
    }
}

impl<'a> Strict<'a> {
    fn in_head(request: &Request<'a>) -> impl Iterator<Item = (Self, Vec<Fault<'a>>)> + use<'a> {
        let format = request.get_in("output_config", "format").and_then(|it| it.get("schema"));
        let format = format.map(|schema| Self::survey(schema, None));
        format.into_iter().chain(request.tools().filter_map(Self::of_tool))
    }

    fn of_tool(tool: Tool<'a>) -> Option<(Self, Vec<Fault<'a>>)> {
        let schema = tool.flag("strict").then(|| input_schema(&tool))??;
        Some(Self::survey(schema, Some(tool)))
    }

    fn survey(schema: Node<'a>, tool: Option<Tool<'a>>) -> (Self, Vec<Fault<'a>>) {
        let survey = strict::survey(schema);
        (Self { schema, shares: survey.shares(tool.is_some()), tool }, survey.faults)
    }

    fn owner(&self) -> String {
        self.tool.as_ref().map_or("the output format".into(), |tool| format!("`{}`", tool.name))
    }

    fn flag(&self) -> Option<Node<'a>> {
        self.tool.as_ref()?.node.get("strict")
    }

    fn report(&self, request: &Request<'_>, mut faults: Vec<Fault<'_>>, report: &mut Report<'_>) {
        if faults.is_empty() {
            return;
        }
        // What is wrong with any tool's schema is reported once, by the rules for those.
        let (schema, owner) = (self.schema, self.owner());
        if self.tool.is_some() && !validity::faults(schema).is_empty() {
            return;
        }
        if self.tool.is_some() && (!has_type(schema, "object") || has_any(schema, &COMBINATORS)) {
            faults.retain(|fault| fault.schema.span() != schema.span());
        }
        faults.sort_by_key(|fault| !fault.certain);
        let (safety, mut fix) = self.repair(&faults);
        let is_mendable = fix.is_some();
        for fault in faults.iter().take(MOST_FINDINGS) {
            let message = format!("in the strict schema of {owner}, {}", fault.reason);
            let finding = report.add(rule_of(fault.breach), fault.place, message);
            word(finding.certain_if(fault.certain && request.is_for_claude()), fault);
            if self.is_closable(fault) {
                let close = Edit::set(fault.schema, "additionalProperties", "false");
                finding.safe_fix(format!("closed an object in the schema of {owner}"), [close]);
            } else if is_mendable {
                offer_once(finding, safety, &mut fix);
            }
        }
    }

    fn is_closable(&self, fault: &Fault<'_>) -> bool {
        let is_root = self.tool.is_some() && fault.schema.span() == self.schema.span();
        fault.breach == Breach::OpenObject && strict::lists_its_keys(fault.schema, is_root)
    }

    /// The one repair for all the faults that closing an object doesn't mend.
    fn repair(&self, faults: &[Fault<'_>]) -> (Safety, Option<Fix>) {
        let owner = self.owner();
        let is_needed = faults.iter().any(|fault| fault.certain && !self.is_closable(fault));
        match is_needed.then(|| strict::convert(self.schema)) {
            None => (Safety::Safe, None),
            Some(Ok(schema)) => {
                let summary = format!(
                    "rewrote the schema of {owner} in the strict subset, describing what it dropped"
                );
                (
                    Safety::Safe,
                    Some(Fix::new(summary, [Edit::replace(self.schema, schema.as_str())])),
                )
            }
            Some(Err(_)) => {
                let drop =
                    |flag| Fix::new(format!("dropped `strict` from {owner}"), [Edit::remove(flag)]);
                (Safety::Unsafe, self.flag().map(drop))
            }
        }
    }
}

fn rule_of(breach: Breach) -> &'static Rule {
    match breach {
        Breach::OpenObject => &strict_open_object::RULE,
        Breach::Keyword => &strict_keyword::RULE,
        Breach::MinItems => &strict_min_items::RULE,
        Breach::OneOf => &strict_one_of::RULE,
        Breach::Empty => &strict_empty_schema::RULE,
        Breach::Recursive => &strict_recursive::RULE,
        Breach::Regex => &strict_regex::RULE,
    }
}

/// Fills in the API's wording.
fn word(finding: &mut Draft, fault: &Fault<'_>) {
    let Fault { schema, place, .. } = *fault;
    match fault.breach {
        Breach::OpenObject if place.span() != schema.span() => {
            let value = if place.kind() == Kind::Bool { "true" } else { "object" };
            finding.worded(strict_open_object::RULE.wording[1]).fill(value);
        }
        Breach::Keyword => {
            let holder =
                fields(schema).find(|(_, value)| value.span().contains(&place.span().start));
            match types(schema).next().zip(holder) {
                Some((kind, (keyword, _))) => finding.fill(kind).fill(keyword),
                None => finding.unworded(),
            };
        }
        Breach::Recursive => {
            let name = place.raw_str().and_then(|to| to.rsplit('/').next()).unwrap_or_default();
            finding.fill(name).fill(name);
        }
        Breach::Regex => _ = finding.fill(&fault.reason),
        _ => {}
    }
}
