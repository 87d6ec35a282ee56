//! Where each tool's name stands, for the repairs that rename one.

use std::borrow::Cow;

use arnese_wire::{BlockKind, Node};
use foldhash::HashMap;

use crate::Finding;
use crate::item::{Entry, Item};
use crate::tool::Tool;

/// Leaves room for a number within the 128 characters of a name.
const LONGEST_STEM: usize = 120;

pub(crate) struct ToolNames<'a> {
    tools: Vec<Tool<'a>>,
    taken: HashMap<String, usize>,
    mentions: HashMap<Cow<'a, str>, Vec<Node<'a>>>,
}

impl<'a> ToolNames<'a> {
    pub(super) fn new(root: Node<'a>, entries: &[Entry<'a>]) -> Self {
        let items = || entries.iter().flat_map(Entry::items);
        let mut tools: Vec<_> =
            Tool::all(root).chain(items().filter_map(|item| item.defined_tool())).collect();
        tools.sort_by_key(|tool| tool.node.span().start);
        let taken = tools.iter().map(|tool| (tool.name.to_string(), 1)).collect();
        let chosen = root.get("tool_choice").and_then(|choice| choice.get("name"));
        let mut mentions = HashMap::<_, Vec<_>>::default();
        for name in items().flat_map(|item| names_in(&item)).chain(chosen) {
            mentions.entry(name.as_str().unwrap_or_default()).or_default().push(name);
        }
        Self { tools, taken, mentions }
    }

    /// The `name` of the tool that a finding is at or in.
    pub(crate) fn defined_at(&self, finding: &Finding) -> Option<(Node<'a>, Cow<'a, str>)> {
        let tool = self
            .tools
            .get(self.tools.partition_point(|tool| tool.node.span().end <= finding.span.start))?;
        Some((tool.node.get("name")?, tool.name.clone()))
    }

    /// An unused name that starts like `stem`, which is ASCII.
    pub(crate) fn fresh(&mut self, stem: &str) -> String {
        let stem = if stem.is_empty() { "tool" } else { &stem[..stem.len().min(LONGEST_STEM)] };
        fresh_name(stem, &mut self.taken)
    }

    /// Takes the strings by which calls, references and `tool_choice` name a tool.
    pub(crate) fn take_mentions(&mut self, name: &str) -> Vec<Node<'a>> {
        self.mentions.remove(name).unwrap_or_default()
    }
}

/// `stem`, or that with a number. `taken` has each name in use, and how many were made from it.
pub(crate) fn fresh_name(stem: &str, taken: &mut HashMap<String, usize>) -> String {
    let mut name = stem.to_owned();
    while taken.contains_key(&name) {
        let count = taken.entry(stem.to_owned()).or_default();
        *count += 1;
        name = format!("{stem}_{count}");
    }
    taken.insert(name.clone(), 1);
    name
}

fn names_in<'a>(item: &Item<'a>) -> impl Iterator<Item = Node<'a>> + use<'a> {
    let named = match item.kind {
        BlockKind::Call if item.toolset_name.is_none() => item.name,
        _ => item
            .node
            .get("tool")
            .and_then(|tool| tool.get("definition").unwrap_or(tool).get("name")),
    };
    let references = item.content.map(|content| content.get("tool_references").unwrap_or(content));
    references.into_iter().flat_map(Node::items).filter_map(|it| it.get("tool_name")).chain(named)
}
