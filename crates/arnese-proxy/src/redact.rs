//! Keeping credentials out of a recording.

use arnese_wire::json::quote;
use arnese_wire::{Exchange, Json, Node};

use crate::splice::splice;

const MASK: &str = "[redacted]";

/// A shorter key is a dummy such as `test`, which ordinary text may hold too.
const MIN_SECRET: usize = 16;

/// Masks what `mcp_servers` holds, then any other copy of those tokens or of the request's `keys`.
pub(crate) fn redact<'a>(exchange: &mut Exchange, keys: impl Iterator<Item = &'a str>) {
    let mut secrets: Vec<String> = keys.map(str::to_owned).collect();
    match exchange.request.parse::<Json>() {
        Ok(json) => {
            let mut found = Vec::new();
            for (_, servers) in json.root().entries().filter(|(key, _)| key.is_str("mcp_servers")) {
                gather(servers, &mut found);
            }
            secrets.extend(found.iter().filter_map(|(node, _)| Some(node.raw_str()?.to_owned())));
            let masks = found.into_iter().map(|(node, mask)| (node.span(), quote(&mask)));
            exchange.request = splice(json.as_str(), masks);
        }
        // In broken JSON there is no telling where a token ends.
        Err(_) if exchange.request.contains("mcp_servers") => exchange.request = MASK.to_owned(),
        Err(_) => {}
    }
    for secret in secrets.iter().filter(|secret| secret.len() >= MIN_SECRET) {
        for text in [&mut exchange.request, &mut exchange.response] {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }
}

/// Finds each string that may be secret, with what to write instead. Only fields that are known to
/// be harmless are spared, so a token under a new or mistaken name is caught too.
fn gather<'a>(node: Node<'a>, found: &mut Vec<(Node<'a>, String)>) {
    if node.raw_str().is_some() {
        found.push((node, MASK.to_owned()));
    }
    for item in node.items() {
        gather(item, found);
    }
    for (key, value) in node.entries() {
        match (key.as_str().as_deref(), value.as_str()) {
            (Some("type" | "name"), Some(_)) | (Some("tool_configuration"), _) => {}
            (Some("url"), Some(url)) => {
                found.extend(Some(origin(&url)).filter(|bare| *bare != url).map(|o| (value, o)));
            }
            _ => gather(value, found),
        }
    }
}

/// A URL's scheme and host. Servers take tokens in all its other parts.
fn origin(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return MASK.to_owned() };
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", authority.rsplit('@').next().unwrap_or_default())
}
