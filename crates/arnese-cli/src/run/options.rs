//! The options that `run` and `resume` share.

use std::path::{Path, PathBuf};

use clap::ValueEnum;

#[derive(clap::Args)]
pub(super) struct Options {
    /// The model, system prompt and tools, as TOML. It runs programs, so it is read only when named
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The model [default: the configuration's, else the journal's, else claude-opus-5-5]
    #[arg(long, value_name = "ID")]
    pub model: Option<String>,
    /// The API's address [default: $ANTHROPIC_BASE_URL, else https://api.anthropic.com]
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Take the model's replies from this script, with no key and no network. Tools really run
    #[arg(long, value_name = "FILE", conflicts_with = "base_url")]
    pub script: Option<PathBuf>,
    /// Show the model a text, image or PDF file, as untrusted content
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// Make the final answer JSON that fits this JSON Schema
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    /// End the run after this many replies [default: 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_turns: Option<u32>,
    /// End the run once it has cost this many US dollars
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub max_cost: Option<f64>,
    /// What to do when a call needs approval [default: ask on a terminal, else pause]
    #[arg(long, value_enum)]
    pub on_ask: Option<OnAsk>,
    /// `json` prints each event as a line, and ends with a `result` event
    #[arg(long, value_enum, default_value_t = Format::Text)]
    pub format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum OnAsk {
    Pause,
    Deny,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

impl Options {
    /// The command that goes on with `journal` under the same settings.
    pub(super) fn resume_command(&self, journal: &Path) -> String {
        let path = |path: &Path| path.display().to_string();
        // A URL with a password in it is left to be typed again.
        let base_url =
            self.base_url.clone().map(|url| if url.contains('@') { "URL".to_owned() } else { url });
        let flags = [
            ("--config", self.config.as_deref().map(path)),
            ("--model", self.model.clone()),
            ("--base-url", base_url),
            ("--script", self.script.as_deref().map(path)),
            ("--schema", self.schema.as_deref().map(path)),
            ("--max-cost", self.max_cost.map(|usd| usd.to_string())),
        ];
        let flags =
            flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        let words: Vec<_> =
            ["arnese".into(), "resume".into(), path(journal)].into_iter().chain(flags).collect();
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let usd = text.trim_start_matches('$').parse().ok();
    usd.filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or("expected an amount above zero, such as 0.50")
}
