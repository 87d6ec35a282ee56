//! Any program as a tool.

use std::ffi::OsString;
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::time::Duration;

use arnese::{BoxFuture, Call, Capture, Definition, IntoOutput, Output, Tool};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use crate::process::{self, Tree};

/// How long output is still read after the program has ended, should something else hold its pipes.
const LINGER: Duration = Duration::from_millis(200);
/// Media is kept whole up to what the API takes.
const MAX_MEDIA_BYTES: usize = 20 * 1024 * 1024;

/// Runs a program for each call: the input as JSON on its standard input, and the result from its
/// standard output. A non-zero exit is an error result, with what it wrote to standard error.
///
/// No shell is involved, and no input is ever put into the arguments. The program gets the call's
/// id in `ARNESE_CALL_ID`, and none of the API's credentials. Output that is an image or a PDF is
/// shown to the model as one.
#[derive(Clone)]
#[must_use]
pub struct Command {
    definition: Definition,
    program: PathBuf,
    arguments: Vec<OsString>,
    directory: Option<PathBuf>,
    /// Each is set, or else removed.
    variables: Vec<(OsString, Option<OsString>)>,
}

impl Command {
    /// A tool that runs `program`.
    pub fn new(definition: Definition, program: impl AsRef<Path>) -> Self {
        Self {
            definition,
            program: program.as_ref().into(),
            arguments: Vec::new(),
            directory: None,
            variables: Vec::new(),
        }
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets the folder that it runs in.
    pub fn current_dir(self, directory: impl AsRef<Path>) -> Self {
        Self { directory: Some(directory.as_ref().into()), ..self }
    }

    /// Sets a variable in its environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), Some(value.into())));
        self
    }

    /// Keeps one more variable of the environment from it.
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), None));
        self
    }

    async fn run(&self, call: &Call) -> io::Result<Output> {
        let mut command = process::command(&self.program);
        command.args(&self.arguments).env("ARNESE_CALL_ID", call.id());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        let mut tree = Tree::spawn(&mut command)?;
        let (stdin, stdout, stderr) =
            (tree.child.stdin.take(), tree.child.stdout.take(), tree.child.stderr.take());
        let (mut out, mut err) =
            (Printed::new(call.max_result_bytes()), Printed::new(call.max_result_bytes()));

        let status = {
            let feed = async {
                // One line, for programs that read one. A program need not read it at all.
                let line = call.input_json().replace(['\n', '\r'], " ") + "\n";
                if let Some(mut stdin) = stdin {
                    let _ = stdin.write_all(line.as_bytes()).await;
                }
            };
            let mut piping = pin!(async { tokio::join!(feed, out.read(stdout), err.read(stderr)) });
            tokio::select! {
                _ = &mut piping => tree.child.wait().await?,
                status = tree.child.wait() => {
                    drop(tree);
                    let _ = tokio::time::timeout(LINGER, piping).await;
                    status?
                }
            }
        };
        if status.success() {
            return Ok(out.into_output());
        }
        let ending = match status.code() {
            Some(code) => Output::error(format!("The program failed with exit status {code}.")),
            None => Output::outcome_unknown(format!("The program was ended by {status}.")),
        };
        Ok(ending.and(err).and(out))
    }
}

impl Tool for Command {
    fn definitions(&self) -> Vec<Definition> {
        vec![self.definition.clone()]
    }

    fn call(&self, call: Call) -> BoxFuture<'_, Output> {
        Box::pin(async move {
            let unstartable =
                |error| Output::error(format!("{} can't be run: {error}", self.program.display()));
            self.run(&call).await.unwrap_or_else(unstartable)
        })
    }
}

/// Its arguments and variables may hold secrets.
impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut command = f.debug_struct("Command");
        command.field("name", &self.definition.name()).field("program", &self.program);
        command.finish_non_exhaustive()
    }
}

/// What came through one pipe.
struct Printed {
    text: Capture,
    /// Every byte, for as long as they may be an image or a PDF.
    media: Option<Vec<u8>>,
}

impl Printed {
    fn new(limit: usize) -> Self {
        Self { text: Capture::new(limit), media: Some(Vec::new()) }
    }

    async fn read(&mut self, pipe: Option<impl AsyncRead + Unpin>) {
        let Some(mut pipe) = pipe else { return };
        let mut chunk = Vec::with_capacity(64 * 1024);
        while let Ok(1..) = pipe.read_buf(&mut chunk).await {
            self.text.push(&chunk);
            self.media.iter_mut().for_each(|media| media.extend_from_slice(&chunk));
            self.media.take_if(|media| {
                media.len() > MAX_MEDIA_BYTES || media.len() > 16 && !Output::is_media(media)
            });
            chunk.clear();
        }
    }
}

impl IntoOutput for Printed {
    fn into_output(self) -> Output {
        match self
            .media
            .filter(|media| Output::is_media(media))
            .map(|bytes| (Output::media(&bytes), bytes))
        {
            // Text can begin as a GIF or a PDF does.
            Some((media, bytes)) if !media.is_error() || str::from_utf8(&bytes).is_err() => media,
            _ if self.text.is_empty() => Output::empty(),
            _ => self.text.into_output(),
        }
    }
}
