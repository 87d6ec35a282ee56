//! A tool's definition, as checks see it.

use std::borrow::Cow;

use arnese_wire::Node;

use crate::request::tools_of;

/// One entry of `tools`, or a definition in a `tool_addition`.
#[derive(Clone)]
pub(crate) struct Tool<'a> {
    /// Its place in `tools`; 0 for one defined in a message.
    pub index: usize,
    pub node: Node<'a>,
    /// Its name, or `""`.
    pub name: Cow<'a, str>,
    /// Its `type`; `custom` if it has none.
    pub tag: Cow<'a, str>,
    pub description: Option<Node<'a>>,
    /// Its `input_schema`.
    pub schema: Option<Node<'a>>,
    /// Whether it has any other field, as few tools do.
    has_options: bool,
}

impl<'a> Tool<'a> {
    pub(crate) fn all(root: Node<'a>) -> impl Iterator<Item = Self> + use<'a> {
        tools_of(root)
            .into_iter()
            .flat_map(Node::items)
            .enumerate()
            .map(|(index, node)| Self::new(index, node))
    }

    pub(crate) fn new(index: usize, node: Node<'a>) -> Self {
        let [mut name, mut tag, mut description, mut schema] = [None; 4];
        let mut has_options = false;
        for (key, value) in node.entries() {
            match &*key.as_str().unwrap_or_default() {
                "name" => name = Some(value),
                "type" => tag = Some(value),
                "description" => description = Some(value),
                "input_schema" => schema = Some(value),
                _ => has_options = true,
            }
        }
        let name = name.and_then(Node::as_str).unwrap_or_default();
        let tag = tag.and_then(Node::as_str).unwrap_or("custom".into());
        Self { index, node, name, tag, description, schema, has_options }
    }

    /// A field other than its name, type, description and schema.
    #[inline]
    pub(crate) fn option(&self, key: &str) -> Option<Node<'a>> {
        self.has_options.then(|| self.node.get(key))?
    }

    /// Whether the user defines it, rather than Anthropic.
    pub(crate) fn is_custom(&self) -> bool {
        self.tag == "custom"
    }

    /// Whether a field such as `strict` or `defer_loading` is true.
    pub(crate) fn flag(&self, key: &str) -> bool {
        self.option(key).and_then(Node::as_bool).unwrap_or(false)
    }

    /// Its `cache_control`.
    pub(crate) fn marker(&self) -> Option<Node<'a>> {
        self.option("cache_control").filter(|marker| !marker.is_null())
    }

    /// Whether code in the API's container may call it.
    pub(crate) fn has_code_caller(&self) -> bool {
        self.option("allowed_callers")
            .is_some_and(|all| all.items().any(|one| !one.is_str("direct")))
    }

    /// Whether the model itself may call it.
    pub(crate) fn has_direct_caller(&self) -> bool {
        !self.has_code_caller()
            || self
                .option("allowed_callers")
                .is_some_and(|all| all.items().any(|one| one.is_str("direct")))
    }
}
