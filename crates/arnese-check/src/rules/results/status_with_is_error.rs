use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "status-with-is-error",
    summary: "A result has both `status` and `is_error`.",
    cause: "`status` takes the place of `is_error`: a failure is `\"status\": \"failed\"`.",
    mend: "Send one of them. `fix` keeps the one that says more.",
    evidence: "The official SDKs' source.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Result, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, result: &Item<'_>, report: &mut Report<'_>) {
    if let (Some(status), Some(flag)) = (result.status, result.is_error) {
        let hides_failure = result.is_error() && status.is_str("completed");
        let (name, dropped) = if hides_failure { ("status", status) } else { ("is_error", flag) };
        report
            .add(
                &RULE,
                flag,
                format!("the result of `{}` has both `status` and `is_error`", result.id()),
            )
            .safe_fix(format!("removed `{name}`"), [Edit::remove(dropped)]);
    }
}
