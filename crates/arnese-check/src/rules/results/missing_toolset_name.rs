use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "missing-toolset-name",
    summary: "A result's `toolset_name` is not that of its call.",
    cause: "The result of a computer or browser action must repeat the call's `toolset_name`, and \
        no other result may have one. A loop older than toolsets leaves it out.",
    mend: "Copy `toolset_name` from the call. `fix` does.",
    wording: &["<block>: a tool_result answering a member tool_use must carry the paired \
        tool_use's toolset_name ('<toolset>'); this one carries <other>"],
    fragments: &["this one carries no toolset_name"],
    evidence: "Anthropic's documentation on the browser toolset, and a public report.",
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let (Answer::First(_) | Answer::Late(_)) = result.answer else { return };
    let Some(call) = context.ledger.call_of(result.answer) else { return };
    let own = result.toolset_name.and_then(Node::as_str);
    match (call.toolset_name(), result.toolset_name) {
        (Some(toolset), _) if own.as_deref() != Some(toolset) => {
            let edit = Edit::set(result.node, "toolset_name", quote(toolset));
            report
                .add(
                    &RULE,
                    result.node,
                    format!("the result of {call} needs `\"toolset_name\": \"{toolset}\"`"),
                )
                .fill(toolset)
                .fill(own.map_or("no toolset_name".to_owned(), |own| format!("'{own}'")))
                .safe_fix(format!("copied `toolset_name` from call `{}`", call.id()), [edit]);
        }
        (None, Some(own)) => {
            report
                .add(&RULE, own, format!("{call} is in no toolset, but its result names one"))
                .unworded()
                .safe_fix("removed `toolset_name`", [Edit::remove(own)]);
        }
        _ => {}
    }
}
