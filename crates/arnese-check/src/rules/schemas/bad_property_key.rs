use foldhash::HashMap;

use crate::repair::fresh_name;
use crate::rules::is_name_byte;
use crate::rules::prelude::*;
use crate::schema::keyword::properties;

pub(super) static RULE: Rule = Rule {
    name: "bad-property-key",
    summary: "A parameter's name is empty, too long, or holds a character that is not allowed.",
    cause: "Tools made from REST APIs take over names such as `filter[shelf]` and `$top`.",
    mend: "Use 1 to 64 letters, digits, `_`, `.` and `-`. `fix --unsafe` renames the property; \
        your program must then map it back.",
    wording: &["<tool>.input_schema.properties: Property keys should match pattern \
         '^[a-zA-Z0-9_.-]{1,64}$'"],
    fragments: &["Property keys should match pattern"],
    evidence: "Public reports, all of them about the properties of the root.",
    stage: Stage::Shape,
    checks: &[Check::Tool(check), Check::InlineTool(check)],
    ..Rule::ERROR
};

const LONGEST: usize = 64;

fn is_allowed(character: char) -> bool {
    character == '.' || u8::try_from(character).is_ok_and(is_name_byte)
}

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let Some(schema) = super::input_schema(tool) else { return };
    let keys = schema.get("properties").into_iter().flat_map(Node::entries);
    let keys = keys.filter_map(|(key, _)| Some((key, key.as_str()?)));
    let mut bad = keys
        .filter(|(_, name)| !(1..=LONGEST).contains(&name.len()) || !name.chars().all(is_allowed))
        .peekable();
    if bad.peek().is_none() {
        return;
    }
    let mut taken = properties(schema).map(|(name, _)| (name.into(), 1)).collect();
    let required = schema.get("required").into_iter().flat_map(Node::items);
    let examples = tool.option("input_examples").into_iter().flat_map(Node::items);
    let mut mentions = HashMap::<_, Vec<_>>::default();
    for mention in required.chain(examples.flat_map(Node::entries).map(|(key, _)| key)) {
        mentions.entry(mention.as_str()).or_default().push(mention);
    }
    let owner = format!("{:.128}", tool.name);
    for (key, name) in bad {
        let new = fresh_name(&stem(&name), &mut taken);
        let places = mentions.remove(&key.as_str()).into_iter().flatten().chain([key]);
        let message = format!(
            "the parameter `{name}` of `{owner}` is not 1 to {LONGEST} letters, digits, `_`, `.` and `-`"
        );
        report.add(&RULE, key, message).certain_if(request.is_for_claude()).unsafe_fix(
            format!("renamed the parameter `{name}` of `{owner}` to `{new}`"),
            places.map(|place| Edit::replace(place, quote(&new))),
        );
    }
}

/// The allowed parts of a name, with room left for a number.
fn stem(name: &str) -> String {
    let words: Vec<_> =
        name.split(|character| !is_allowed(character)).filter(|word| !word.is_empty()).collect();
    let mut stem = if words.is_empty() { "parameter".into() } else { words.join("_") };
    stem.truncate(LONGEST - 8);
    stem
}
