//! The routes. They keep nothing in memory, so any replica can take any request.

use arnese::journal::JournalError;
use arnese::{Agent, Decision, Journal, Run};
use arnese_postgres::Journals;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::StreamExt;
use serde::Deserialize;

/// Who is signed in. Tools get it as context, so the model can't claim to be someone else.
pub(crate) struct User(pub String);

/// Stands in for your own sign-in: it trusts a header that a gateway in front has set.
impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let name = parts.headers.get("x-user").and_then(|name| name.to_str().ok());
        name.map(|name| Self(name.to_owned())).ok_or(StatusCode::UNAUTHORIZED)
    }
}

#[derive(Clone)]
struct App {
    agent: Agent,
    journals: Journals,
}

impl App {
    /// The user is part of the name, so nobody reaches another's chat.
    fn journal(&self, User(user): &User, chat: &str) -> Journal {
        self.journals.journal(&format!("{user:?}/{chat:?}"))
    }
}

pub(crate) fn router(agent: Agent, journals: Journals) -> Router {
    Router::new()
        .route("/", get(Html(include_str!("page.html"))))
        .route("/chats/{chat}", post(say))
        .route("/chats/{chat}/calls/{call}", post(decide))
        .with_state(App { agent, journals })
}

#[derive(Deserialize)]
struct Question {
    text: String,
}

async fn say(
    State(app): State<App>,
    user: User,
    Path(chat): Path<String>,
    Json(question): Json<Question>,
) -> Response {
    let journal = app.journal(&user, &chat);
    let run = match journal.records().await {
        Err(JournalError::Empty) => app.agent.run(question.text).journal(journal),
        _ => app.agent.resume(journal).say(question.text),
    };
    stream(run.context(user))
}

async fn decide(
    State(app): State<App>,
    user: User,
    Path((chat, call)): Path<(String, String)>,
    Json(decision): Json<Decision>,
) -> Response {
    stream(app.agent.resume(app.journal(&user, &chat)).decide(&call, decision).context(user))
}

/// If the browser leaves, the run stops, once a write that has started is recorded.
fn stream(run: Run) -> Response {
    let events = run.events().map(|event| Event::default().json_data(event));
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
