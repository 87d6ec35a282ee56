use arnese_wire::Toolset;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-toolset-entry",
    summary: "The entry of the computer or browser toolset has an option that toolsets lack.",
    cause: "An entry takes only `configs` and `cache_control`. It cannot be strict, called from \
        code, declared twice, share its name with a tool, or go with the fine-grained streaming \
        beta. Some member must be enabled, and all enabled ones deferred alike.",
    mend: "Remove the option. `fix --unsafe` does.",
    evidence: "Anthropic's documentation on the computer and browser toolsets.",
    checks: &[Check::Tool(check)],
    ..Rule::ERROR
};

const REFUSED: [&str; 7] = [
    "name",
    "display_width_px",
    "display_height_px",
    "display_number",
    "enable_zoom",
    "input_examples",
    "defer_loading",
];

fn check(request: &Request<'_>, tool: &Tool<'_>, report: &mut Report<'_>) {
    let toolsets = &request.catalogue.toolsets;
    let Some(&(first, toolset)) = toolsets.iter().find(|(_, toolset)| toolset.tag == tool.tag)
    else {
        return;
    };
    let name = toolset.name;
    let flagged = [("strict", tool.flag("strict")), ("allowed_callers", tool.has_code_caller())];
    for key in REFUSED
        .into_iter()
        .chain(flagged.into_iter().filter_map(|(key, is_set)| is_set.then_some(key)))
    {
        if let Some(value) = tool.node.get(key).filter(|value| !value.is_null()) {
            report
                .add(&RULE, value, format!("the {name} toolset does not take `{key}`"))
                .unsafe_fix(
                    format!("removed `{key}` from the {name} toolset"),
                    [Edit::remove(value)],
                );
        }
    }
    check_members(toolset, tool, report);
    if first != tool.index {
        report.add(&RULE, tool, format!("the {name} toolset is already at tools.{first}"));
    } else if let Some(other) =
        request.catalogue.get(name).filter(|other| other.index != tool.index)
    {
        report.add(
            &RULE,
            tool,
            format!("tools.{} is named `{name}`, as this toolset is", other.index),
        );
    } else if request.has_beta("fine-grained-tool-streaming-") {
        report.add(
            &RULE,
            tool,
            format!("the {name} toolset cannot go with fine-grained streaming"),
        );
    }
}

fn check_members(toolset: &Toolset, tool: &Tool<'_>, report: &mut Report<'_>) {
    let Some(configs) = tool.option("configs") else { return };
    let name = toolset.name;
    for (key, config) in configs.entries() {
        let is_member = toolset.members.iter().any(|member| key.is_str(member));
        let strange = config
            .entries()
            .find(|(field, _)| !field.is_str("enabled") && !field.is_str("defer_loading"));
        if let Some((key, value)) = if is_member { strange } else { Some((key, config)) } {
            report
                .add(
                    &RULE,
                    value,
                    format!("the {name} toolset has no member or setting {}", key.raw()),
                )
                .unsafe_fix(
                    format!("removed {} from the {name} toolset", key.raw()),
                    [Edit::remove(value)],
                );
        }
    }
    let setting = |member: &str, key| configs.get(member)?.get(key)?.as_bool();
    let enabled = toolset
        .members
        .iter()
        .filter(|it| setting(it, "enabled").unwrap_or(!toolset.optional.contains(it)));
    let deferred =
        enabled.clone().filter(|member| setting(member, "defer_loading") == Some(true)).count();
    let fault = match enabled.count() {
        0 => "has no member enabled",
        all if deferred != 0 && deferred != all => "defers only some of its enabled members",
        _ if deferred != 0 && tool.marker().is_some() => {
            "is deferred, so it cannot have a cache marker"
        }
        _ => return,
    };
    report.add(&RULE, configs, format!("the {name} toolset {fault}"));
}
