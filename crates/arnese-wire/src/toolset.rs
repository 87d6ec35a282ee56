//! The toolsets that Anthropic defines, and their members.

/// A group of tools that a request declares as one nameless entry.
#[derive(Debug)]
#[non_exhaustive]
pub struct Toolset {
    /// The `toolset_name` of its calls and results.
    pub name: &'static str,
    /// The `type` of its entry.
    pub tag: &'static str,
    /// Every member.
    pub members: &'static [&'static str],
    /// The members that are off until `configs` enables them.
    pub optional: &'static [&'static str],
    /// The result of a call that follows a failed one in its turn.
    pub not_executed: &'static str,
}

#[rustfmt::skip]
impl Toolset {
    /// A desktop's screen, pointer and keyboard.
    pub const COMPUTER: Self = Self {
        name: "computer",
        tag: "computer_toolset_20260801",
        members: &[
            "screenshot", "zoom", "cursor_position", "left_click", "right_click", "middle_click",
            "double_click", "triple_click", "left_click_drag", "left_mouse_down", "left_mouse_up",
            "mouse_move", "scroll", "type", "key", "hold_key", "wait",
        ],
        optional: &[],
        not_executed: "Not executed: an earlier computer action in this turn failed.",
    };

    /// A web browser.
    pub const BROWSER: Self = Self {
        name: "browser",
        tag: "browser_toolset_20260801",
        members: &[
            "navigate", "screenshot", "zoom", "get_page_text", "read_page", "find", "read_console",
            "read_network", "left_click", "right_click", "middle_click", "double_click",
            "triple_click", "hover", "left_click_drag", "left_mouse_down", "left_mouse_up",
            "mouse_move", "scroll", "scroll_to", "type", "key", "hold_key", "wait", "form_input",
            "file_upload", "javascript_exec", "new_tab", "list_tabs", "switch_tab", "close_tab",
        ],
        optional: &["read_console", "read_network", "file_upload", "javascript_exec"],
        not_executed: "Not executed: an earlier action in this turn failed.",
    };
}

impl Toolset {
    /// The toolset with this `toolset_name`, or whose entry has this `type`.
    pub fn find(name_or_tag: &str) -> Option<&'static Self> {
        [&Self::COMPUTER, &Self::BROWSER]
            .into_iter()
            .find(|toolset| toolset.name == name_or_tag || toolset.tag == name_or_tag)
    }
}
