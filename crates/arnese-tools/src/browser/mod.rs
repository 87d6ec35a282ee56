//! The browser toolset, on Chromium or on a [`Driver`] of your own.
//!
//! ```no_run
//! use arnese::{Agent, Client};
//! use arnese_tools::browser::Browser;
//!
//! # fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let browser = Browser::new().allow_hosts(["docs.rs".parse()?]);
//! let agent = Agent::builder(Client::from_env()?, "claude-opus-5-5").tool(browser).build()?;
//! # Ok(()) }
//! ```

mod action;
mod chromium;
mod driver;
mod guard;
mod hosts;
mod past;
mod scratch;
mod session;
mod state;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arnese::wire::Toolset;
use arnese::{BoxFuture, Call, Definition, Effect, Output, Policy, Tool};
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;

use crate::toolset::{self, Result};
pub use crate::toolset::{Direction, Error, Size};
pub use action::{Action, Click, Filter, Point, Reference, Target};
use chromium::{Chromium, Source};
pub use driver::{Driver, Setup};
use hosts::Hosts;
pub use hosts::{BadHost, Host};
use past::Past;
use session::Session;
pub use state::{Change, State, Tab};

type Start = dyn Fn(Setup) -> BoxFuture<'static, Result<Box<dyn Driver>>> + Send + Sync;

/// A member that is off until [enabled](Browser::enable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Optional {
    /// Reads what pages log.
    ReadConsole,
    /// Lists the requests that pages make.
    ReadNetwork,
    /// Runs the model's scripts in the page.
    JavascriptExec,
}

/// A web browser for the model. Each run gets its own, started at the first call and closed with
/// the run.
///
/// Everything it returns is untrusted, so calls that can carry data out need approval once it has
/// been used. With [`allow_hosts`](Self::allow_hosts), navigating and clicking are not such calls.
#[must_use]
pub struct Browser {
    settings: Settings,
    current: Mutex<Current>,
}

/// What belongs to one run.
#[derive(Default)]
struct Current {
    session: Option<Session>,
    past: Past,
}

impl Current {
    async fn close(&mut self) {
        if let Some(session) = self.session.take() {
            session.close().await;
        }
    }
}

#[derive(Clone)]
struct Settings {
    definition: Definition,
    start: Arc<Start>,
    hosts: Hosts,
    enabled: Vec<Optional>,
    uploads: Option<PathBuf>,
    downloads: Option<PathBuf>,
    viewport: Size,
}

impl Browser {
    /// Headless Chromium, found on `PATH`.
    pub fn new() -> Self {
        Self::chromium(Source::Installed)
    }

    /// This Chromium or Chrome, headless.
    pub fn program(program: impl AsRef<Path>) -> Self {
        Self::chromium(Source::Program(program.as_ref().into()))
    }

    /// A Chromium that runs on this machine, by its `http://` or `ws://` DevTools address. A run
    /// gets a private profile there, and sees none of the browser's own tabs or cookies.
    pub fn attach(endpoint: &str) -> Self {
        Self::chromium(Source::Endpoint(endpoint.to_owned()))
    }

    /// Another kind of browser. `start` makes a driver at each run's first call.
    pub fn driver<D, F>(start: impl Fn(Setup) -> F + Send + Sync + 'static) -> Self
    where
        D: Driver,
        F: Future<Output = Result<D>> + Send + 'static,
    {
        let entry = Definition::from_json(json!({"type": Toolset::BROWSER.tag}));
        let settings = Settings {
            definition: entry.untrusted(true).outbound(true),
            start: Arc::new(move |setup| {
                let starting = start(setup);
                Box::pin(async { Ok(Box::new(starting.await?) as Box<dyn Driver>) })
            }),
            hosts: Hosts::public(),
            enabled: Vec::new(),
            uploads: None,
            downloads: None,
            viewport: [1280, 800],
        };
        Self { settings, current: Mutex::default() }
    }

    /// Holds every request of every page to these hosts. By default, any public one will do.
    pub fn allow_hosts(mut self, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.settings.hosts = hosts.into_iter().collect();
        self
    }

    /// Turns an optional member on.
    pub fn enable(mut self, member: Optional) -> Self {
        self.settings.enabled.push(member);
        self
    }

    /// Turns `file_upload` on, for the files in `folder` and no others.
    pub fn uploads(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.uploads = Some(folder.as_ref().into());
        self
    }

    /// Keeps downloads in `folder`. By default they are removed when the run ends.
    pub fn downloads(mut self, folder: impl AsRef<Path>) -> Self {
        self.settings.downloads = Some(folder.as_ref().into());
        self
    }

    /// Sets the size of pages, 1280 by 800 by default. It shrinks to the API's limits on images.
    pub fn viewport(mut self, size: Size) -> Self {
        self.settings.viewport = toolset::within_limits(size);
        self
    }

    /// Changes the definition, such as its approval or timeout.
    pub fn define(mut self, change: impl FnOnce(Definition) -> Definition) -> Self {
        self.settings.definition = change(self.settings.definition);
        self
    }

    fn chromium(source: Source) -> Self {
        Self::driver(move |setup| Chromium::start(source.clone(), setup))
    }

    async fn run(&self, call: &Call) -> Result<Output> {
        let mut current = self.current.lock().await;
        let Current { session: slot, past } = &mut *current;
        past.recall(call.earlier_calls());
        let mut action: Action = toolset::action(call)?;
        action.check(&self.settings)?;
        let tab = call.input::<Value>()?["tab_id"].as_str().map(str::to_owned);
        let news = past.admit(&action)?;
        let gives_refs = matches!(action, Action::ReadPage { .. } | Action::Find { .. });

        let session = match slot {
            Some(session) => session,
            none => none.insert(Session::start(&self.settings, past).await?),
        };
        match session.answer(action, tab, news).await {
            Ok(output) => {
                if gives_refs {
                    past.read(&output.to_text());
                }
                Ok(output)
            }
            Err(error) => {
                past.lose_browser();
                current.close().await;
                Err(format!("The browser was lost: {error} Call `navigate` to start a new one.")
                    .into())
            }
        }
    }
}

impl fmt::Debug for Browser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Browser").finish_non_exhaustive()
    }
}

impl Default for Browser {
    fn default() -> Self {
        Self::new()
    }
}

impl Tool for Browser {
    fn definitions(&self) -> Vec<Definition> {
        let Settings { definition, enabled, uploads, .. } = &self.settings;
        let is_on = |name: &&&str| match **name {
            "file_upload" => uploads.is_some(),
            name => enabled.iter().any(|member| json!(member) == name),
        };
        let on = Toolset::BROWSER.optional.iter().filter(is_on);
        let configs: Map<_, _> =
            on.map(|name| ((*name).into(), json!({"enabled": true}))).collect();
        let definition = definition.clone();
        vec![if configs.is_empty() { definition } else { definition.set("configs", configs) }]
    }

    fn policy(&self, call: &Call, mut policy: Policy) -> Policy {
        match call.name() {
            "screenshot" | "zoom" | "get_page_text" | "read_page" | "find" | "read_console"
            | "read_network" | "list_tabs" | "wait" => {
                (policy.effect, policy.outbound) = (Effect::ReadOnly, false);
            }
            "hover" | "mouse_move" | "scroll" | "scroll_to" | "new_tab" | "switch_tab"
            | "close_tab" => policy.outbound = false,
            "type" | "key" | "hold_key" | "form_input" | "file_upload" | "javascript_exec" => {}
            _navigating_or_clicking => policy.outbound &= !self.settings.hosts.is_closed(),
        }
        policy
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        Box::pin(async move {
            self.run(&call).await.unwrap_or_else(|error| Output::error(error.to_string()))
        })
    }

    fn open(&self) -> Option<Arc<dyn Tool>> {
        Some(Arc::new(Self { settings: self.settings.clone(), current: Mutex::default() }))
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.current.lock().await.close().await })
    }
}
