use foldhash::HashSet;

use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "bad-mcp",
    summary: "`mcp_servers` lacks its beta, or servers and `mcp_toolset` entries do not match one \
        to one.",
    cause: "Each server needs exactly one toolset that names it, except under the first beta of \
        the connector. The 5.6 models also refuse some server names, by a rule that is not \
        published.",
    mend: "Send the beta `mcp-client-2026-09-15`, and one `mcp_toolset` in `tools` for each \
        server.",
    wording: &["mcp_servers: this parameter requires anthropic-beta: mcp-client-2026-09-15 (or \
        mcp-client-2025-11-20)"],
    codes: &["mcp_server_name_invalid"],
    evidence: "A recorded refusal, and Anthropic's documentation on the MCP connector.",
    checks: &[Check::Parameters(check)],
    ..Rule::ERROR
};

fn check(request: &Request<'_>, report: &mut Report<'_>) {
    let servers = request.get("mcp_servers").filter(|servers| !servers.is_empty());
    if let Some(servers) = servers.filter(|_| request.lacks_beta(&["mcp-client-"])) {
        report
            .add(&RULE, servers, "`mcp_servers` needs the beta `mcp-client-2026-09-15`")
            .stage(Stage::Gated)
            .certain_if(request.knows_every_beta());
    }
    if !request.knows_tools() {
        return;
    }
    let toolsets = &request.catalogue.mcp_toolsets;
    let needs_toolsets = !toolsets.is_empty()
        || request.has_beta("mcp-client-") && !request.has_beta("mcp-client-2025-04");
    let mut names = HashSet::default();
    for (server, name) in
        servers.into_iter().flat_map(Node::items).filter_map(|it| Some((it, it.get_str("name")?)))
    {
        let count = toolsets.get(&*name).copied().unwrap_or(0);
        if count != 1 && needs_toolsets {
            report
                .add(&RULE, server, format!("the MCP server `{name}` has {count} toolsets, not 1"))
                .unworded()
                // A system message may bring its toolset later.
                .certain_if(count > 1 || !request.has_beta("inline-tools-"));
        }
        names.insert(name);
    }
    if let Some(name) = toolsets.keys().filter(|name| !names.contains(name.as_str())).min() {
        let at = request.get("tools").unwrap_or(request.head);
        report
            .add(
                &RULE,
                at,
                format!("a toolset names the server `{name}`, which is not in `mcp_servers`"),
            )
            .unworded();
    }
}
