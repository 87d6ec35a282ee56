//! References within one schema. A reference to anything else is never followed.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};

use arnese_wire::json::{Object, quote};
use arnese_wire::{Json, Node};

use super::draft::Draft;
use super::keyword::{DEFINITIONS, fields, held, walk};
use super::{Error, reread};

/// Finds what references name, indexing each container on the way only once.
pub(super) struct Resolver<'a> {
    root: Node<'a>,
    containers: HashMap<usize, HashMap<Cow<'a, str>, Node<'a>>>,
    anchors: Option<HashMap<Cow<'a, str>, Node<'a>>>,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(root: Node<'a>) -> Self {
        Self { root, containers: HashMap::new(), anchors: None }
    }

    pub(super) fn resolve(&mut self, reference: &str) -> Option<Node<'a>> {
        let fragment = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
        let fragment = fragment.decode_utf8_lossy();
        let mut steps = fragment.split('/');
        if let Some(anchor) = steps.next().filter(|anchor| !anchor.is_empty()) {
            return self.anchor(anchor);
        }
        steps.try_fold(self.root, |container, step| {
            let inside = self.containers.entry(container.span().start).or_insert_with(|| {
                let items = container.items().enumerate();
                fields(container)
                    .chain(items.map(|(at, item)| (at.to_string().into(), item)))
                    .collect()
            });
            inside.get(&*step.replace("~1", "/").replace("~0", "~")).copied()
        })
    }

    fn anchor(&mut self, name: &str) -> Option<Node<'a>> {
        let anchors = self.anchors.get_or_insert_with(|| {
            let mut anchors = HashMap::new();
            walk(self.root, &mut |schema| {
                let names = ["$anchor", "$dynamicAnchor"].map(|keyword| schema.get_str(keyword));
                anchors.extend(names.into_iter().flatten().map(|name| (name, schema)));
            });
            anchors
        });
        anchors.get(name).copied()
    }
}

/// What a schema comes to use, by nesting and by reference.
#[derive(Default)]
pub(crate) struct Reach<'a> {
    /// Each schema in use, once.
    pub schemas: Vec<Node<'a>>,
    /// The references that lead back to a schema they are part of.
    pub circular: Vec<Node<'a>>,
    /// The references that name nothing in this schema.
    pub unresolved: Vec<Node<'a>>,
}

/// Searches depth first, on a stack of its own, since references can chain without limit.
pub(crate) fn reach(root: Node<'_>) -> Reach<'_> {
    enum Step<'a> {
        Enter { schema: Node<'a>, by: Option<Node<'a>> },
        Leave(usize),
    }
    let (mut reach, mut resolver) = (Reach::default(), Resolver::new(root));
    let mut is_open = HashMap::new();
    let mut steps = vec![Step::Enter { schema: root, by: None }];
    while let Some(step) = steps.pop() {
        let (schema, mut by) = match step {
            Step::Enter { schema, by } => (schema, by),
            Step::Leave(start) => {
                is_open.insert(start, false);
                continue;
            }
        };
        let start = schema.span().start;
        if let Some(&open) = is_open.get(&start) {
            reach.circular.extend(by.take_if(|_| open));
            continue;
        }
        is_open.insert(start, true);
        reach.schemas.push(schema);
        steps.push(Step::Leave(start));
        for (keyword, value) in fields(schema) {
            if keyword == "$ref" {
                match value.as_str().and_then(|reference| resolver.resolve(&reference)) {
                    Some(schema) => steps.push(Step::Enter { schema, by: Some(value) }),
                    None => reach.unresolved.push(value),
                }
            } else if !DEFINITIONS.contains(&&*keyword) {
                steps.extend(held(&keyword, value).map(|(_, schema)| Step::Enter { schema, by }));
            }
        }
    }
    reach.schemas.sort_by_key(|schema| schema.span().start);
    reach
}

/// Drops the definitions that nothing uses.
pub(super) fn prune(root: Node<'_>) -> Result<Json, Error> {
    let used = reach(root).schemas;
    let is_used = |definition: Node<'_>| {
        let span = definition.span();
        let next = used.partition_point(|schema| schema.span().start < span.start);
        used.get(next).is_some_and(|schema| span.contains(&schema.span().start))
    };
    let mut draft = Draft::of(root);
    for keyword in DEFINITIONS {
        let Some(definitions) = root.get(keyword) else { continue };
        let kept: HashSet<_> = fields(definitions)
            .filter(|(_, schema)| is_used(*schema))
            .map(|(name, _)| name)
            .collect();
        let mut pruned = Draft::of(definitions);
        pruned.retain(|name| kept.contains(name));
        match pruned.finish() {
            _ if kept.is_empty() => draft.remove(keyword),
            Cow::Owned(pruned) => draft.set(keyword, pruned),
            Cow::Borrowed(_) => {}
        }
    }
    reread(draft.finish())
}

/// Copies what the references chosen by `will_move` name into `$defs`, and points them there, so
/// that they survive a rewriting of the place they pointed into.
pub(super) fn hoist(root: Node<'_>, will_move: impl Fn(&str) -> bool) -> Result<Json, Error> {
    let mut resolver = Resolver::new(root);
    let mut names = BTreeMap::new();
    let mut serial = 0;
    walk(root, &mut |schema| {
        let Some(reference) = schema.get_str("$ref").filter(|to| will_move(to)) else { return };
        while !names.contains_key(&reference) && resolver.resolve(&reference).is_some() {
            serial += 1;
            let name = format!("shared{serial}");
            if resolver.resolve(&format!("#/$defs/{name}")).is_none() {
                names.insert(reference.clone(), name);
            }
        }
    });
    if names.is_empty() {
        return Ok(root.into());
    }
    let repointed = reread(repoint(root, &names))?;
    let root = repointed.root();
    let mut resolver = Resolver::new(root);
    let mut definitions = root.get("$defs").map_or(Object::new(), |own| Object::without(own, &[]));
    for (reference, name) in &names {
        definitions = definitions.maybe_raw(name, resolver.resolve(reference).map(Node::raw));
    }
    let mut draft = Draft::of(root);
    draft.set("$defs", definitions.finish());
    reread(draft.finish())
}

fn repoint<'a>(schema: Node<'a>, names: &BTreeMap<Cow<'_, str>, String>) -> Cow<'a, str> {
    let mut draft = Draft::of(schema);
    if let Some(name) = schema.get_str("$ref").and_then(|reference| names.get(&*reference)) {
        draft.set("$ref", quote(&format!("#/$defs/{name}")));
    }
    draft.map_schemas(|inner| repoint(inner, names));
    draft.finish()
}

/// Whether a reference names a place inside the schema other than its root or a whole definition.
pub(super) fn points_inside(reference: &str) -> bool {
    match *reference.splitn(4, '/').collect::<Vec<_>>() {
        ["#"] => false,
        ["#", holder, _] => !DEFINITIONS.contains(&holder),
        _ => true,
    }
}
