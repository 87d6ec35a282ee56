//! Writing to a terminal, where other people's text must stay text.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use arnese::Usage;

pub(crate) const ERROR: Style = AnsiColor::Red.on_default().bold();
pub(crate) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(crate) const DIM: Style = Style::new().dimmed();

/// `text` with control and direction characters spelled out. Line feeds and tabs stay.
pub(crate) fn visible(text: &str) -> Cow<'_, str> {
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    if is_plain || !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown.into()
}

fn is_hidden(character: char) -> bool {
    character.is_control() && !matches!(character, '\n' | '\t')
        || matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
        )
}

/// The start of `text`, on one line.
pub(crate) fn one_line(text: &str, characters: usize) -> String {
    let mut rest = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = rest.by_ref().take(characters).collect();
    if rest.next().is_some() { start + "…" } else { start }
}

/// JSON on one line, in which every hidden character is an escape.
pub(crate) fn json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
        if is_hidden(character) {
            line.extend(
                character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            line.push(character);
        }
    }
    Ok(line)
}

/// Turns, tokens, cache hits and cost in one line.
pub(crate) fn totals(turns: u32, usage: &Usage) -> String {
    let plural = if turns == 1 { "" } else { "s" };
    format!("{turns} turn{plural} · {}", spending(usage))
}

/// Tokens, cache hits and cost in one line.
pub(crate) fn spending(usage: &Usage) -> String {
    let (prompt, cached, output) =
        (usage.prompt_tokens(), usage.cache_read_tokens, usage.output_tokens);
    let share = cache_share(usage);
    let cost = usage.cost_usd.map_or("cost unknown".to_owned(), dollars);
    format!("{prompt} tokens in, {cached} from the cache ({share}) · {output} out · {cost}")
}

pub(crate) fn cache_share(usage: &Usage) -> String {
    format!("{:.0}%", 100.0 * usage.cache_read_tokens as f64 / usage.prompt_tokens().max(1) as f64)
}

pub(crate) fn dollars(usd: f64) -> String {
    format!("${usd:.4}")
}

/// Writes a line of progress on standard error.
pub(crate) fn note(style: Style, line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{style}{}{style:#}", visible(&line.to_string()));
}

/// Reports a failure on standard error.
pub(crate) fn error(message: impl Display) {
    let message = message.to_string();
    // With standard error closed there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{ERROR}error{ERROR:#}: {}", visible(&message));
}
