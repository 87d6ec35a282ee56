use arnese_wire::json::replace_lone_surrogates;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "invalid-json",
    summary: "The body is not JSON, or a string holds half of a surrogate pair.",
    cause: "Cutting text by UTF-16 units, as JavaScript does, can split an emoji. The half that \
        is left is written as an escape such as `\\ud83d`, which the API cannot read.",
    mend: "Cut text between characters. `fix` replaces the half with U+FFFD.",
    wording: &[
        "The request body is not valid JSON: no low surrogate in string: line 1 column <column> \
         (char <offset>)",
        "The request body is not valid JSON: <reason>",
    ],
    fragments: &[
        "no high surrogate in string",
        "invalid high surrogate in string",
        "surrogates \
        not allowed",
    ],
    evidence: "A published log of live calls, and public reports.",
    stage: Stage::Syntax,
    checks: &[
        Check::Parameters(check_head),
        Check::Tool(check_tool),
        Check::Message(check_message),
    ],
    ..Rule::ERROR
};

fn check_head(request: &Request<'_>, report: &mut Report<'_>) {
    for (key, value) in request.head.entries() {
        check(key, report);
        if !key.is_str("messages") && !key.is_str("tools") {
            check(value, report);
        }
    }
}

fn check_tool(_: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    check(tool.node, report);
}

fn check_message(_: &Context<'_>, message: &Entry<'_>, report: &mut Report<'_>) {
    check(message.node, report);
}

fn check(part: Node<'_>, report: &mut Report<'_>) {
    for string in part.lone_surrogates() {
        let (start, mended) = (string.span().start, replace_lone_surrogates(string.raw()));
        report
            .add(&RULE, string, "this string holds half of a surrogate pair")
            .fill(start + 1)
            .fill(start)
            .safe_fix(
                "replaced half of a surrogate pair with U+FFFD",
                [Edit::replace(string, mended)],
            );
    }
}
