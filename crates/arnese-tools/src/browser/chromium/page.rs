//! The members that work on one tab, and waiting for what they set off.

use std::time::Duration;

use arnese::Output;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Chromium;
use super::events::{Load, Seen, Tab, describe};
use super::frames::Frame;
use super::input::Button;
use crate::browser::action::MAX_SECONDS;
use crate::browser::{Action, Target};
use crate::toolset::{JPEG_QUALITY, MAX_PNG_BYTES, Result, Zoom, keys, seconds};

const LOADING: Duration = Duration::from_secs(15);
/// For what may never end, such as a script's long poll.
pub(super) const BRIEFLY: Duration = Duration::from_secs(2);
/// A load can lead to a request, and that to another load. A page that polls goes on for ever.
const ROUNDS: usize = 3;

const BLANK: &str = "This tab is empty. Call `navigate` with a URL first.";
const STILL_LOADING: &str = "The page is still loading.";
const RESEND: &str = "Reloading would send this page's form again. To do so, repeat this action.";

pub(super) struct Page<'a> {
    pub chromium: &'a mut Chromium,
    pub frame: Frame,
}

/// Waits for events to make `done` true, and tells whether they did in time.
pub(super) async fn until(
    seen: &watch::Sender<Seen>,
    limit: Duration,
    done: impl FnMut(&Seen) -> bool,
) -> bool {
    timeout(limit, seen.subscribe().wait_for(done)).await.is_ok()
}

impl<'a> Page<'a> {
    pub(super) fn new(chromium: &'a mut Chromium, frame: Frame) -> Self {
        Self { chromium, frame }
    }

    pub(super) async fn perform(mut self, action: Action) -> Result<Output> {
        if self.tab(|tab| tab.has_crashed) && !matches!(action, Action::Navigate { .. }) {
            return Err("The page has crashed. Call `navigate` to load it again.".into());
        }
        let is_blank = self.tab(|tab| tab.is_blank);
        let text = match action {
            Action::GetPageText {} | Action::ReadPage { .. } | Action::Find { .. } if is_blank => {
                BLANK.to_owned()
            }
            Action::Screenshot {} => return self.capture(json!({})).await,
            Action::Zoom { region } => return self.zoom(region).await,
            Action::GetPageText {} => self.read("text", None, json!({})).await?,
            Action::ReadPage { filter, depth, r#ref } => {
                let input = json!({"filter": filter, "depth": depth.unwrap_or(15)});
                self.read("tree", r#ref.as_deref(), input).await?
            }
            Action::Find { query } => self.find(&query).await?,
            Action::ReadConsole {} => news(self.tab(|tab| tab.console.drain(..).collect())),
            Action::ReadNetwork {} => {
                news(self.tab(|tab| tab.network.drain(..).map(|(_, line)| line).collect()))
            }
            Action::Wait { duration } => {
                sleep(seconds(duration, MAX_SECONDS)?).await;
                format!("Waited {duration} s.")
            }
            Action::Navigate { ref url } if !is_blank || url != "reload" => {
                self.begin(&action);
                self.navigate(url).await?
            }
            _ if is_blank => return Err(BLANK.into()),
            action => {
                self.begin(&action);
                let done = self.change(action).await;
                if !self.chromium.seen.borrow().targets.contains_key(&self.frame.id) {
                    return Ok(Output::text("The tab closed."));
                }
                let said = done?;
                if !self.settle().await {
                    self.chromium.seen.send_modify(|seen| seen.note(STILL_LOADING));
                }
                said.unwrap_or_else(|| "Done.".to_owned())
            }
        };
        Ok(Output::text(text))
    }

    async fn change(&mut self, action: Action) -> Result<Option<String>> {
        match action {
            Action::LeftClick(click) => self.click(click, Button::Left, 1).await?,
            Action::DoubleClick(click) => self.click(click, Button::Left, 2).await?,
            Action::TripleClick(click) => self.click(click, Button::Left, 3).await?,
            Action::RightClick(click) => self.click(click, Button::Right, 1).await?,
            Action::MiddleClick(click) => self.click(click, Button::Middle, 1).await?,
            Action::Hover { target } => self.hover(target).await?,
            Action::MouseMove { target } => self.hover(Target::Coordinate(target)).await?,
            Action::LeftMouseDown { target } => self.press(target).await?,
            Action::LeftMouseUp { target } => self.release(target).await?,
            Action::LeftClickDrag { from, target } => self.drag(from, target).await?,
            Action::Scroll { target, scroll_direction, scroll_amount } => {
                self.scroll(target, scroll_direction, scroll_amount.unwrap_or(3)).await?;
            }
            Action::ScrollTo { target } => {
                drop(self.element(&target.r#ref)?.run("scrollTo", json!({})).await?)
            }
            Action::Type { text } => self.type_text(&text).await?,
            Action::Key { text, repeat } => {
                for chord in keys::sequence(&text, repeat)? {
                    self.hold(&chord, Duration::ZERO).await?;
                }
            }
            Action::HoldKey { text, duration } => {
                self.hold(&keys::chord(&text)?, seconds(duration, MAX_SECONDS)?).await?;
            }
            Action::FormInput { target, value } => {
                let filled =
                    self.element(&target.r#ref)?.run("fill", json!({"value": value})).await?;
                return filled.read("result.value");
            }
            Action::FileUpload { target, paths, .. } => {
                let input = self.element(&target.r#ref)?;
                let files = json!({"objectId": input.object("fileInput").await?, "files": serde_json::to_value(paths)?});
                input.frame.channel.call("DOM.setFileInputFiles", files).await?;
            }
            Action::JavascriptExec { text } => return self.execute(&text).await.map(Some),
            _ => return Err("This member does not work on a page.".into()),
        }
        Ok(None)
    }

    async fn navigate(&mut self, url: &str) -> Result<String> {
        let (channel, target) = (&self.frame.channel, &self.frame.id);
        let (method, params) = match url {
            "reload" if self.tab(|tab| tab.shown.is_post) && !self.is_agreed(RESEND) => {
                return Err(RESEND.into());
            }
            "reload" => ("Page.reload", json!({})),
            "back" | "forward" => {
                let history = channel.call("Page.getNavigationHistory", json!({})).await?;
                let index = history
                    .read::<usize>("currentIndex")?
                    .checked_add_signed(if url == "back" { -1 } else { 1 });
                let entries: Vec<Value> = history.read("entries")?;
                let entry = index
                    .and_then(|index| entries.get(index))
                    .filter(|entry| entry["url"] != "about:blank");
                let entry = entry.ok_or_else(|| format!("There is no page to go {url} to."))?;
                ("Page.navigateToHistoryEntry", json!({"entryId": entry["id"]}))
            }
            url => ("Page.navigate", json!({"url": url})),
        };
        self.tab(|tab| (tab.is_blank, tab.has_crashed) = (false, false));
        self.chromium.seen.send_modify(|seen| seen.busy.extend([target.clone()]));
        let started = channel.call(method, params).await;
        let started = started.inspect_err(|_| channel.send("Page.stopLoading", json!({})))?;

        if started.read("isDownload").unwrap_or(false) {
            until(&self.chromium.seen, BRIEFLY, |seen| !seen.changes.is_empty()).await;
            self.settle().await;
            return Ok("That address is a download.".to_owned());
        }
        let has_loaded = self.settle().await;
        let Load { status, error, .. } = self.tab(|tab| tab.shown.clone());
        // Only a navigation to a URL tells of its own failure.
        match (started.read("errorText").ok().or(error.filter(|_| has_loaded)), status) {
            (Some(error), _) => Err(format!("The page did not load ({error}).").into()),
            _ if !has_loaded => Ok(STILL_LOADING.to_owned()),
            (_, Some(status @ 400..)) => Ok(format!("Loaded, with HTTP status {status}.")),
            _ => Ok("Loaded.".to_owned()),
        }
    }

    fn is_agreed(&self, question: &str) -> bool {
        let mut is_agreed = false;
        self.chromium.seen.send_modify(|seen| is_agreed = seen.is_agreed(question));
        is_agreed
    }

    /// Forgets what was loading before, so that only this action's doings are waited for.
    fn begin(&mut self, action: &Action) {
        let is_repeat = self.chromium.last_input.replace(action.clone()).as_ref() == Some(action);
        self.chromium.seen.send_modify(|seen| {
            seen.loading.clear();
            seen.busy.clear();
            seen.agreed = seen.declined.take().filter(|_| is_repeat);
        });
    }

    /// Waits for what the action set off, and tells whether the page has loaded.
    async fn settle(&self) -> bool {
        let seen = &self.chromium.seen;
        let is_idle = |seen: &Seen| seen.loading.is_empty() && seen.busy.is_empty();
        for round in 0..ROUNDS {
            if seen.borrow().loading.is_empty() && !self.tab(|tab| tab.has_crashed) {
                // While a new page is on its way, the old one does not answer.
                tokio::select! {
                    () = self.frame.catch_up("nextTask") => {}
                    true = until(seen, LOADING, |seen| !seen.loading.is_empty()) => {}
                }
            }
            if is_idle(&seen.borrow()) {
                break;
            }
            if !until(seen, LOADING, |seen| seen.loading.is_empty()).await {
                return false;
            }
            let limit = if round == 0 { BRIEFLY } else { BRIEFLY / 2 };
            if !until(seen, limit, |seen| seen.busy.is_empty() || !seen.loading.is_empty()).await {
                break;
            }
        }
        true
    }

    async fn zoom(&self, region: [f64; 4]) -> Result<Output> {
        let Zoom { corner: [x, y], size: [width, height], factor } =
            Zoom::new(region, self.chromium.viewport)?;
        let metrics = self.frame.channel.call("Page.getLayoutMetrics", json!({})).await?;
        let x = x + metrics.read::<f64>("cssVisualViewport.pageX")?;
        let y = y + metrics.read::<f64>("cssVisualViewport.pageY")?;
        self.capture(
            json!({"clip": {"x": x, "y": y, "width": width, "height": height, "scale": factor}}),
        )
        .await
    }

    async fn capture(&self, mut params: Value) -> Result<Output> {
        let capture = async |params: Value| -> Result<Vec<u8>> {
            let reply = self.frame.channel.call("Page.captureScreenshot", params).await?;
            let data = reply.at("data").and_then(|data| data.as_str());
            Ok(BASE64_STANDARD.decode(&*data.unwrap_or_default())?)
        };
        let png = capture(params.clone()).await?;
        (params["format"], params["quality"]) = ("jpeg".into(), JPEG_QUALITY.into());
        Ok(Output::image(if png.len() > MAX_PNG_BYTES { capture(params).await? } else { png }))
    }

    /// Runs a script as the console would, with `await` at the top and the last value as result.
    async fn execute(&self, script: &str) -> Result<String> {
        let params = json!({"expression": script, "replMode": true, "timeout": 20_000});
        let reply = self.frame.evaluate(params).await?;
        let shown = reply.at("result").map(describe).unwrap_or_default();
        let Ok(object) = reply.read::<String>("result.objectId") else { return Ok(shown) };
        let as_json = json!({
            "objectId": object,
            "functionDeclaration": "async function () {
                const value = await this;
                // The script has run, so a value that JSON can't hold is no failure.
                try { return value instanceof Node ? value.outerHTML : JSON.stringify(value) } catch {}
            }",
            "awaitPromise": true,
        });
        let reply = self.frame.channel.call("Runtime.callFunctionOn", as_json).await?;
        match reply.at("exceptionDetails.exception") {
            Some(thrown) => Err(describe(thrown).into()),
            None => Ok(reply.read("result.value").unwrap_or(shown)),
        }
    }

    fn tab<T: Default>(&self, with: impl FnOnce(&mut Tab) -> T) -> T {
        let mut result = None;
        self.chromium.seen.send_modify(|seen| {
            result = seen.tab_with(&self.frame.id).map(with);
        });
        result.unwrap_or_default()
    }
}

fn news(lines: Vec<String>) -> String {
    if lines.is_empty() { "Nothing since the last read.".to_owned() } else { lines.join("\n") }
}
