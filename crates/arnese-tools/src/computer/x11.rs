//! The driver for X11, through the XTEST extension.

use std::collections::{HashMap, VecDeque};
use std::thread::sleep;
use std::time::{Duration, Instant};

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{
    self, ConnectionExt as _, ImageFormat, ImageOrder, KeyButMask, Keycode, Window,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::rust_connection::RustConnection;

use super::{Button, Direction, Driver, Size};
use crate::toolset::Result;

const SHIFT: u32 = 0xffe1;
const CAPS_LOCK: u32 = 0xffe5;
/// A program looks a key up when it gets to the event, so a borrowed key keeps its meaning a while.
const LOAN: Duration = Duration::from_millis(300);

pub(super) struct X11 {
    connection: RustConnection,
    root: Window,
    /// The keys that each keysym now held has pressed.
    pressed: HashMap<u32, Vec<Keycode>>,
    /// Unused keys that stand for characters which the layout lacks, the longest idle first.
    borrowed: VecDeque<(Keycode, Instant)>,
}

/// What each key means, unshifted and shifted.
struct Layout(Vec<(Keycode, [u32; 2])>);

impl Layout {
    fn find(&self, keysym: u32, level: usize) -> Option<Keycode> {
        self.0.iter().find(|(_, meanings)| meanings[level] == keysym).map(|(code, _)| *code)
    }
}

impl X11 {
    pub(super) fn connect(display: &str) -> Result<Self> {
        if display.trim().is_empty() {
            return Err("The computer's `display` is empty. Name one, such as `:99`.".into());
        }
        let (connection, screen) = RustConnection::connect(Some(display)).map_err(|error| {
            format!(
                "The display {display} can't be opened: {error}. For a virtual one, install Xvfb \
                 (`apt install xvfb`) and run `Xvfb {display} -screen 0 1280x800x24`."
            )
        })?;
        connection
            .xtest_get_version(2, 1)
            .map_err(|_| format!("The display {display} lacks XTEST."))?;
        let root = connection.setup().roots[screen].root;
        Ok(Self { connection, root, pressed: HashMap::new(), borrowed: VecDeque::new() })
    }

    fn fake(&self, event: u8, detail: u8, [x, y]: [i16; 2]) -> Result<()> {
        Ok(self.connection.xtest_fake_input(event, detail, 0, self.root, x, y, 0)?.check()?)
    }

    fn fake_key(&self, code: Keycode, is_down: bool) -> Result<()> {
        self.fake(
            if is_down { xproto::KEY_PRESS_EVENT } else { xproto::KEY_RELEASE_EVENT },
            code,
            [0, 0],
        )
    }

    /// Asked for each time, since the layout changes with the keyboard last used.
    fn layout(&self) -> Result<Layout> {
        // Each change also sends an event, which would pile up.
        while self.connection.poll_for_event()?.is_some() {}
        let codes = self.connection.setup().min_keycode..=self.connection.setup().max_keycode;
        let count = codes.len().try_into()?;
        let mapping = self.connection.get_keyboard_mapping(*codes.start(), count)?.reply()?;
        let keys = mapping.keysyms.chunks(usize::from(mapping.keysyms_per_keycode).max(1));
        Ok(Layout(
            codes
                .zip(keys.map(|key| [0, 1].map(|level| key.get(level).map_or(0, |it| *it))))
                .collect(),
        ))
    }

    fn assign(&self, code: Keycode, keysym: u32) -> Result<()> {
        Ok(self.connection.change_keyboard_mapping(1, code, 2, &[keysym, keysym])?.check()?)
    }

    fn borrow(&mut self, layout: &Layout, keysym: u32) -> Result<Keycode> {
        let unused =
            layout.0.iter().rfind(|(_, meanings)| *meanings == [0, 0]).map(|(code, _)| *code);
        let code = match unused {
            Some(code) => code,
            None => {
                let (code, used) =
                    self.borrowed.pop_front().ok_or("The keyboard has no key for this.")?;
                sleep(LOAN.saturating_sub(used.elapsed()));
                code
            }
        };
        self.borrowed.push_back((code, Instant::now()));
        self.assign(code, keysym).map(|()| code)
    }

    fn press(&mut self, keysym: u32) -> Result<()> {
        let layout = self.layout()?;
        let state = self.connection.query_pointer(self.root)?.reply()?.mask;
        let codes =
            match (layout.find(keysym, 0), layout.find(keysym, 1).zip(layout.find(SHIFT, 0))) {
                (Some(code), _) => vec![code],
                (None, Some((code, _))) if state.contains(KeyButMask::SHIFT) => vec![code],
                (None, Some((code, shift))) => vec![shift, code],
                (None, None) => vec![self.borrow(&layout, keysym)?],
            };
        if let Some(index) = self.borrowed.iter().position(|(code, _)| codes.contains(code)) {
            let loan = self.borrowed.remove(index);
            self.borrowed.extend(loan.map(|(code, _)| (code, Instant::now())));
        }

        // Caps Lock would change the character asked for, so it is off for that moment.
        let is_character = !(0xff00..=0xffff).contains(&keysym);
        let lock =
            layout.find(CAPS_LOCK, 0).filter(|_| is_character && state.contains(KeyButMask::LOCK));
        let toggle = lock.into_iter().flat_map(|lock| [(lock, true), (lock, false)]);
        self.pressed.insert(keysym, codes.clone());
        let mut events =
            toggle.clone().chain(codes.into_iter().map(|code| (code, true))).chain(toggle);
        events.try_for_each(|(code, is_down)| self.fake_key(code, is_down))
    }
}

impl Driver for X11 {
    fn size(&mut self) -> Result<Size> {
        let geometry = self.connection.get_geometry(self.root)?.reply()?;
        Ok([geometry.width.into(), geometry.height.into()])
    }

    fn capture(&mut self, [x, y]: [u32; 2], [width, height]: Size) -> Result<Vec<u8>> {
        let (x, y, width, height) =
            (x.try_into()?, y.try_into()?, width.try_into()?, height.try_into()?);
        let image =
            self.connection.get_image(ImageFormat::Z_PIXMAP, self.root, x, y, width, height, !0)?;
        let image = image.reply()?;
        let (pixels, _) = image.data.as_chunks();
        if !matches!(image.depth, 24 | 32)
            || pixels.len() != usize::from(width) * usize::from(height)
        {
            return Err(format!(
                "The display has {} bits of colour, and 24 are needed.",
                image.depth
            )
            .into());
        }
        let is_little_endian = self.connection.setup().image_byte_order == ImageOrder::LSB_FIRST;
        let rgb = |&[a, b, c, d]: &[u8; 4]| if is_little_endian { [c, b, a] } else { [b, c, d] };
        Ok(pixels.iter().map(rgb).collect::<Vec<_>>().into_flattened())
    }

    fn pointer(&mut self) -> Result<[u32; 2]> {
        let pointer = self.connection.query_pointer(self.root)?.reply()?;
        Ok([pointer.root_x.try_into()?, pointer.root_y.try_into()?])
    }

    fn move_pointer(&mut self, [x, y]: [u32; 2]) -> Result<()> {
        self.fake(xproto::MOTION_NOTIFY_EVENT, 0, [x.try_into()?, y.try_into()?])
    }

    fn button(&mut self, button: Button, is_down: bool) -> Result<()> {
        let number = match button {
            Button::Left => 1,
            Button::Middle => 2,
            Button::Right => 3,
            Button::Wheel(Direction::Up) => 4,
            Button::Wheel(Direction::Down) => 5,
            Button::Wheel(Direction::Left) => 6,
            Button::Wheel(Direction::Right) => 7,
        };
        self.fake(
            if is_down { xproto::BUTTON_PRESS_EVENT } else { xproto::BUTTON_RELEASE_EVENT },
            number,
            [0, 0],
        )
    }

    fn key(&mut self, keysym: u32, is_down: bool) -> Result<()> {
        if is_down {
            return self.press(keysym);
        }
        let codes = self.pressed.remove(&keysym).unwrap_or_default();
        codes.into_iter().rev().try_for_each(|code| self.fake_key(code, false))
    }
}

impl Drop for X11 {
    fn drop(&mut self) {
        for &(code, used) in &self.borrowed {
            sleep(LOAN.saturating_sub(used.elapsed()));
            let _ = self.assign(code, 0);
        }
    }
}
