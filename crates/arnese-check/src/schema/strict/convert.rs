//! Rewriting a schema into the subset.

use std::borrow::Cow;
use std::collections::HashSet;

use arnese_wire::json::{Kind, Object, array};
use arnese_wire::{Json, Node};
use indexmap::IndexSet;

use super::{MAX_OPTIONAL, MAX_UNIONS, STRUCTURAL, refusal, survey};
use crate::schema::draft::{Draft, constraint, constraints};
use crate::schema::keyword::{
    COMBINATORS, fields, has_any, has_type, is_typed, literals, properties, required,
};
use crate::schema::merge::Merger;
use crate::schema::{Error, refs, reread, upgrade, validate};

/// Rewrites `schema` into the subset that `strict` tools and structured output take.
///
/// Objects are closed, `oneOf` becomes `anyOf`, and each constraint that has to go, such as
/// `minimum`, is told in the description beside it. Nothing enforces those any more, so validate
/// against the original. For a tool, call [`flatten_root`](crate::schema::flatten_root) first.
///
/// # Errors
///
/// With the path of what the subset can't express: a map with free keys, a value of any type,
/// recursion, or more optional or union properties than a whole request may have.
pub fn to_strict(schema: Node<'_>) -> Result<Json, Error> {
    let strict = convert(schema)?;
    let found = survey(strict.root());
    let limits = [(found.optional, MAX_OPTIONAL, "optional"), (found.unions, MAX_UNIONS, "union")];
    match limits.into_iter().find(|(count, limit, _)| count > limit) {
        Some((count, limit, kind)) => Err(Error::new(format!(
            "it has {count} {kind} properties, and a request's strict schemas may have {limit} in all"
        ))),
        None => Ok(strict),
    }
}

/// [`to_strict`] without the limits on counts.
pub(crate) fn convert(schema: Node<'_>) -> Result<Json, Error> {
    let upgraded = upgrade(schema);
    validate(upgraded.root())?;
    let mut schema = refs::prune(refs::hoist(upgraded.root(), refs::points_inside)?.root())?;
    // Parts are merged while they are still open, since closed parts exclude one another. Each
    // round merges the outermost; all rounds share one allowance.
    let mut allowance = Merger::new(schema.root()).allowance;
    loop {
        let mut merger = Merger::new(schema.root());
        merger.allowance = allowance.saturating_sub(schema.as_str().len() / 4);
        let Cow::Owned(merged) = merge_objects(schema.root(), &mut merger)? else { break };
        allowance = merger.allowance;
        schema = refs::prune(reread(merged)?.root())?;
    }
    let strict = reread(rewrite(schema.root(), true)?)?;
    match survey(strict.root()).faults.into_iter().next() {
        Some(fault) => Err(Error::inside(strict.root(), fault.place, fault.reason)),
        None => Ok(strict),
    }
}

/// Makes one object of each schema whose properties are spread over several.
fn merge_objects<'a>(schema: Node<'a>, merger: &mut Merger<'a>) -> Result<Cow<'a, str>, Error> {
    let is_object =
        |schema: Node<'_>| has_type(schema, "object") || has_any(schema, &["properties"]);
    let members = schema.get("allOf").into_iter().flat_map(Node::items);
    let mut resolved = |member: Node<'a>| member.get_str("$ref").and_then(|to| merger.resolve(&to));
    let is_spread = is_object(schema) && has_any(schema, &["$ref", "allOf", "anyOf", "oneOf"])
        || members.clone().nth(1).is_some()
            && members.clone().any(|member| is_object(resolved(member).unwrap_or(member)));
    if !is_spread {
        let mut draft = Draft::of(schema);
        draft.try_map_schemas(|inner, path| {
            merge_objects(inner, merger).map_err(|error| error.under(&path()))
        })?;
        return Ok(draft.finish());
    }
    Ok(merger.object(schema)?.to_string().into())
}

fn rewrite(schema: Node<'_>, is_root: bool) -> Result<Cow<'_, str>, Error> {
    let mut draft = Draft::of(schema);
    let mut told = Vec::new();
    let implied = [("properties", "object"), ("items", "array"), ("prefixItems", "array")];
    let implied =
        implied.into_iter().find(|(keyword, _)| !is_typed(schema) && has_any(schema, &[keyword]));
    match implied {
        Some((_, name)) => draft.set("type", format!("\"{name}\"")),
        None if is_typed(schema) => {}
        None if schema.raw() == "false" => return Err(Error::new("no value fits here")),
        None => return Err(Error::new("a value of any type can't be strict; give it a `type`")),
    }
    let is = |name| has_type(schema, name) || implied.is_some_and(|(_, own)| own == name);
    if is("object") && !has_any(schema, &["const", "enum"]) {
        close(&mut draft, schema, is_root)?;
    }
    if is("array") {
        rewrite_items(&mut draft, schema)?;
    }
    rewrite_branches(&mut draft, schema, &mut told);

    let mut dropped = HashSet::new();
    for (keyword, value) in fields(schema).filter(|(keyword, _)| !COMBINATORS.contains(&&**keyword))
    {
        let Some((_, reason, _)) = refusal(&keyword, value) else { continue };
        match &*keyword {
            "enum" | "const" => return Err(Error::new(reason)),
            "minItems" => draft.set("minItems", "1"),
            _ => _ = dropped.insert(keyword.clone()),
        }
        if !keyword.starts_with('$') {
            told.push(constraint(&keyword, value));
        }
    }
    draft.retain(|keyword| !dropped.contains(keyword));
    draft.try_map_schemas(|inner, path| match inner.raw() {
        "false" if path() == "additionalProperties" => Ok(inner.raw().into()),
        _ => rewrite(inner, false).map_err(|error| error.under(&path())),
    })?;
    draft.tell(&constraints(&told));
    Ok(draft.finish())
}

/// Whether `object` says which keys it has, so that closing it takes no key from the model.
/// At the root, no properties at all means a tool without arguments.
pub(crate) fn lists_its_keys(object: Node<'_>, is_root: bool) -> bool {
    let listed: HashSet<_> = properties(object).map(|(name, _)| name).collect();
    let others = object.get("additionalProperties");
    (!listed.is_empty() || is_root && others.is_none())
        && others.is_none_or(|others| others.kind() == Kind::Bool || others.is_empty())
        && !has_any(object, &["patternProperties", "$ref", "allOf"])
        && required(object).all(|name| listed.contains(&name))
}

fn close(draft: &mut Draft<'_>, object: Node<'_>, is_root: bool) -> Result<(), Error> {
    let is_closed = object.get("additionalProperties").and_then(Node::as_bool) == Some(false);
    if is_closed && !has_any(object, &["patternProperties"]) {
        return Ok(());
    }
    if !lists_its_keys(object, is_root) {
        return Err(Error::new(
            "an object with free keys can't be strict; list its properties, or use a list of pairs",
        ));
    }
    draft.set("additionalProperties", "false");
    Ok(())
}

/// A tuple becomes a list of any of its members. Their order is told with `prefixItems`.
fn rewrite_items(draft: &mut Draft<'_>, list: Node<'_>) -> Result<(), Error> {
    let rest = list.get("items").filter(|rest| rest.raw() != "false");
    let Some(tuple) = list.get("prefixItems") else {
        let untyped =
            || Error::new("a list of values of any type can't be strict; give it `items`");
        return list.get("items").map(drop).ok_or_else(untyped);
    };
    let mut members = IndexSet::new();
    for (index, member) in tuple.items().chain(rest).enumerate() {
        members.insert(
            rewrite(member, false).map_err(|error| error.under(&format!("prefixItems.{index}")))?,
        );
    }
    match members.len() {
        1 => draft.set("items", &*members[0]),
        _ => draft.set("items", Object::new().raw("anyOf", array(members)).finish()),
    }
    Ok(())
}

/// Keeps at most one combinator, and only one whose branches say what the value is.
fn rewrite_branches(draft: &mut Draft<'_>, schema: Node<'_>, told: &mut Vec<String>) {
    let mut is_defined =
        has_any(schema, &STRUCTURAL[1..]) || has_any(schema, &["enum", "const", "$ref"]);
    for keyword in COMBINATORS {
        let Some(branches) = schema.get(keyword) else { continue };
        let only_narrows = has_any(schema, &["type"]) && !branches.items().all(is_typed);
        if is_defined || only_narrows {
            draft.remove(keyword);
            told.push(constraint(keyword, branches));
            continue;
        }
        is_defined = true;
        if let Some(stated) = schema.get("type") {
            draft.remove("type");
            told.push(constraint("type", stated));
        }
        if keyword == "oneOf" {
            told.extend(schema.get("anyOf").map(|other| constraint("anyOf", other)));
            draft.rename("oneOf", "anyOf");
            if !branches.items().all(is_distinctive) {
                told.push("fits exactly one of the alternatives".into());
            }
            if let Some(members) = schema.get("allOf") {
                draft.remove("allOf");
                told.push(constraint("allOf", members));
            }
            return;
        }
    }
}

/// Whether a branch is marked by a fixed value, as the variants of an enum are.
fn is_distinctive(branch: Node<'_>) -> bool {
    let is_fixed = |schema: Node<'_>| !literals(schema).is_empty();
    is_fixed(branch) || properties(branch).any(|(_, property)| is_fixed(property))
}
