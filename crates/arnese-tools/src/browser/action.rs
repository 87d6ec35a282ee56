//! The members' inputs, and the checks that hold whatever the driver.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{Direction, Settings};
use crate::toolset::{Result, count, seconds};

pub(super) const MAX_SECONDS: u64 = 30;

/// One call, with the API's own names for members and fields.
///
/// A driver gets it checked: a `url` is `back`, `forward`, `reload` or an http(s) URL on an allowed
/// host, `paths` are absolute and inside the uploads folder, and durations are within bounds.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
#[rustfmt::skip]
pub enum Action {
    /// Loads a URL, or goes `back` or `forward`, or does a `reload`.
    Navigate { url: String },
    /// Captures the viewport.
    Screenshot {},
    /// Captures `[left, top, right, bottom]` of the viewport, enlarged.
    Zoom { region: [f64; 4] },
    /// Gives the page's text.
    GetPageText {},
    /// Gives the accessibility tree, of the page or under one element.
    ReadPage { filter: Option<Filter>, depth: Option<u32>, r#ref: Option<String> },
    /// Lists the elements that best match some words.
    Find { query: String },
    /// Gives what the page has logged since the last read.
    ReadConsole {},
    /// Lists the page's requests since the last read.
    ReadNetwork {},
    /// Clicks the left button.
    LeftClick(Click),
    /// Clicks the right button.
    RightClick(Click),
    /// Clicks the middle button.
    MiddleClick(Click),
    /// Clicks the left button twice.
    DoubleClick(Click),
    /// Clicks the left button three times.
    TripleClick(Click),
    /// Moves the pointer to a place.
    Hover { target: Target },
    /// Drags with the left button.
    LeftClickDrag { from: Point, target: Point },
    /// Presses the left button.
    LeftMouseDown { target: Point },
    /// Releases the left button.
    LeftMouseUp { target: Point },
    /// Moves the pointer to a position.
    MouseMove { target: Point },
    /// Turns the wheel by some notches.
    Scroll { target: Point, scroll_direction: Direction, scroll_amount: Option<u32> },
    /// Brings an element into view.
    ScrollTo { target: Reference },
    /// Types text where the focus is.
    Type { text: String },
    /// Presses chords in turn, such as `ctrl+a Delete`.
    Key { text: String, repeat: Option<u32> },
    /// Holds a chord for some seconds.
    HoldKey { text: String, duration: f64 },
    /// Waits for some seconds.
    Wait { duration: f64 },
    /// Sets a field to a string, a number or a boolean.
    FormInput { target: Reference, value: Value },
    /// Gives files to a file input.
    FileUpload { target: Reference, paths: Option<Vec<PathBuf>>, document_ids: Option<Vec<String>> },
    /// Runs a script in the page, and gives its last value.
    JavascriptExec { text: String },
    /// Opens an empty tab, and makes it the active one.
    NewTab {},
    /// Does nothing, so that its result lists the tabs.
    ListTabs {},
    /// Makes a tab the active one.
    SwitchTab { tab_id: String },
    /// Closes a tab.
    CloseTab { tab_id: String },
}

/// The input of each kind of click.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Click {
    /// Where to click.
    pub target: Target,
    /// Keys to hold meanwhile, such as `ctrl+shift`.
    pub modifiers: Option<String>,
}

/// A place on the page.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// By its position.
    Coordinate(Point),
    /// By its element.
    Ref(Reference),
}

/// A position in the viewport, in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub struct Point {
    /// From the left.
    pub x: f64,
    /// From the top.
    pub y: f64,
}

/// An element that `read_page` or `find` named.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Reference {
    /// Such as `ref_7`.
    pub r#ref: String,
}

/// What `read_page` lists, in place of all that is in the viewport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Filter {
    /// What can be clicked or filled, in the viewport.
    Interactive,
    /// The whole page.
    All,
}

impl Action {
    pub(super) fn check(&mut self, settings: &Settings) -> Result<()> {
        match self {
            Self::Navigate { url } if !matches!(&**url, "back" | "forward" | "reload") => {
                let parsed = web_address(url)?;
                let host = parsed.host().ok_or("The URL has no host.")?.to_owned();
                let port = parsed.port_or_known_default().unwrap_or_default();
                settings.hosts.admit(&host, port).map_err(|why| format!("Blocked: {why}."))?;
                *url = parsed.into();
            }
            Self::FileUpload { paths: Some(paths), document_ids, .. }
                if !paths.is_empty() && document_ids.as_ref().is_none_or(Vec::is_empty) =>
            {
                let folder = settings.uploads.as_deref().ok_or("Uploads are off.")?;
                for path in paths {
                    *path = file_within(folder, path)?;
                }
            }
            Self::FileUpload { .. } => {
                return Err("Give `paths` in the uploads folder. There are no documents.".into());
            }
            Self::FormInput { value: Value::Null | Value::Array(_) | Value::Object(_), .. } => {
                return Err("`value` must be a string, a number or a boolean.".into());
            }
            Self::Wait { duration } | Self::HoldKey { duration, .. } => {
                seconds(*duration, MAX_SECONDS)?;
            }
            Self::Scroll { scroll_amount: Some(amount), .. } => {
                count("scroll_amount", *amount, 10)?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// Reads `text` as an address bar would: without a scheme, it means https.
fn web_address(text: &str) -> Result<Url> {
    let text = text.trim();
    let is_port = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
    let has_scheme =
        Url::parse(text).is_ok_and(|url| !url.cannot_be_a_base() || !is_port(url.path()));
    let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
    match url {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(url) => Err(format!("Only http and https pages open, not `{}:`.", url.scheme()).into()),
        Err(error) => Err(format!("`{text}` is not a URL: {error}.").into()),
    }
}

fn file_within(folder: &Path, path: &Path) -> Result<PathBuf> {
    let unreadable =
        |error| format!("The uploads folder {} can't be read: {error}", folder.display());
    let folder = folder.canonicalize().map_err(unreadable)?;
    // One answer for what is missing and what is outside, so that it tells nothing of other files.
    let file = folder.join(path).canonicalize().ok();
    let file = file.filter(|file| file.starts_with(&folder) && file.is_file());
    Ok(file.ok_or_else(|| format!("{} is not a file in the uploads folder.", path.display()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_typed() {
        for (typed, meant) in [
            ("example.com/a", "https://example.com/a"),
            ("example.com:8443", "https://example.com:8443/"),
            (" HTTP://Example.com ", "http://example.com/"),
            ("[::1]:80/a", "https://[::1]:80/a"),
        ] {
            assert_eq!(web_address(typed).unwrap().as_str(), meant);
        }
        for other in
            ["file:///a", "javascript:go()", "java\nscript:1+go()", "data:,a", "about:blank", ""]
        {
            assert!(web_address(other).is_err(), "{other}");
        }
    }
}
