use crate::Rule;

pub(super) static RULE: Rule = Rule {
    name: "bad-resumption",
    summary: "A turn that timed out cannot be resumed as asked.",
    cause: "The token is missing, expired or used, or the request is not the one that timed out \
        plus its reply.",
    mend: "Send the same request with the reply as the last assistant message and the token, or \
        start the turn anew.",
    codes: &[
        "resumption_request_changed",
        "resumption_token_invalid",
        "resumption_token_required",
        "resumption_token_unusable",
    ],
    evidence: "The official SDKs' source.",
    ..Rule::UNSEEN
};
