use crate::rules::prelude::*;
use crate::schema::refs::reach;

pub(super) static RULE: Rule = Rule {
    name: "programmatic-conflict",
    summary: "A tool that code may call has a setting that such tools cannot have.",
    cause: "It cannot be strict or have a recursive schema, the request cannot disable parallel \
        calls, and a tool that only code may call cannot be forced.",
    mend: "Drop the setting, as `fix --unsafe` does, or allow only `direct` callers.",
    fragments: &["Circular $ref detected"],
    evidence: "Anthropic's documentation on programmatic tool calling.",
    checks: &[Check::Tool(check_tool), Check::Parameters(check_choice)],
    ..Rule::ERROR
};

fn check_tool(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    if !(request.catalogue.has_code_caller && tool.is_custom() && tool.has_code_caller()) {
        return;
    }
    if let Some(strict) = tool.option("strict").filter(|_| tool.flag("strict")) {
        report
            .add(&RULE, strict, format!("code may call `{}`, so it cannot be strict", tool.name))
            .unsafe_fix(format!("dropped `strict` from `{}`", tool.name), [Edit::remove(strict)]);
    }
    let schema = tool.schema;
    if let Some(reference) = schema.and_then(|schema| reach(schema).circular.pop()) {
        let message = format!("code may call `{}`, so its schema cannot be recursive", tool.name);
        report.add(&RULE, reference, message).worded("<tool>: Circular $ref detected");
    }
}

fn check_choice(request: &Request<'_>, report: &mut Report<'_>) {
    let Some(choice) = request.get("tool_choice").filter(|_| request.catalogue.has_code_caller)
    else {
        return;
    };
    if let Some(serial) =
        choice.get("disable_parallel_tool_use").filter(|it| it.as_bool() == Some(true))
    {
        report
            .add(&RULE, serial, "parallel calls cannot be disabled while code may call tools")
            .unsafe_fix("removed `disable_parallel_tool_use`", [Edit::remove(serial)]);
    }
    if let Some(name) = choice.get_str("name")
        && request.catalogue.get(&name).is_some_and(|tool| !tool.has_direct_caller)
    {
        report
            .add(&RULE, choice, format!("only code may call `{name}`, so it cannot be forced"))
            .unsafe_fix("removed `tool_choice`", [Edit::remove(choice)]);
    }
}
