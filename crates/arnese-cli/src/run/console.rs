//! Asking the person at the terminal.

use std::io::{IsTerminal, Write, stderr, stdin};

use arnese::{Decision, Pending};
use arnese_wire::Json;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};

use crate::terminal::{self, WARNING};

pub(super) struct Console(DefaultEditor);

impl Console {
    /// The console, if a person can both see a question and answer it.
    pub(super) fn open() -> anyhow::Result<Option<Self>> {
        let config = Config::builder().behavior(Behavior::PreferTerm).build();
        let editor = (stdin().is_terminal() && stderr().is_terminal())
            .then(|| DefaultEditor::with_config(config));
        Ok(editor.transpose()?.map(Self))
    }

    /// The next line of a chat, or `None` at its end.
    pub(super) fn prompt(&mut self) -> anyhow::Result<Option<String>> {
        loop {
            match self.0.readline("> ") {
                Ok(line) if line.trim().is_empty() => {}
                Ok(line) => {
                    self.0.add_history_entry(&line)?;
                    return Ok(Some(line));
                }
                Err(ReadlineError::Eof | ReadlineError::Interrupted) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Only a typed yes approves. `None` is Ctrl-C.
    pub(super) fn approve(&mut self, call: &Pending) -> Option<Decision> {
        if show_request(call).is_err() {
            return Some(Decision::Later);
        }
        // Keys that were pressed before the question was shown are no answer to it.
        #[cfg(unix)]
        let _ = rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush);
        loop {
            let line = match self.0.readline("Run it? [y]es, [n]o, no and a reason, or [l]ater: ") {
                Ok(line) => line,
                Err(ReadlineError::Interrupted) => return None,
                Err(_) => return Some(Decision::Later),
            };
            let (word, rest) = line.trim().split_once([' ', ',', ':']).unwrap_or((line.trim(), ""));
            match (word.to_lowercase().as_str(), rest.trim()) {
                ("y" | "yes", "") => return Some(Decision::Approve),
                ("n" | "no" | "", reason) => {
                    return Some(Decision::Deny { reason: Some(reason.to_owned()) });
                }
                ("l" | "later", "") => return Some(Decision::Later),
                _ => {}
            }
        }
    }
}

/// The tool, why it asks, and its whole input.
pub(super) fn show_request(call: &Pending) -> std::io::Result<()> {
    let heading = format!("{call} needs approval: {}", call.why);
    // A number that is too large to survive the pretty form is shown as it was written.
    let pretty = format!("{:#}", call.input);
    let canonical = |json: &str| json.parse().map(|json: Json| json.root().canonical());
    let input = if canonical(&pretty) == canonical(&call.input_json) {
        pretty
    } else {
        call.input_json.clone()
    };
    writeln!(
        anstream::stderr(),
        "{WARNING}{}{WARNING:#}\n{}",
        terminal::visible(&heading),
        terminal::visible(&input)
    )
}
