//! From a conversation to a checked request.

use std::borrow::Cow;
use std::sync::Arc;

use arnese_check::{Checker, Finding, Options};
use arnese_wire::json::{self, Object};
use arnese_wire::{Json, MAX_REQUEST_BYTES, Node};
use bytes::Bytes;
use serde_json::json;

use super::{Change, Conversation, Turn};
use crate::{Client, Request, Settings, raw};

const MAX_CACHE_MARKERS: usize = 4;
const CACHE_DEPENDS_ON: [&str; 5] = ["model", "tool_choice", "thinking", "output_config", "speed"];
const NOT_PARAMETERS: [&str; 6] = ["model", "system", "tools", "messages", "stream", "thread"];

/// Why no request can be made. Nothing was sent.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidRequest {
    /// These calls need their results first.
    #[error("these calls have no result yet: {}", .0.join(", "))]
    OpenCalls(Vec<String>),
    /// The conversation is empty, or ends with a finished reply.
    #[error("the model has nothing to answer: give a prompt")]
    NothingToAnswer,
    /// A field that is not a parameter was set as one.
    #[error("`{0}` can't be set as a parameter")]
    NotAParameter(&'static str),
    /// The body is over the API's limit.
    #[error("the request has {0} bytes, and the API takes {MAX_REQUEST_BYTES}")]
    TooLarge(usize),
    /// The API would refuse it, and no safe repair helps.
    #[error("the API would refuse this: {}", .0.iter().map(Finding::to_string).collect::<Vec<_>>().join("; "))]
    Refusable(Vec<Finding>),
}

/// The part of a request that seldom changes, checked once.
#[derive(Clone)]
pub(super) struct Prepared {
    parameters: Json,
    prefix: Bytes,
    /// The cache markers that the system prompt and tools bring.
    markers: usize,
    betas: Arc<[String]>,
    api_version: Arc<str>,
    checker: Checker,
}

impl Conversation {
    pub(crate) fn request(
        &mut self,
        client: &Client,
        settings: &Settings,
    ) -> Result<Request, InvalidRequest> {
        let open = self.state.calls.iter().filter(|call| call.is_due());
        let open = open.filter(|call| call.result.is_none() && call.running.is_none());
        let open: Vec<_> = open.map(|call| call.id.clone()).collect();
        if !open.is_empty() {
            return Err(InvalidRequest::OpenCalls(open));
        }
        if !self.has_news() {
            return Err(InvalidRequest::NothingToAnswer);
        }
        self.close_turn(settings.has(|model| model.system_messages));

        let mut notices = Vec::new();
        let mut errors = self.errors(client, settings)?;
        if self.has_too_much_media(&errors) {
            notices.extend(self.shed_media());
            errors = self.errors(client, settings)?;
        }
        if let Some(notice) = self.respell_for_older_model(&errors) {
            notices.push(notice);
            errors = self.errors(client, settings)?;
        }
        if !errors.is_empty() {
            let options = self.options(client, settings);
            let body = self.assemble(client, settings)?.body().to_bytes();
            notices.extend(Json::parse(body).iter().flat_map(|body| self.mend(body, &options)));
            errors = self.errors(client, settings)?;
        }
        if !errors.is_empty() {
            return Err(InvalidRequest::Refusable(errors));
        }
        let request = self.assemble(client, settings)?;
        let bytes = request.prefix.len() + self.message_bytes;
        if bytes > MAX_REQUEST_BYTES {
            return Err(InvalidRequest::TooLarge(bytes));
        }
        notices.extend(self.note_settings(request.parameters()));
        Ok(Request { notices, ..request })
    }

    /// Checks what needs no messages.
    pub(crate) fn check_head(
        &mut self,
        client: &Client,
        settings: &Settings,
    ) -> Result<(), InvalidRequest> {
        let errors = self.prepare(client, settings)?.0.checker.head_errors();
        if errors.is_empty() { Ok(()) } else { Err(InvalidRequest::Refusable(errors)) }
    }

    fn errors(
        &mut self,
        client: &Client,
        settings: &Settings,
    ) -> Result<Vec<Finding>, InvalidRequest> {
        let paused = self.state.last_turn == Some(Turn::Paused);
        let (Prepared { checker, .. }, messages) = self.prepare(client, settings)?;
        messages[checker.message_count()..].iter().for_each(|message| checker.push(message));
        let mut errors = checker.errors();
        // From the request alone, a paused turn can look like a prefill.
        errors.retain(|error| !(paused && error.rule.name.starts_with("prefill-")));
        Ok(errors)
    }

    fn assemble(
        &mut self,
        client: &Client,
        settings: &Settings,
    ) -> Result<Request, InvalidRequest> {
        let pages = self.pages.of(&mut self.state.messages);
        let (prepared, _) = self.prepare(client, settings)?;
        Ok(Request {
            parameters: prepared.parameters.clone(),
            prefix: prepared.prefix.clone(),
            pages,
            api_version: prepared.api_version.clone(),
            betas: prepared.betas.clone(),
            notices: Vec::new(),
        })
    }

    /// Brings the head up to date with `settings`.
    fn prepare(
        &mut self,
        client: &Client,
        settings: &Settings,
    ) -> Result<(&mut Prepared, &[Json]), InvalidRequest> {
        if let Some(key) =
            NOT_PARAMETERS.into_iter().find(|key| settings.parameters.contains_key(*key))
        {
            return Err(InvalidRequest::NotAParameter(key));
        }
        let betas = self.betas(client, settings);
        let same_headers =
            |old: &Prepared| *old.betas == *betas && old.api_version == *client.api_version();
        let old = self.prepared.take().filter(same_headers);
        let markers = old.as_ref().map_or_else(|| self.explicit_markers(), |old| old.markers);
        let parameters = self.parameters(settings, markers < MAX_CACHE_MARKERS);
        let prepared = match old {
            Some(old) if old.parameters.as_str() == parameters => old,
            old => {
                let parameters = raw::json(parameters);
                let marker = parameters
                    .root()
                    .get("cache_control")
                    .filter(|_| markers + 1 < MAX_CACHE_MARKERS);
                let prefix = self.prefix(marker.map(Node::raw));
                let fields = parameters.as_str().strip_suffix('}').unwrap_or_default();
                let head = raw::json(format!("{fields}{prefix}}}"));
                let checker = match old {
                    Some(Prepared { mut checker, .. }) => {
                        checker.set_head(head);
                        checker
                    }
                    None => Checker::new(head, self.options(client, settings)),
                };
                let api_version = client.api_version().clone();
                Prepared {
                    parameters,
                    prefix: prefix.into(),
                    markers,
                    betas: betas.into(),
                    api_version,
                    checker,
                }
            }
        };
        Ok((self.prepared.insert(prepared), &self.state.messages))
    }

    fn betas(&self, client: &Client, settings: &Settings) -> Vec<String> {
        let mut betas = [client.betas(), &settings.betas, &self.state.betas].concat();
        self.needs.add_betas(&mut betas);
        betas.sort();
        betas.dedup();
        betas
    }

    fn options(&self, client: &Client, settings: &Settings) -> Options {
        let mut options = Options::errors_only();
        options.api_version = Some(client.api_version().to_string());
        options.betas = Some(self.betas(client, settings));
        options.models = settings.models.clone();
        options
    }

    fn parameters(&self, settings: &Settings, room_for_marker: bool) -> String {
        let mut fields = settings.parameters.clone();
        fields.shift_insert(0, "model".to_owned(), settings.model().into());
        fields.entry("max_tokens").or_insert_with(|| settings.default_max_tokens(0).into());
        if settings.caching && room_for_marker {
            fields.entry("cache_control").or_insert_with(|| json!({"type": "ephemeral"}));
        }
        self.needs.add_parameters(&mut fields);
        if let Some(id) =
            self.state.container.as_deref().filter(|_| self.tool_entries().any(runs_in_container))
        {
            match fields.get_mut("container").and_then(|container| container.as_object_mut()) {
                Some(container) => container.insert("id".to_owned(), id.into()),
                None => fields.insert("container".to_owned(), id.into()),
            };
        }
        if let Some(token) = &self.state.resumption_token {
            fields.insert("resumption".to_owned(), json!({"type": "enabled", "token": token}));
        }
        serde_json::Value::Object(fields).to_string()
    }

    fn explicit_markers(&self) -> usize {
        let system = self.state.system.iter().flat_map(|system| system.root().items());
        system.chain(self.tool_entries()).filter(|item| is_marked(*item)).count()
    }

    /// The `system` and `tools` fields. A marker at their end lets other conversations share them.
    fn prefix(&self, marker: Option<&str>) -> String {
        let system: Vec<_> =
            self.state.system.iter().flat_map(|system| system.root().items()).collect();
        let tools: Vec<_> = self.tool_entries().collect();
        let field = |name: &str, items: &[Node<'_>], marker: Option<&str>| {
            let loaded =
                |item: &Node<'_>| item.get("defer_loading").and_then(Node::as_bool) != Some(true);
            let markable = |item: &Node<'_>| loaded(item) && item.get("configs").is_none();
            let end = items.iter().rposition(markable);
            let items = items.iter().enumerate().map(|(index, item)| match marker {
                Some(marker) if Some(index) == end && !is_marked(*item) => Cow::Owned(
                    Object::without(*item, &["cache_control"])
                        .raw("cache_control", marker)
                        .finish(),
                ),
                _ => Cow::Borrowed(item.raw()),
            });
            if items.len() == 0 {
                String::new()
            } else {
                format!(r#","{name}":{}"#, json::array(items))
            }
        };
        field("system", &system, marker)
            + &field("tools", &tools, marker.filter(|_| system.is_empty()))
    }

    /// Records the parameters that the cache depends on, and says so if they have changed.
    fn note_settings(&mut self, parameters: Node<'_>) -> Option<String> {
        let now = |key: &str| parameters.get(key).map(Node::raw);
        let before = self.state.settings.clone();
        let differs = |key: &&str| {
            before.as_ref().and_then(|it| it.root().get(key)).map(Node::raw) != now(key)
        };
        let changed: Vec<_> = CACHE_DEPENDS_ON.into_iter().filter(differs).collect();
        if changed.is_empty() {
            return None;
        }
        let settings =
            CACHE_DEPENDS_ON.iter().fold(Object::new(), |kept, key| kept.maybe_raw(key, now(key)));
        self.record(Change::Settings { settings: raw::json(settings.finish()) });
        before.map(|_| {
            format!(
                "`{}` changed, so this request can't read its messages from the cache",
                changed.join("`, `")
            )
        })
    }
}

fn is_marked(item: Node<'_>) -> bool {
    item.get("cache_control").is_some_and(|marker| !marker.is_null())
}

/// The API refuses a container unless a tool could use it. The newer web tools bring their own.
fn runs_in_container(tool: Node<'_>) -> bool {
    tool.get("allowed_callers").is_some()
        || ["code_execution", "web_"].iter().any(|start| tool.tag().starts_with(start))
}
