use crate::Rule;
use crate::rule::Check;

pub(super) static RULE: Rule = Rule {
    name: "strict-open-object",
    summary: "An object in a strict schema lacks `\"additionalProperties\": false`.",
    cause: "Every object needs it, nested ones too, and generators seldom write it. A map with \
        free keys cannot be strict at all.",
    mend: "Close each object, as `fix` does where the properties are listed. Make a map a list \
        of pairs; `fix --unsafe` drops `strict`.",
    wording: &[
        "<tool>: For 'object' type, 'additionalProperties' must be explicitly set to false",
        "<tool>: For 'object' type, 'additionalProperties: <value>' is not supported. Please \
         set 'additionalProperties' to false",
    ],
    fragments: &["'additionalProperties' must be explicitly set to false"],
    evidence: "Recorded refusals.",
    checks: &[
        Check::Definitions(super::check),
        Check::InlineTool(super::check_inline),
        Check::End(super::limits::check_with_inline),
    ],
    ..Rule::ERROR
};
