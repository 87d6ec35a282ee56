use crate::rules::prelude::*;

const TOO_LONG: &str = "<field>: String should have at most 200 characters";

pub(super) static RULE: Rule = Rule {
    name: "bad-tool-use-name",
    summary: "A call's `name` is empty or over 200 characters.",
    cause: "A stream was put together wrongly, or another model wrote its arguments into the name.",
    mend: "`fix` gives an empty name a placeholder. For a long one it moves the whole into the \
        input, and cuts the name.",
    wording: &["<field>: String should have at least 1 character", TOO_LONG],
    evidence: "Public reports.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Call, check)],
    ..Rule::ERROR
};

const LONGEST: usize = 200;

fn check(context: &Context<'_>, call: &Item<'_>, report: &mut Report<'_>) {
    let Some(node) = call.name.filter(|name| name.kind() == Kind::String) else { return };
    let name = call.name();
    if name.is_empty() {
        report
            .add(&RULE, node, format!("call `{}` names no tool", call.id()))
            .certain_if(context.request.is_for_claude())
            .safe_fix(
                "named a nameless call `unknown_tool`",
                [Edit::replace(node, quote("unknown_tool"))],
            );
    } else if name.len() > LONGEST
        && let Some((end, _)) = name.char_indices().nth(LONGEST)
    {
        let input = call.input.filter(|input| input.kind() == Kind::Object);
        let kept = input.map(|input| Edit::set(input, "full_tool_name", node.raw()));
        report
            .add(
                &RULE,
                node,
                format!("the name in call `{}` is over {LONGEST} characters", call.id()),
            )
            .worded(TOO_LONG)
            .certain_if(context.request.is_for_claude())
            .safe_fix(
                "cut a call's name",
                kept.into_iter().chain([Edit::replace(node, quote(&name[..end]))]),
            );
    }
}
