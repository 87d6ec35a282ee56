//! The mouse and the keyboard, as events that a page can't tell from a person's.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::frames::Ability;
use super::page::Page;
use super::protocol::{Channel, Reply};
use crate::browser::{Click, Direction, Point, Target};
use crate::toolset::keys::{self, Key};
use crate::toolset::{Result, on_screen};

const MOUSE: &str = "Input.dispatchMouseEvent";
const KEYBOARD: &str = "Input.dispatchKeyEvent";

const DISABLED: &str = "The element is disabled, so it was not clicked.";
const MARKED: &str = "The element is marked as disabled, so the click may have done nothing.";

const PIXELS_PER_NOTCH: f64 = 100.0;
/// Pages tell a drag from a click by the moves between press and release.
const DRAG_STEPS: u32 = 5;
/// Longer text is inserted as a paste would be.
const MAX_TYPED_CHARS: usize = 200;

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The keys of a US keyboard that are not letters: both characters, the DOM's code, the key code.
#[rustfmt::skip]
const LAYOUT: [(&str, &str, u8); 22] = [
    ("  ", "Space", 32), ("0)", "Digit0", 48), ("1!", "Digit1", 49), ("2@", "Digit2", 50),
    ("3#", "Digit3", 51), ("4$", "Digit4", 52), ("5%", "Digit5", 53), ("6^", "Digit6", 54),
    ("7&", "Digit7", 55), ("8*", "Digit8", 56), ("9(", "Digit9", 57), (";:", "Semicolon", 186),
    ("=+", "Equal", 187), (",<", "Comma", 188), ("-_", "Minus", 189), (".>", "Period", 190),
    ("/?", "Slash", 191), ("`~", "Backquote", 192), ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220), ("]}", "BracketRight", 221), ("'\"", "Quote", 222),
];

#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Button {
    None = 0,
    Left = 1,
    Right = 2,
    Middle = 4,
}

/// The events that let go of held keys. If an action is dropped halfway, they are still sent.
struct Held {
    channel: Channel,
    releases: Vec<Value>,
}

impl Held {
    async fn release(mut self) -> Result<()> {
        let channel = &self.channel;
        let sent: Vec<_> =
            self.releases.drain(..).rev().map(|event| channel.call(KEYBOARD, event)).collect();
        try_join_all(sent).await.map(drop)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.releases.drain(..).rev().for_each(|event| self.channel.send(KEYBOARD, event));
    }
}

impl Page<'_> {
    pub(super) async fn click(&mut self, click: Click, button: Button, times: u32) -> Result<()> {
        let modifiers = modifiers(&keys::chord(click.modifiers.as_deref().unwrap_or_default())?);
        match self.ability(&click.target).await {
            Ability::Enabled => {}
            Ability::Disabled => return Err(DISABLED.into()),
            Ability::Marked => self.chromium.seen.send_modify(|seen| seen.note(MARKED)),
        }
        let point = self.point(click.target).await?;
        let mut events = vec![mouse("mouseMoved", point, Button::None, 0)];
        for count in 1..=times {
            events.extend(
                ["mousePressed", "mouseReleased"].map(|kind| mouse(kind, point, button, count)),
            );
        }
        events.iter_mut().for_each(|event| event["modifiers"] = modifiers.into());
        self.chromium.is_mouse_down = false;
        let sent: Vec<_> =
            events.into_iter().map(|event| self.frame.channel.call(MOUSE, event)).collect();
        try_join_all(sent).await.map(drop)
    }

    pub(super) async fn hover(&mut self, target: Target) -> Result<()> {
        let point = self.point(target).await?;
        if self.chromium.seen.borrow().dragged.is_some() {
            return self.carry(&["dragEnter", "dragOver"], point).await;
        }
        let button = if self.chromium.is_mouse_down { Button::Left } else { Button::None };
        self.send_mouse("mouseMoved", point, button, 0).await?;
        if self.chromium.is_mouse_down {
            // By then the page has said whether this begins a drag and drop.
            self.frame.catch_up("nextTask").await;
        }
        Ok(())
    }

    pub(super) async fn press(&mut self, point: Point) -> Result<()> {
        self.chromium.seen.send_modify(|seen| seen.dragged = None);
        self.hover(Target::Coordinate(point)).await?;
        self.chromium.is_mouse_down = true;
        self.send_mouse("mousePressed", point, Button::Left, 1).await.map(drop)
    }

    pub(super) async fn release(&mut self, point: Point) -> Result<()> {
        self.hover(Target::Coordinate(point)).await?;
        self.chromium.is_mouse_down = false;
        if self.chromium.seen.borrow().dragged.is_none() {
            return self.send_mouse("mouseReleased", point, Button::Left, 1).await.map(drop);
        }
        let dropped = self.carry(&["dragEnter", "dragOver", "drop"], point).await;
        self.chromium.seen.send_modify(|seen| seen.dragged = None);
        dropped
    }

    pub(super) async fn drag(&mut self, from: Point, to: Point) -> Result<()> {
        self.point(Target::Coordinate(to)).await?;
        self.press(from).await?;
        for step in 1..DRAG_STEPS {
            let along =
                |from: f64, to: f64| from + (to - from) * f64::from(step) / f64::from(DRAG_STEPS);
            self.hover(Target::Coordinate(Point {
                x: along(from.x, to.x),
                y: along(from.y, to.y),
            }))
            .await?;
        }
        self.release(to).await
    }

    pub(super) async fn scroll(
        &mut self,
        point: Point,
        direction: Direction,
        notches: u32,
    ) -> Result<()> {
        self.hover(Target::Coordinate(point)).await?;
        let distance = f64::from(notches) * PIXELS_PER_NOTCH;
        let (x, y) = match direction {
            Direction::Up => (0.0, -distance),
            Direction::Down => (0.0, distance),
            Direction::Left => (-distance, 0.0),
            Direction::Right => (distance, 0.0),
        };
        let wheel =
            json!({"type": "mouseWheel", "x": point.x, "y": point.y, "deltaX": x, "deltaY": y});
        self.frame.channel.call(MOUSE, wheel).await?;
        self.frame.catch_up("nextPaint").await;
        Ok(())
    }

    pub(super) async fn type_text(&mut self, text: &str) -> Result<()> {
        let keys = keys::typing(text);
        let character =
            |key: &Key| if let Key::Char(character) = key { Some(*character) } else { None };
        for run in keys.chunk_by(|a, b| character(a).is_some() && character(b).is_some()) {
            if run.len() > 1 && keys.len() > MAX_TYPED_CHARS {
                let text: String = run.iter().filter_map(character).collect();
                self.frame.channel.call("Input.insertText", json!({"text": text})).await?;
                continue;
            }
            for key in run {
                self.hold(&[*key], Duration::ZERO).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn hold(&mut self, chord: &[Key], time: Duration) -> Result<()> {
        let mut held = Held { channel: self.frame.channel.clone(), releases: Vec::new() };
        for (index, key) in chord.iter().enumerate() {
            held.releases.push(keyboard(false, *key, modifiers(&chord[..index])));
            held.channel.call(KEYBOARD, keyboard(true, *key, modifiers(&chord[..=index]))).await?;
        }
        if !time.is_zero() {
            sleep(time).await;
        }
        held.release().await
    }

    async fn point(&mut self, target: Target) -> Result<Point> {
        let point = match target {
            Target::Coordinate(point) => point,
            Target::Ref(element) => {
                let has_remote_frames = self.chromium.seen.borrow().has_remote_frames();
                self.element(&element.r#ref)?.locate(has_remote_frames).await?
            }
        };
        on_screen([point.x, point.y], self.chromium.viewport).map(|_| point)
    }

    fn send_mouse(
        &self,
        kind: &str,
        point: Point,
        button: Button,
        count: u32,
    ) -> impl Future<Output = Result<Reply>> + use<> {
        self.frame.channel.call(MOUSE, mouse(kind, point, button, count))
    }

    /// A headless browser has no drag and drop of its own, so we move what the page picked up.
    async fn carry(&mut self, kinds: &[&str], point: Point) -> Result<()> {
        let data = self.chromium.seen.borrow().dragged.clone();
        for kind in kinds {
            let event = json!({"type": kind, "x": point.x, "y": point.y, "data": data});
            self.frame.channel.call("Input.dispatchDragEvent", event).await?;
        }
        Ok(())
    }
}

fn mouse(kind: &str, Point { x, y }: Point, button: Button, count: u32) -> Value {
    let buttons = if kind == "mouseReleased" { 0 } else { button as u8 };
    json!({"type": kind, "x": x, "y": y, "button": button, "buttons": buttons, "clickCount": count})
}

fn modifiers(keys: &[Key]) -> u8 {
    let bit = |key: &Key| match key {
        Key::Named("Alt", ..) => ALT,
        Key::Named("Control", ..) => CONTROL,
        // The model can't know which system this is, and means the key for shortcuts.
        Key::Named("Meta", ..) if cfg!(target_os = "macos") => META,
        Key::Named("Meta", ..) => CONTROL,
        Key::Named("Shift", ..) => SHIFT,
        _ => 0,
    };
    keys.iter().map(bit).fold(0, |all, bit| all | bit)
}

fn keyboard(is_down: bool, key: Key, modifiers: u8) -> Value {
    let is_shifted = modifiers & SHIFT != 0;
    let (name, code, key_code) = match key {
        Key::Named(name @ ("Alt" | "Control" | "Meta" | "Shift"), _, code) => {
            (name.into(), format!("{name}Left"), code)
        }
        Key::Named(name, _, code) => (name.into(), name.into(), code),
        Key::Char(letter) if letter.is_ascii_alphabetic() => {
            let upper = letter.to_ascii_uppercase();
            (
                if is_shifted { upper } else { letter }.to_string(),
                format!("Key{upper}"),
                upper as u8,
            )
        }
        Key::Char(other) => match LAYOUT.iter().find(|(characters, ..)| characters.contains(other))
        {
            Some(&(both, code, key_code)) if is_shifted => {
                (both[1..].into(), code.into(), key_code)
            }
            Some(&(_, code, key_code)) => (other.into(), code.into(), key_code),
            None => (other.into(), String::new(), 0),
        },
    };
    let text = match key {
        _ if !is_down || modifiers & !SHIFT != 0 => "",
        Key::Named("Enter", ..) => "\r",
        Key::Named(..) => "",
        Key::Char(_) => &name,
    };
    let kind = if is_down { "keyDown" } else { "keyUp" };
    json!({"type": kind, "key": name, "code": code, "windowsVirtualKeyCode": key_code, "text": text, "modifiers": modifiers})
}
