use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "zero-max-tokens",
    summary: "`max_tokens` is 0 in a request that asks for output.",
    cause: "0 only warms the cache. It cannot go with streaming, a thinking budget, an output \
        format or a forced call.",
    mend: "Use 1, as `fix --unsafe` does, or leave the other setting out.",
    evidence: "Anthropic's documentation on prompt caching.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(zero) = request.get("max_tokens").filter(|it| it.as_number() == Some(0_u8)) else {
        return;
    };
    let settings = [
        ("streaming", request.get("stream").filter(|stream| stream.as_bool() == Some(true))),
        ("a thinking budget", request.tagged("thinking", &["enabled"])),
        ("an output format", request.get_in("output_config", "format")),
        ("a forced call", request.forced_choice()),
    ];
    if let Some((setting, _)) = settings.iter().find(|(_, node)| node.is_some()) {
        report
            .add(&RULE, zero, format!("`max_tokens` cannot be 0 with {setting}"))
            .unsafe_fix("set `max_tokens` to 1", [Edit::replace(zero, "1")]);
    }
}
