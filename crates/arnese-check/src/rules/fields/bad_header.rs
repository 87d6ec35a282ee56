use arnese_wire::API_VERSION;

use crate::rules::prelude::*;

const MISSING: &str = "anthropic-version: header is required";

pub(super) static RULE: Rule = Rule {
    name: "bad-header",
    summary: "The API version is missing or unknown, or a beta is.",
    cause: "Every request needs `anthropic-version`, and each `anthropic-beta` value must be one \
        that the API has today. Gateways and clouds take fewer betas than the API itself. Only \
        the version is checked offline.",
    mend: "Send a version that exists, and leave out the beta that the error names.",
    wording: &[
        "anthropic-version: \"<version>\" is not a valid version",
        MISSING,
        "Unexpected value(s) `<betas>` for the `anthropic-beta` header. Please consult our \
         documentation at platform.claude.com/docs or try again without the header.",
    ],
    fragments: &["invalid beta flag"],
    evidence: "A published log of live calls, and Anthropic's documentation on beta headers.",
    stage: Stage::Header,
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

const VERSIONS: [&str; 3] = ["2023-01-01", "2023-06-01", API_VERSION];

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    match request.options.api_version.as_deref() {
        Some("") => {
            report
                .add(&RULE, request.head, "the `anthropic-version` header is missing")
                .worded(MISSING);
        }
        Some(version) if !VERSIONS.contains(&version) => {
            let is_date =
                version.len() == 10 && version.bytes().all(|b| b.is_ascii_digit() || b == b'-');
            report
                .add(&RULE, request.head, format!("`{version}` is no known API version"))
                .fill(version)
                .certain_if(!is_date || version < API_VERSION);
        }
        _ => {}
    }
}
