use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "legacy-output-format",
    summary: "The request has `output_format`.",
    cause: "That was the field's name while structured output was a beta, and it works only under \
        that beta. If the betas are unknown, this is a warning.",
    mend: "Move it to `output_config.format`. `fix` does.",
    wording: &["output_format: This field is deprecated. Use 'output_config.format' instead."],
    evidence: "A published log of live calls.",
    stage: Stage::Gated,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(format) = request.get("output_format") else { return };
    let finding = report
        .add(&RULE, format, "`output_format` is now `output_config.format`")
        .certain_if(request.lacks_beta(&["structured-outputs-"]));
    let moved = match request.get("output_config") {
        None => Edit::set(
            request.head,
            "output_config",
            Object::new().raw("format", format.raw()).finish(),
        ),
        Some(config) if config.kind() == Kind::Object && config.get("format").is_none() => {
            Edit::set(config, "format", format.raw())
        }
        Some(_) => return,
    };
    finding
        .safe_fix("moved `output_format` to `output_config.format`", [Edit::remove(format), moved]);
}
