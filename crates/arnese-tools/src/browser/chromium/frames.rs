//! Frames and their elements, through a script of ours that the page can neither see nor change.

use std::collections::BTreeMap;
use std::sync::Arc;

use arnese::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};

use super::events::describe;
use super::page::Page;
use super::protocol::{Channel, Reply};
use crate::browser::{Point, Target};
use crate::toolset::Result;

/// Runs in a world of its own, which shares the page's DOM and none of its scripts.
const SCRIPT: &str = concat!(
    "(() => {",
    include_str!("script/elements.js"),
    include_str!("script/read.js"),
    include_str!("script/find.js"),
    include_str!("script/act.js"),
    "return { element, tree, text, find, locate, locateWithin, scrollTo, fill, fileInput,
        ability, frameAt, nextTask, nextPaint } })()",
);
const MAX_CHARS: usize = 50_000;
const MAX_MATCHES: usize = 20;
const MAX_FRAMES: usize = 50;
/// More than one reading of a frame can hand out.
const REFERENCES_RESERVED: u64 = 100_000;

#[derive(Clone)]
pub(super) struct Frame {
    pub channel: Channel,
    pub id: String,
    /// The `<iframe>` that holds it.
    owner: Option<Arc<Element>>,
}

#[derive(Clone)]
pub(super) struct Element {
    pub frame: Frame,
    number: u64,
}

/// Which frame each `ref_N` belongs to. No number is used twice, so a stale one can't come to mean
/// another element.
pub(super) struct References {
    last: u64,
    /// By the first number of each run.
    frames: BTreeMap<u64, Frame>,
}

impl From<u64> for References {
    fn from(first: u64) -> Self {
        Self { last: first - 1, frames: BTreeMap::new() }
    }
}

/// Whether a place takes clicks.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Ability {
    #[default]
    Enabled,
    /// The browser drops its clicks.
    Disabled,
    /// It has `aria-disabled`, so the page gets the click and probably ignores it.
    Marked,
}

/// What the script read of one frame.
#[derive(Deserialize)]
struct Reading {
    parts: Vec<Part>,
    last: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Part {
    text: String,
    score: f64,
    /// An `<iframe>` whose content belongs here, and how deep that is.
    frame: Option<(u64, u32)>,
}

/// What is left for one reading of a page, shared by its frames.
struct Room {
    chars: usize,
    frames: usize,
}

impl Frame {
    pub(super) fn top(channel: Channel, id: String) -> Self {
        Self { channel, id, owner: None }
    }

    /// Calls a function of the script. Its state lasts as long as the frame's document.
    async fn run(&self, function: &str, input: Value, by_value: bool) -> Result<Reply> {
        let world = json!({"frameId": self.id, "worldName": "arnese"});
        let world = self.channel.call("Page.createIsolatedWorld", world).await?;
        let code = format!("(globalThis[Symbol.for('arnese')] ??= {SCRIPT}).{function}({input})");
        let context: u64 = world.read("executionContextId")?;
        self.evaluate(json!({"expression": code, "contextId": context, "returnByValue": by_value}))
            .await
    }

    pub(super) async fn evaluate(&self, mut params: Value) -> Result<Reply> {
        params["awaitPromise"] = true.into();
        let reply = self.channel.call("Runtime.evaluate", params).await?;
        match reply.at("exceptionDetails") {
            Some(details) => Err(describe(details.get("exception").unwrap_or(details)).into()),
            None => Ok(reply),
        }
    }

    /// Returns once the page has done what was already due, such as handling a click.
    pub(super) async fn catch_up(&self, function: &str) {
        // It fails if the page is being replaced, which events tell of.
        let _ = self.run(function, Value::Null, true).await;
    }
}

impl Element {
    pub(super) async fn run(&self, function: &str, mut input: Value) -> Result<Reply> {
        input["ref"] = self.number.into();
        self.frame.run(function, input, true).await.map_err(|error| self.explain(error))
    }

    /// Its id in commands of the `DOM` domain.
    pub(super) async fn object(&self, function: &str) -> Result<String> {
        let found = self.frame.run(function, json!({"ref": self.number}), false).await;
        found.map_err(|error| self.explain(error))?.read("result.objectId")
    }

    /// Scrolls it into view, and gives a point of the viewport where a click reaches it.
    pub(super) async fn locate(&self, has_remote_frames: bool) -> Result<Point> {
        let input = json!({"hasRemoteFrames": has_remote_frames});
        let mut point: Point = self.run("locate", input).await?.read("result.value")?;
        let mut frame = &self.frame;
        while let Some(owner) = &frame.owner {
            let inner = json!({"x": point.x, "y": point.y});
            point = owner.run("locateWithin", inner).await?.read("result.value")?;
            frame = &owner.frame;
        }
        Ok(point)
    }

    fn explain(&self, error: crate::toolset::Error) -> crate::toolset::Error {
        let text = error.to_string();
        let is_gone = ["stale", "No frame", "Session with given id"]
            .iter()
            .any(|sign| text.trim_start_matches("The browser refused: ").starts_with(sign));
        if is_gone { stale(&format!("ref_{}", self.number)).into() } else { error }
    }
}

fn stale(name: &str) -> String {
    format!(
        "{name} is stale or unknown: this page has no such element now. Call `read_page` or `find` for fresh refs."
    )
}

impl Page<'_> {
    pub(super) fn element(&self, name: &str) -> Result<Element> {
        let number = name
            .trim_matches(['[', ']'])
            .trim_start_matches("ref_")
            .parse()
            .map_err(|_| stale(name))?;
        let run = self.chromium.references.frames.range(..=number).next_back();
        let (_, frame) = run.ok_or_else(|| stale(name))?;
        let top =
            std::iter::successors(Some(frame), |frame| Some(&frame.owner.as_ref()?.frame)).last();
        if top.is_none_or(|top| top.id != self.frame.id) {
            return Err(format!(
                "{name} is not from this tab. Give its `tab_id`, or read this page."
            )
            .into());
        }
        Ok(Element { frame: frame.clone(), number })
    }

    /// If that can't be told, the click is tried.
    pub(super) async fn ability(&self, target: &Target) -> Ability {
        let ask = async || -> Result<Ability> {
            let (mut frame, mut input) = match target {
                Target::Coordinate(Point { x, y }) => (self.frame.clone(), json!({"x": x, "y": y})),
                Target::Ref(name) => {
                    let Element { frame, number } = self.element(&name.r#ref)?;
                    (frame, json!({"ref": number}))
                }
            };
            for _ in 0..MAX_FRAMES {
                let reply = frame.run("ability", input, true).await?;
                let Ok(inner) = reply.read("result.value.point") else {
                    return reply.read("result.value");
                };
                let owner = frame.run("frameAt", reply.read("result.value.at")?, false).await?;
                (frame, input) =
                    (self.frame_of(&frame, owner.read("result.objectId")?).await?, inner);
            }
            Ok(Ability::Enabled)
        };
        ask().await.unwrap_or_default()
    }

    /// The tree or the text of the page, or of one element.
    pub(super) async fn read(
        &mut self,
        function: &str,
        root: Option<&str>,
        mut input: Value,
    ) -> Result<String> {
        let root = root.map(|name| self.element(name)).transpose()?;
        input["ref"] = root.as_ref().map(|root| root.number).into();
        let frame = root.as_ref().map_or(&self.frame, |root| &root.frame).clone();
        let mut room = Room { chars: MAX_CHARS, frames: MAX_FRAMES };
        let parts =
            self.gather(frame, function, input, &mut room).await.map_err(|error| match &root {
                Some(root) => root.explain(error),
                None => error,
            })?;

        let texts: Vec<_> =
            parts.into_iter().map(|part| part.text).filter(|text| !text.is_empty()).collect();
        let mut text = texts.join("\n");
        let cut =
            "\n[The rest is cut. Use `find`, or scroll and call `read_page`, or give it a `ref`.]";
        if let Some((end, _)) = text.char_indices().nth(MAX_CHARS - cut.len()) {
            // Half a line could hold half a ref.
            let line_end = text[..end].rfind('\n').filter(|start| end - start < 2000);
            text.replace_range(line_end.unwrap_or(end).., cut);
        }
        Ok(if text.is_empty() { "The page shows nothing of this kind.".to_owned() } else { text })
    }

    pub(super) async fn find(&mut self, query: &str) -> Result<String> {
        let mut room = Room { chars: usize::MAX, frames: MAX_FRAMES };
        let input = json!({"query": query, "most": MAX_MATCHES});
        let mut found = self.gather(self.frame.clone(), "find", input, &mut room).await?;
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let good = found.first().map_or(0.0, |best| best.score / 2.0);
        let lines = found.into_iter().filter(|part| part.score > good).map(|part| part.text);
        let text = lines.take(MAX_MATCHES).collect::<Vec<_>>().join("\n");
        Ok(if text.is_empty() {
            "Nothing matches. Try words on the page, or `read_page`.".to_owned()
        } else {
            text
        })
    }

    /// Reads `frame`, with each frame within it in its place.
    fn gather<'a>(
        &'a mut self,
        frame: Frame,
        function: &'a str,
        mut input: Value,
        room: &'a mut Room,
    ) -> BoxFuture<'a, Result<Vec<Part>>> {
        Box::pin(async move {
            let references = &mut self.chromium.references;
            (input["last"], input["room"]) = (references.last.into(), room.chars.into());
            references.frames.insert(references.last + 1, frame.clone());
            // If this future is dropped, the script may still hand out numbers.
            references.last += REFERENCES_RESERVED;
            let reading: Reading =
                frame.run(function, input.clone(), true).await?.read("result.value")?;
            references.last = reading.last;

            let mut parts = Vec::new();
            for part in reading.parts {
                let Some((number, level)) = part.frame else {
                    room.chars = room.chars.saturating_sub(part.text.chars().count());
                    parts.push(part);
                    continue;
                };
                if room.chars == 0 {
                    break;
                }
                (input["ref"], input["level"]) = (Value::Null, level.into());
                let inner =
                    match self.frame_in(Element { frame: frame.clone(), number }, room).await {
                        Ok(inner) => self.gather(inner, function, input.clone(), room).await,
                        Err(error) => Err(error),
                    };
                let unread = |_| {
                    vec![Part { text: "[A frame here was not read.]".into(), ..Part::default() }]
                };
                parts.extend(inner.unwrap_or_else(unread));
            }
            Ok(parts)
        })
    }

    async fn frame_in(&self, owner: Element, room: &mut Room) -> Result<Frame> {
        room.frames = room.frames.checked_sub(1).ok_or("too many frames")?;
        let frame = self.frame_of(&owner.frame, owner.object("element").await?).await?;
        Ok(Frame { owner: Some(Arc::new(owner)), ..frame })
    }

    /// The content of an `<iframe>` in `outer`.
    async fn frame_of(&self, outer: &Frame, object: String) -> Result<Frame> {
        let described = outer.channel.call("DOM.describeNode", json!({"objectId": object})).await?;
        let id: String = described.read("node.frameId")?;
        let own_process =
            self.chromium.seen.borrow().targets.get(&id).map(|target| target.channel.clone());
        Ok(Frame::top(own_process.unwrap_or_else(|| outer.channel.clone()), id))
    }
}
