use crate::rules::prelude::*;

const TEXT_ONLY: &str = "messages.<index>: a turn-scoped system message supports text blocks only \
    (clear_at: 'next_user_message')";
const NOT_PERMITTED: &str = "<where>: <name> is not permitted on a turn-scoped system message \
    (clear_at: 'next_user_message')";

pub(super) static RULE: Rule = Rule {
    name: "bad-turn-scoped",
    summary: "`clear_at` is on a message that may not have it.",
    cause: "Only a system message of plain text can be cleared. It may have no `output_config`, \
        tool change or cache marker.",
    mend: "Put what must last in a system message of its own. `fix` drops a marker; `--unsafe` \
        drops `clear_at`.",
    wording: &[
        "<path>: clear_at is only permitted on role 'system' messages",
        TEXT_ONLY,
        NOT_PERMITTED,
    ],
    evidence: "Anthropic's documentation on system messages.",
    checks: &[Check::Message(check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    let Some(clear_at) = message.node.get("clear_at").filter(|it| !it.is_null()) else { return };
    let lasting = || [Edit::remove(clear_at)];
    if message.role != Some(Role::System) {
        report
            .add(&RULE, clear_at, "only a system message can be cleared")
            .unsafe_fix("removed `clear_at`", lasting());
        return;
    } else if !clear_at.is_str("next_user_message") {
        return;
    }
    if let Some(config) = message.node.get("output_config").filter(|it| !it.is_null()) {
        report
            .add(&RULE, config, "a message that is cleared may not set `output_config`")
            .worded(NOT_PERMITTED)
            .fill(message.place.path())
            .fill("output_config")
            .unsafe_fix("removed `clear_at`", lasting());
    }
    for block in message.items() {
        if block.kind != BlockKind::Text {
            report
                .add(&RULE, &block.place, "a message that is cleared may hold only text")
                .worded(TEXT_ONLY)
                .fill(message.place.message)
                .unsafe_fix("removed `clear_at`", lasting());
        } else if let Some(marker) = block.marker {
            report
                .add(&RULE, marker, "a message that is cleared may not have a cache marker")
                .worded(NOT_PERMITTED)
                .fill(block.place.path())
                .fill("cache_control")
                .safe_fix("dropped a cache marker", [Edit::remove(marker)]);
        }
    }
}
