use crate::rules::prelude::*;
use crate::schema::keyword::walk;

pub(super) static RULE: Rule = Rule {
    name: "large-enum",
    summary: "An `enum` has more than 50 values, and the tool has neither `strict` nor examples.",
    cause: "The longer the list, the more often the model writes a value that is not on it.",
    mend: "Set `strict: true`, add `input_examples`, or take a string and offer a tool that \
        looks values up.",
    evidence: "Anthropic's documentation on defining tools and on troubleshooting tool use.",
    checks: &[Check::Tool(check)],
    ..Rule::ADVICE
};

const MOST_VALUES: usize = 50;

fn check(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let has_room = |schema: &Node<'_>| {
        memchr::memchr_iter(b',', schema.raw().as_bytes()).count() >= MOST_VALUES
            && schema.raw().contains("\"enum\"")
    };
    let Some(schema) = super::unguided_schema(tool).filter(has_room) else { return };
    let mut large = None;
    walk(schema, &mut |inner| {
        large =
            large.or(inner.get("enum").filter(|values| values.items().nth(MOST_VALUES).is_some()));
    });
    if let Some(values) = large {
        let message = format!("an enum of `{}` has {} values", tool.name, values.items().count());
        report.add(&RULE, values, message);
    }
}
