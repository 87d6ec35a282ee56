//! What stands between the toolset and a real desktop.

use super::{Direction, Size};
use crate::toolset::Result;

/// A screen, a pointer and a keyboard, in the screen's own pixels.
///
/// The toolset does the rest: it scales images and coordinates, reads key names, and lets go of
/// what is held when a call fails or is cancelled. Methods run on a thread, and may block.
pub trait Driver: Send + 'static {
    /// The screen's size now. An error means that the display is lost, and another driver is
    /// started for the next call.
    fn size(&mut self) -> Result<Size>;

    /// A rectangle of the screen: red, green and blue bytes for each pixel, row by row.
    fn capture(&mut self, corner: [u32; 2], size: Size) -> Result<Vec<u8>>;

    /// Where the pointer is.
    fn pointer(&mut self) -> Result<[u32; 2]>;

    /// Moves the pointer.
    fn move_pointer(&mut self, to: [u32; 2]) -> Result<()>;

    /// Presses or releases a button.
    fn button(&mut self, button: Button, is_down: bool) -> Result<()>;

    /// Presses or releases the key for a keysym, which is how both X11 and VNC name keys. It may
    /// be any character, so the driver adds Shift or whatever else the layout needs.
    fn key(&mut self, keysym: u32, is_down: bool) -> Result<()>;
}

/// A button of the mouse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Button {
    /// The main button.
    Left,
    /// The wheel, pressed.
    Middle,
    /// The button for menus.
    Right,
    /// One press and release is one notch.
    Wheel(Direction),
}
