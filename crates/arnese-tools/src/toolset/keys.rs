//! Keys as the model names them: xdotool's names, the DOM's, and everyday ones.

use super::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Key {
    Char(char),
    /// The DOM's name, the X keysym and the Windows key code.
    Named(&'static str, u32, u8),
}

pub(crate) const SHIFT: Key = Key::Named("Shift", 0xffe1, 16);
const ENTER: Key = Key::Named("Enter", 0xff0d, 13);
const TAB: Key = Key::Named("Tab", 0xff09, 9);
const FUNCTION_KEYS: [&str; 12] =
    ["F1", "F2", "F3", "F4", "F5", "F6", "F7", "F8", "F9", "F10", "F11", "F12"];

#[rustfmt::skip]
const PUNCTUATION: [(&str, char); 33] = [
    ("space", ' '), ("exclam", '!'), ("quotedbl", '"'), ("numbersign", '#'), ("dollar", '$'),
    ("percent", '%'), ("ampersand", '&'), ("apostrophe", '\''), ("parenleft", '('),
    ("parenright", ')'), ("asterisk", '*'), ("plus", '+'), ("comma", ','), ("minus", '-'),
    ("period", '.'), ("slash", '/'), ("colon", ':'), ("semicolon", ';'), ("less", '<'),
    ("equal", '='), ("greater", '>'), ("question", '?'), ("at", '@'), ("bracketleft", '['),
    ("backslash", '\\'), ("bracketright", ']'), ("asciicircum", '^'), ("underscore", '_'),
    ("grave", '`'), ("braceleft", '{'), ("bar", '|'), ("braceright", '}'), ("asciitilde", '~'),
];

impl Key {
    fn named(name: &str) -> Option<Self> {
        if let Ok(character) = name.parse() {
            return Some(Self::Char(character));
        }
        let name = name.to_ascii_lowercase();
        let name = name.trim_start_matches("kp_").trim_end_matches("_l").trim_end_matches("_r");
        Some(match name.replace('_', "").as_str() {
            "shift" => SHIFT,
            "ctrl" | "control" => Self::Named("Control", 0xffe3, 17),
            "alt" | "option" => Self::Named("Alt", 0xffe9, 18),
            "super" | "meta" | "cmd" | "command" | "win" => Self::Named("Meta", 0xffeb, 91),
            "enter" | "return" => ENTER,
            "tab" => TAB,
            "esc" | "escape" => Self::Named("Escape", 0xff1b, 27),
            "backspace" => Self::Named("Backspace", 0xff08, 8),
            "del" | "delete" => Self::Named("Delete", 0xffff, 46),
            "insert" => Self::Named("Insert", 0xff63, 45),
            "home" => Self::Named("Home", 0xff50, 36),
            "end" => Self::Named("End", 0xff57, 35),
            "pageup" | "prior" => Self::Named("PageUp", 0xff55, 33),
            "pagedown" | "next" => Self::Named("PageDown", 0xff56, 34),
            "left" | "arrowleft" => Self::Named("ArrowLeft", 0xff51, 37),
            "up" | "arrowup" => Self::Named("ArrowUp", 0xff52, 38),
            "right" | "arrowright" => Self::Named("ArrowRight", 0xff53, 39),
            "down" | "arrowdown" => Self::Named("ArrowDown", 0xff54, 40),
            "capslock" => Self::Named("CapsLock", 0xffe5, 20),
            "numlock" => Self::Named("NumLock", 0xff7f, 144),
            "scrolllock" => Self::Named("ScrollLock", 0xff14, 145),
            "pause" => Self::Named("Pause", 0xff13, 19),
            "print" | "printscreen" => Self::Named("PrintScreen", 0xff61, 44),
            "menu" | "contextmenu" => Self::Named("ContextMenu", 0xff67, 93),
            "add" => Self::Char('+'),
            "subtract" => Self::Char('-'),
            "multiply" => Self::Char('*'),
            "divide" => Self::Char('/'),
            "decimal" => Self::Char('.'),
            name => {
                let function =
                    (0..).zip(FUNCTION_KEYS).find(|(_, key)| key.eq_ignore_ascii_case(name));
                let function =
                    function.map(|(n, key)| Self::Named(key, 0xffbe + u32::from(n), 112 + n));
                let mark =
                    PUNCTUATION.iter().find(|(known, _)| *known == name).map(|(_, mark)| *mark);
                return function.or(mark.or(name.parse().ok()).map(Self::Char));
            }
        })
    }
}

/// Keys to hold together, such as `ctrl+shift+t`.
pub(crate) fn chord(text: &str) -> Result<Vec<Key>> {
    let text = if text == " " { "space" } else { text.trim() };
    let (names, plus) = match text.strip_suffix('+') {
        Some(names) if names.is_empty() || names.ends_with('+') => (names, Some("+")),
        _ => (text, None),
    };
    let key = |name: &str| {
        match Key::named(name.trim()) {
        // `ctrl+A` means the key with that label, not a shifted one.
        Some(Key::Char(letter)) if names.contains('+') => Ok(Key::Char(letter.to_ascii_lowercase())),
        Some(key) => Ok(key),
        None => Err(format!(
            "`{name}` is not a key. Use names such as Return, Page_Down or ctrl+a, or `type` for text."
        )
        .into()),
    }
    };
    names.split_terminator('+').chain(plus).map(key).collect()
}

/// Chords to press in turn, such as `ctrl+a Delete`, `repeat` times over.
pub(crate) fn sequence(text: &str, repeat: Option<u32>) -> Result<Vec<Vec<Key>>> {
    let repeat = super::count("repeat", repeat.unwrap_or(1), 100)?;
    let text = if text == " " { "space".to_owned() } else { text.replace(" + ", "+") };
    let chords = text.split_whitespace().map(chord).collect::<Result<Vec<_>>>()?;
    if chords.is_empty() {
        return Err("`text` must name a key.".into());
    }
    Ok((0..repeat).flat_map(|_| chords.clone()).collect())
}

/// The keys that type `text`.
pub(crate) fn typing(text: &str) -> Vec<Key> {
    let key = |character: char| match character {
        '\n' | '\r' => Some(ENTER),
        '\t' => Some(TAB),
        _ => (!character.is_control()).then_some(Key::Char(character)),
    };
    text.replace("\r\n", "\n").chars().filter_map(key).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_chord_agree() {
        for (one, other) in [
            ("ctrl+A", "Control_L + a"),
            ("ctrl++", "ctrl+plus"),
            ("Page_Down", "PageDown"),
            ("KP_Enter", "Return"),
            ("KP_7", "7"),
            (" ", "space"),
            ("+", "plus"),
        ] {
            assert_eq!(sequence(one, None).unwrap(), sequence(other, None).unwrap(), "{one}");
        }
        assert_eq!(chord("shift+F12").unwrap(), [SHIFT, Key::Named("F12", 0xffc9, 123)]);
        assert_eq!(chord("A").unwrap(), [Key::Char('A')]);
    }

    #[test]
    fn what_names_no_key_is_refused() {
        for text in ["hello", "", "ctrl+nope", "a++b"] {
            assert!(sequence(text, None).is_err(), "{text}");
        }
        assert!(sequence("a", Some(101)).is_err());
    }
}
