//! Attachments and piped input.

use std::fs::File;
use std::io::{IsTerminal, Read, stdin};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use arnese::{Output, Run};

use crate::text;

/// Several times what the largest context window holds.
const MAX_BYTES: u64 = 32 * 1024 * 1024;

pub(super) struct Attachment {
    name: String,
    content: Output,
}

pub(super) fn attachments(paths: &[PathBuf]) -> anyhow::Result<Vec<Attachment>> {
    let read = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().display().to_string();
        let content = File::open(path)
            .map_err(Into::into)
            .and_then(read_all)
            .and_then(|bytes| content(&bytes));
        Ok(Attachment {
            name,
            content: content.with_context(|| format!("can't attach {}", path.display()))?,
        })
    };
    paths.iter().map(read).collect()
}

pub(super) fn piped_attachment() -> anyhow::Result<Option<Attachment>> {
    let bytes = if stdin().is_terminal() {
        Vec::new()
    } else {
        read_all(stdin()).context("can't read the piped input")?
    };
    let content = (!bytes.trim_ascii().is_empty())
        .then(|| content(&bytes).context("can't attach the piped input"));
    Ok(content
        .transpose()?
        .map(|content| Attachment { name: "standard input".to_owned(), content }))
}

pub(super) fn piped_prompt() -> anyhow::Result<String> {
    let prompt = read_all(stdin()).and_then(|bytes| text::decode(&bytes));
    Ok(prompt.context("can't read the prompt from standard input")?.trim_end().to_owned())
}

pub(super) fn attach(run: Run, attachments: Vec<Attachment>) -> Run {
    attachments
        .into_iter()
        .fold(run, |run, Attachment { name, content }| run.attach(&name, content))
}

fn read_all(source: impl Read) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is over 32 MB, and is never cut to fit");
    Ok(bytes)
}

fn content(bytes: &[u8]) -> anyhow::Result<Output> {
    if !Output::is_media(bytes) {
        return Ok(Output::text(text::decode(bytes).context("it is no image, PDF or text")?));
    }
    let media = Output::media(bytes);
    ensure!(!media.is_error(), "{media}");
    Ok(media)
}
