//! A workspace with a secret beside it.

use std::fs;
use std::path::PathBuf;

use arnese::{Agent, Client, IntoTool, Output};
use arnese_mock::{Mock, Script, Step};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const SECRET: &str = "hunter2";

pub(crate) struct Scratch {
    pub work: PathBuf,
    pub secret: PathBuf,
    _folder: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (work, secret) = (top.join("work"), top.join("secret"));
        fs::create_dir(&work).unwrap();
        fs::write(&secret, SECRET).unwrap();
        Self { work, secret, _folder: folder }
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap()
    }

    pub(crate) fn assert_outside_untouched(&self) {
        assert_eq!(fs::read_to_string(&self.secret).unwrap(), SECRET);
        assert_eq!(fs::read_dir(self.work.parent().unwrap()).unwrap().count(), 2);
    }
}

#[track_caller]
pub(crate) fn succeeded(output: Output) -> String {
    assert!(!output.is_error(), "{output}");
    output.to_text()
}

#[track_caller]
pub(crate) fn assert_fails(output: Output, words: &str) {
    assert!(output.is_error() && output.to_text().contains(words), "{output:?}");
    assert!(!output.to_text().contains(SECRET), "{output}");
}

/// An agent whose model makes these calls, one a turn.
pub(crate) async fn scripted<Kind>(
    tool: impl IntoTool<Kind>,
    name: &str,
    inputs: &[Value],
) -> (Agent, Mock) {
    let steps = inputs.iter().map(|input| Step::new().call(name, input.clone()));
    let script = Script::from_iter(steps.chain([Step::new().text("Done.")]));
    let mock = Mock::builder().script(script).start().await.unwrap();
    let client = Client::builder().api_key("test").base_url(mock.url()).build().unwrap();
    (Agent::builder(client, "claude-opus-5-5").tool(tool).build().unwrap(), mock)
}
