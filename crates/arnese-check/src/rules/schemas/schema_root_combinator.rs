use crate::rules::prelude::*;
use crate::schema::flatten_root;
use crate::schema::keyword::COMBINATORS;

pub(super) static RULE: Rule = Rule {
    name: "schema-root-combinator",
    summary: "An `input_schema` has `oneOf`, `anyOf` or `allOf` at its root.",
    cause: "It is how generators write a tagged union, or \"this field or that one\". One such \
        tool fails every request that lists it.",
    mend: "List all the properties in one object, and say in a description which go together, \
        as `fix` does. Inside a property these keywords are fine.",
    wording: &[
        "<tool>.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top \
         level",
    ],
    fragments: &["does not support oneOf, allOf, or anyOf"],
    evidence: "Public reports from users of MCP servers.",
    checks: &[Check::Tool(check), Check::InlineTool(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let Some(schema) = super::input_schema(tool) else { return };
    let Some((keyword, branches)) =
        COMBINATORS.into_iter().find_map(|it| Some((it, schema.get(it)?)))
    else {
        return;
    };
    let message = format!("the schema of `{}` has `{keyword}` at its root", tool.name);
    let finding = report.add(&RULE, branches, message).certain_if(request.is_for_claude());
    if let Ok(flat) = flatten_root(schema) {
        let summary =
            format!("merged the branches of `{}` into one object, and described them", tool.name);
        finding.safe_fix(summary, [Edit::replace(schema, flat.as_str())]);
    }
}
