//! What a request must still declare for blocks in its history, whatever its settings now say.

use arnese_wire::Block;
use serde_json::{Map, Value, json};

const COMPACTION: &str = "compaction";

/// A block's type, the start of the betas that admit it, and the one to send failing those.
const BETAS: [(&str, &str, &str); 3] = [
    (COMPACTION, "compact-", "compact-2026-01-12"),
    ("mcp_tool_use", "mcp-client-", "mcp-client-2025-11-20"),
    ("advisor_tool_result", "advisor-tool-", "advisor-tool-2026-03-01"),
];

/// The types from that table that a history holds.
#[derive(Clone, Default)]
pub(super) struct Needs(Vec<&'static str>);

impl Needs {
    pub(super) fn note(&mut self, block: Block<'_>) {
        // A signed summary comes from compaction on demand, which has rules of its own.
        let tag = block.0.tag();
        let found = BETAS.iter().find(|row| row.0 == tag && block.0.get("signature").is_none());
        self.0.extend(found.map(|row| row.0).filter(|tag| !self.0.contains(tag)));
    }

    pub(super) fn add_betas(&self, betas: &mut Vec<String>) {
        for (tag, family, beta) in BETAS {
            if self.0.contains(&tag) && !betas.iter().any(|given| given.starts_with(family)) {
                betas.push(beta.to_owned());
            }
        }
    }

    pub(super) fn add_parameters(&self, fields: &mut Map<String, Value>) {
        if self.0.contains(&COMPACTION)
            && let Some(management) =
                fields.entry("context_management").or_insert(json!({})).as_object_mut()
            && let Some(edits) = management.entry("edits").or_insert(json!([])).as_array_mut()
            && !edits.iter().any(|edit| edit["type"] == "compact_20260112")
        {
            edits.push(json!({"type": "compact_20260112"}));
        }
    }
}
