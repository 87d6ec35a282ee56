use crate::rules::prelude::*;
use crate::schema::keyword::{has_any, is_typed, properties};

pub(super) static RULE: Rule = Rule {
    name: "loose-schema",
    summary: "A parameter has no type, or is an object with no properties, and nothing describes \
        it.",
    cause: "The model has to guess its shape, and guesses differently each time.",
    mend: "Give it a type and properties, or a description, or add `input_examples`.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Tool(check)],
    ..Rule::ADVICE
};

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let is_loose = |property: Node<'_>| {
        !has_any(
            property,
            &["description", "examples", "properties", "additionalProperties", "patternProperties"],
        ) && (!is_typed(property) || property.tag() == "object")
    };
    let mut parameters = super::unguided_schema(tool).into_iter().flat_map(properties);
    if let Some((name, property)) = parameters.find(|(_, property)| is_loose(*property)) {
        report.add(&RULE, property, format!("nothing says what `{name}` of `{}` holds", tool.name));
    }
}
