use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-result-content",
    summary: "A result's `content` is neither a string nor a list of blocks.",
    cause: "The tool's return value was put in as it was.",
    mend: "Serialise the value. `fix` does.",
    wording: &["<field>: `tool_result` content must either be a string or a list of content \
        blocks."],
    evidence: "A published log of live calls.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let Some(content) =
        result.content.filter(|it| !matches!(it.kind(), Kind::String | Kind::Array))
    {
        let is_block = content.tag() == "text" && content.get("text").is_some()
            || content.tag() == "image" && content.get("source").is_some();
        let mended = if is_block { array([content.raw()]) } else { quote(content.raw()) };
        let id = result.id();
        report
            .add(
                &RULE,
                content,
                format!("the content of the result of `{id}` is no string or list"),
            )
            .safe_fix(format!("serialised the result of `{id}`"), [Edit::replace(content, mended)]);
    }
}
