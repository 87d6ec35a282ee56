//! What a reference names in a schema whose parts may have an `$id` of their own.

use std::borrow::Cow;

use arnese_wire::Node;
use foldhash::HashMap;

use crate::schema::keyword::walk;
use crate::schema::refs::Resolver;

pub(super) struct Resources<'a> {
    /// The root, and then each schema with an `$id`, in the order written.
    all: Vec<Resource<'a>>,
    by_id: HashMap<String, usize>,
    /// By the last step of their `$id`, unless different ones share it.
    by_name: HashMap<String, Option<usize>>,
}

struct Resource<'a> {
    schema: Node<'a>,
    id: Cow<'a, str>,
    resolver: Resolver<'a>,
    /// The nearest one around it.
    outer: usize,
}

impl<'a> Resources<'a> {
    pub(super) fn of(root: Node<'a>) -> Self {
        let mut found =
            Self { all: Vec::new(), by_id: HashMap::default(), by_name: HashMap::default() };
        walk(root, &mut |schema| {
            let id = schema.get_str("$id");
            if id.is_some() || found.all.is_empty() {
                found.add(schema, id.unwrap_or_default());
            }
        });
        found
    }

    /// Addresses are not joined to their base, so a reference that would need that is refused.
    pub(super) fn resolve(
        &mut self,
        reference: Node<'a>,
    ) -> Result<Option<Node<'a>>, &'static str> {
        let text = reference.as_str().unwrap_or_default();
        let (address, fragment) = text.split_once('#').unwrap_or((&text, ""));
        if !fragment.is_empty() && !fragment.starts_with(['/', '%']) && self.all.len() > 1 {
            return Err("an anchor can't be followed in a schema with a nested `$id`");
        }
        let is_absolute = address.contains(':');
        let index = match self.by_name.get(name_of(address)) {
            _ if address.is_empty() => self.around(reference),
            _ if is_absolute && let Some(&index) = self.by_id.get(address) => index,
            Some(&Some(index)) if ends_alike(&self.all[index].id, address) => index,
            Some(None) => return Err("it could name several schemas; give the whole `$id`"),
            _ => return Ok(None),
        };
        let pointer = format!("#{fragment}");
        let own = self.all[index].resolver.resolve(&pointer);
        // Generators that inline a schema with an `$id` often leave its pointers as they were.
        Ok(own.or_else(|| self.all[0].resolver.resolve(&pointer).filter(|_| address.is_empty())))
    }

    fn add(&mut self, schema: Node<'a>, id: Cow<'a, str>) {
        let (index, address) = (self.all.len(), id.trim_end_matches('#'));
        if !self.by_id.contains_key(address) {
            self.by_id.insert(address.to_owned(), index);
            let name = self.by_name.entry(name_of(address).to_owned());
            name.and_modify(|shared| *shared = None).or_insert(Some(index));
        }
        let outer = self.around(schema);
        self.all.push(Resource { schema, id, resolver: Resolver::new(schema), outer });
    }

    fn around(&self, node: Node<'_>) -> usize {
        let start = node.span().start;
        let before = self.all.partition_point(|it| it.schema.span().start < start);
        let mut index = before.saturating_sub(1);
        while index > 0 && !self.all[index].schema.span().contains(&start) {
            index = self.all[index].outer;
        }
        index
    }
}

fn name_of(address: &str) -> &str {
    address.rsplit('/').next().unwrap_or(address)
}

/// Either may be written relative to the other's folder.
fn ends_alike(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|it| it.trim_matches(['#', '.', '/']).rsplit('/'));
    one.zip(other).all(|(one, other)| one == other)
}
