use arnese_wire::Json;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "tool-input-not-object",
    summary: "A call's `input` is not an object.",
    cause: "The streamed JSON was stored as a string, perhaps a cut one, or a tool without \
        parameters left it empty.",
    mend: "Store the parsed object. `fix` parses the string, makes nothing `{}`, and keeps any \
        other text as `{\"INVALID_JSON\": …}`.",
    wording: &["<field>: Input should be an object"],
    fragments: &["input: Input should be a valid dictionary"],
    evidence: "A published log of live calls.",
    stage: Stage::Shape,
    checks: &[Check::Block(BlockKind::Call, check), Check::Block(BlockKind::ServerCall, check)],
    ..Rule::ERROR
};

fn check(_: &Context<'_>, call: &Item<'_>, report: &mut Report<'_>) {
    let Some(input) = call.input.or_else(|| call.node.get("input")) else { return };
    if input.kind() != Kind::Object {
        report
            .add(
                &RULE,
                input,
                format!("the input of call `{}` to `{}` is not an object", call.id(), call.name()),
            )
            .safe_fix(
                format!("made the input of `{}` an object", call.id()),
                [Edit::replace(input, to_object(input))],
            );
    }
}

fn to_object(input: Node<'_>) -> String {
    if input.is_null() || input.is_empty() || input.is_blank() {
        return "{}".to_owned();
    }
    let text = input.as_str().unwrap_or(input.raw().into());
    // The brackets stand for the depth at which it will lie.
    let fits = || format!("[[[[[{text}]]]]]").parse::<Json>().is_ok();
    match text.parse::<Json>() {
        Ok(json) if json.root().kind() == Kind::Object && fits() => json.root().raw().to_owned(),
        _ => Block::wrap_malformed_input(&text),
    }
}
