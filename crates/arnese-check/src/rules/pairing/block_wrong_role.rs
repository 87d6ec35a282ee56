use crate::rules::prelude::*;

const THINKING: &str = "<message>.content: thinking blocks may only be in `assistant` messages";
const IMAGE: &str = "<message>.content: 'image' blocks are not permitted within assistant turns.";

pub(super) static RULE: Rule = Rule {
    name: "block-wrong-role",
    summary: "A block is in a message of the wrong role.",
    cause: "Results, images and search results belong to the user; calls and thinking to the \
        assistant; tool changes to the system. Frameworks that keep a call and its result in one \
        message must split it before sending.",
    mend: "Split the message. `fix` does so and keeps the order of the blocks.",
    wording: &["<message>: `<type>` blocks can only be in `<role>` messages", THINKING, IMAGE],
    evidence: "A published log of live calls, and public reports.",
    checks: &[Check::AnyBlock(check)],
    plan: Some(plan),
    ..Rule::ERROR
};

fn check(_: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let (Some(home), Some(role @ (Role::User | Role::Assistant))) = (block.home(), block.role)
    else {
        return;
    };
    if home == role || block.in_result {
        return;
    }
    let message =
        format!("a `{}` block belongs in a message of the {} role", block.tag, home.as_str());
    let finding = report
        .add(&RULE, block.node, message)
        .stage(Stage::StrayResult)
        .misplaces(block)
        .planned(Safety::Safe);
    match block.kind {
        BlockKind::Thinking => finding.worded(THINKING),
        BlockKind::Image => finding.worded(IMAGE),
        _ => finding.fill(&block.tag).fill(home.as_str()),
    };
}

fn plan(planner: &mut Planner<'_>, finding: &Finding) -> Option<Fix> {
    split(planner, finding, |block| block.home())
}

/// Makes a message of each run of blocks that `home` puts in one role.
pub(super) fn split(
    planner: &mut Planner<'_>,
    finding: &Finding,
    home: fn(&Item<'_>) -> Option<Role>,
) -> Option<Fix> {
    let message = planner.message_of(finding)?.clone();
    let own = message.role.filter(|_| planner.is_first(message.place.message))?;
    let blocks: Vec<_> =
        message.items().map(|block| (home(&block).unwrap_or(own), block.node.raw())).collect();
    let runs = blocks.chunk_by(|one, next| one.0 == next.0).map(|run| {
        let content = array(run.iter().map(|(_, block)| block));
        Edit::before(
            message.node,
            Object::new().str("role", run[0].0.as_str()).raw("content", content).finish(),
        )
    });
    // A call at the end must not join the reply that a later request adds, so the turn is closed.
    let ends_in_call = own == Role::User && message.items().last()?.kind == BlockKind::Call;
    let rest = match ends_in_call && planner.mode == crate::Mode::Proxy {
        true => Edit::replace(message.node, r#"{"role":"user","content":[]}"#),
        false => Edit::remove(message.node),
    };
    Some(Fix::new("split a message by the roles of its blocks", runs.chain([rest])))
}
