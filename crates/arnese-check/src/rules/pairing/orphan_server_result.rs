use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "orphan-server-result",
    summary: "A server tool's result has no open call before it.",
    cause: "The history was cut between the two, or a user message was stored in the middle of \
        the reply that holds them.",
    mend: "Keep a reply's blocks together. `fix` moves the result to its call, drops an exact \
        copy, or adds a stand-in call.",
    wording: &["<block>: unexpected `tool_use_id` found in `<type>` blocks: <id>. Each `<type>` \
        block must have a corresponding `server_tool_use` block before it."],
    evidence: "A public report about the advisor tool.",
    stage: Stage::StrayResult,
    checks: &[Check::Block(BlockKind::ServerResult, check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(context: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    let is_orphan = match result.answer {
        Answer::Stale(_) => true,
        Answer::Unknown => !context.request.continues_thread(),
        _ => false,
    };
    if is_orphan && result.role == Some(Role::Assistant) && result.id.is_some() {
        let (tag, id) = (&result.tag, result.id());
        report
            .add(
                &RULE,
                result.node,
                format!("the `{tag}` for `{id}` has no open server call before it"),
            )
            .fill(tag)
            .fill(&id)
            .fill(tag)
            .misplaces(result)
            .lacks(Half::Call, &id)
            .certain_if(
                crate::shape::BLOCKS.shape(tag).is_some() && context.request.is_for_claude(),
            )
            .planned(Safety::Safe);
    }
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    let index = planner.block_of(finding)?;
    let result = planner.items[index];
    let mut id = result.id();
    if planner.earlier_answer(index).is_some_and(|first| first.node.same_value(result.node)) {
        let summary = format!("dropped an exact copy of the result of server call `{id}`");
        return Some(Fix::new(summary, [Edit::remove(result.node)]));
    }
    if let Some(call) = planner.later_server_call(index) {
        let edits = [Edit::remove(result.node), Edit::after(call.node, result.node.raw())];
        return Some(Fix::new(format!("moved the result of server call `{id}` to it"), edits));
    }
    let summary = format!("added a stand-in call for the result of server call `{id}`");
    let mut edits = Vec::new();
    if planner.earlier_call(index).is_some() {
        id = planner.fresh_id(index).into();
        edits.push(Edit::replace(result.id?, quote(&id)));
    }
    let tag = result.node.tag();
    let call = match tag.strip_suffix("_tool_result")? {
        "mcp" => {
            Object::tagged("mcp_tool_use").str("name", "unknown_tool").str("server_name", "unknown")
        }
        "tool_search" => Object::tagged("server_tool_use").str("name", "tool_search_tool_regex"),
        name => Object::tagged("server_tool_use").str("name", name),
    };
    edits.push(Edit::before(result.node, call.str("id", id).raw("input", "{}").finish()));
    Some(Fix::new(summary, edits))
}
