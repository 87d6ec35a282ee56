use crate::rules::prelude::*;

const TOO_LONG: &str = "stop_sequences: total length: 0..2,500";

pub(super) static RULE: Rule = Rule {
    name: "bad-stop-sequences",
    summary: "A stop sequence is white space alone, or all together are over 2,500 characters.",
    cause: "A line break is a common stop sequence with other APIs.",
    mend: "Leave it out, and cut the reply yourself. `fix` drops an empty one, and `--unsafe` one \
        of white space.",
    wording: &["stop_sequences: each stop sequence must contain non-whitespace", TOO_LONG],
    evidence: "A published log of live calls.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

const MOST_CHARACTERS: usize = 2500;

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(sequences) = request.get("stop_sequences").filter(|_| request.is_for_claude()) else {
        return;
    };
    for blank in sequences.items().filter(|sequence| sequence.is_blank()) {
        let safety = if blank.is_empty() { Safety::Safe } else { Safety::Unsafe };
        report
            .add(&RULE, blank, "this stop sequence is empty or white space alone")
            .fix(safety, Fix::new("dropped a blank stop sequence", [Edit::remove(blank)]));
    }
    let length: usize =
        sequences.items().filter_map(Node::as_str).map(|text| text.chars().count()).sum();
    if length > MOST_CHARACTERS {
        let message =
            format!("the stop sequences have {length} characters, which is over {MOST_CHARACTERS}");
        report.add(&RULE, sequences, message).worded(TOO_LONG);
    }
}
