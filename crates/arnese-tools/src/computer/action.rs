//! The members' inputs.

use serde::Deserialize;

use super::Direction;

pub(super) const MAX_SECONDS: u64 = 300;

/// In a screenshot's pixels.
pub(super) type Coordinate = [f64; 2];

/// On pointer actions, `text` names keys to hold meanwhile.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Screenshot {},
    Zoom {
        region: [f64; 4],
    },
    CursorPosition {},
    LeftClick(Click),
    RightClick(Click),
    MiddleClick(Click),
    DoubleClick(Click),
    TripleClick(Click),
    LeftClickDrag {
        start_coordinate: Coordinate,
        coordinate: Coordinate,
        text: Option<String>,
    },
    LeftMouseDown {},
    LeftMouseUp {},
    MouseMove {
        coordinate: Coordinate,
    },
    Scroll {
        scroll_direction: Direction,
        scroll_amount: u32,
        coordinate: Option<Coordinate>,
        text: Option<String>,
    },
    Type {
        text: String,
    },
    Key {
        text: String,
        repeat: Option<u32>,
    },
    HoldKey {
        text: String,
        duration: f64,
    },
    Wait {
        duration: f64,
    },
}

#[derive(Deserialize)]
pub(super) struct Click {
    pub coordinate: Option<Coordinate>,
    pub text: Option<String>,
}
