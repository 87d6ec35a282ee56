use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-compaction",
    summary: "Compaction on demand is used wrongly.",
    cause: "`compaction` cannot go with `context_management`, or summarise a turn whose calls are \
        open. The signed block that it returns must be sent once, first and unchanged, in place \
        of what it summarises. A change to the block cannot be seen offline.",
    mend: "Keep only the latest block, as the first assistant message, and drop the messages that \
        it covers.",
    codes: &[
        "compaction_block_ambiguous",
        "compaction_block_misplaced",
        "compaction_content_mismatch",
        "compaction_signature_invalid",
        "compaction_tool_changes_mismatch",
        "compaction_incomplete_turn",
        "compaction_nothing_to_summarize",
        "compaction_too_many_tool_references",
    ],
    evidence: "The official SDKs' source.",
    checks: &[
        Check::Parameters(check),
        Check::Block(BlockKind::Compaction, check_block),
        Check::End(check_end),
    ],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    if let Some(compaction) =
        request.get("compaction").filter(|_| request.get("context_management").is_some())
    {
        report.add(&RULE, compaction, "`compaction` cannot go with `context_management`");
    }
}

fn check_block(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if block.place.merged != (0, 0) && block.node.get_str("signature").is_some() {
        // A block that a threshold gave stays where it came, and may be signed too.
        let place = if context.tally.has_compaction { "the only one" } else { "first" };
        report
            .add(&RULE, block.node, format!("a block from compaction on demand must be {place}"))
            .certain_if(false);
    }
}

fn check_end(context: &Context<'_>, report: &mut Report<'_>) {
    if context.ledger.has_open_server_call()
        && let Some(compaction) = context.request.get("compaction")
    {
        report
            .add(&RULE, compaction, "a turn cannot be summarised while a server call is open")
            .code("compaction_incomplete_turn");
    }
}
