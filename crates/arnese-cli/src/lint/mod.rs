//! The commands that work offline on saved requests: `check`, `fix`, `explain` and `cache`.

pub(crate) mod cache;
pub(crate) mod check;
mod diagnostic;
mod diff;
pub(crate) mod explain;
pub(crate) mod fix;
mod sarif;
mod snippet;

use std::io::{BufWriter, Write};

use anstream::stream::{AsLockedWrite, RawStream};
use anstream::{AutoStream, ColorChoice};
use arnese_check::{Finding, Options, Rule, Safety};
use arnese_wire::json::{Object, quote};

use crate::input::Saved;

/// What is known about a request beyond its body.
#[derive(clap::Args)]
struct Settings {
    /// A value of the `anthropic-beta` header [default: unknown; '' for none]
    #[arg(long = "beta", value_name = "NAME", value_delimiter = ',')]
    betas: Option<Vec<String>>,
    /// The `anthropic-version` header [default: unknown]
    #[arg(long, value_name = "V")]
    api_version: Option<String>,
    /// Switch a rule off
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = known_rule)]
    ignore: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Settings {
    fn options(self) -> anyhow::Result<Options> {
        let mut options = default_options()?;
        let stated = |betas: Vec<String>| {
            betas
                .iter()
                .map(|beta| beta.trim())
                .filter(|beta| !beta.is_empty())
                .map(Into::into)
                .collect()
        };
        options.betas = self.betas.map(stated);
        options.api_version = self.api_version;
        options.ignore = self.ignore;
        Ok(options)
    }
}

fn default_options() -> anyhow::Result<Options> {
    let mut options = Options::default();
    options.models = crate::models::load()?;
    Ok(options)
}

fn known_rule(name: &str) -> Result<String, String> {
    match Rule::named(name) {
        Some(rule) => Ok(rule.name.into()),
        None => Err(format!("no rule has this name{}", suggestion(name))),
    }
}

/// A clause that offers the rule whose name is nearest, if one is near.
fn suggestion(name: &str) -> String {
    let likeness = |rule: &Rule| strsim::jaro_winkler(rule.name, name);
    let nearest = Rule::all().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let near = nearest.filter(|rule| likeness(rule) > 0.85);
    near.map_or_else(String::new, |rule| format!("; did you mean `{}`?", rule.name))
}

/// A buffered stream, with styles only where a terminal shows them.
fn styled(stream: impl RawStream + AsLockedWrite + 'static) -> Box<dyn Write> {
    if AutoStream::choice(&stream) != ColorChoice::Never {
        return Box::new(buffered(AutoStream::auto(stream)));
    }
    // Stripping writes each piece between two styles by itself, so it needs a buffer behind it too.
    let stream: Box<dyn Write> = Box::new(buffered(stream));
    Box::new(buffered(AutoStream::never(stream)))
}

fn buffered<W: Write>(stream: W) -> BufWriter<W> {
    BufWriter::with_capacity(64 * 1024, stream)
}

fn finding_json(saved: &Saved, finding: &Finding) -> String {
    Object::new()
        .str("rule", finding.rule.name)
        .str("severity", finding.severity.as_str())
        .str("at", saved.path(finding))
        .str("message", &finding.message)
        .raw("fix", or_null(finding.fix.map(Safety::as_str)))
        .finish()
}

fn or_null(text: Option<&str>) -> String {
    text.map_or_else(|| "null".into(), quote)
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
