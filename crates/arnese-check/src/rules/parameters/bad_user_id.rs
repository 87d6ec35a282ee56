use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-user-id",
    summary: "`metadata.user_id` is an email address, or over 512 characters.",
    cause: "The API wants an opaque id that says nothing about the person.",
    mend: "Send a UUID or a hash. `fix --unsafe` removes it.",
    wording: &["<path>: user_id appears to contain an email address. Please send a uuid or hash \
        value instead."],
    evidence: "A published log of live calls.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

const MOST_CHARACTERS: usize = 512;

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(node) = request.get_in("metadata", "user_id") else { return };
    let id = node.as_str().unwrap_or_default();
    let is_domain = |text: &str| {
        text.rsplit_once('.').is_some_and(|(host, top)| {
            !host.is_empty() && top.len() > 1 && top.bytes().all(|byte| byte.is_ascii_alphabetic())
        })
    };
    let finding = if id.chars().count() > MOST_CHARACTERS {
        report
            .add(&RULE, node, format!("`user_id` is over {MOST_CHARACTERS} characters"))
            .unworded()
    } else if id.split_once('@').is_some_and(|(name, domain)| !name.is_empty() && is_domain(domain))
    {
        report.add(&RULE, node, "`user_id` is an email address")
    } else {
        return;
    };
    finding
        .certain_if(request.is_for_claude())
        .unsafe_fix("removed `user_id`", [Edit::remove(node)]);
}
