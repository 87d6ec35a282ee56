//! The line to a browser: pipes to one that we start, or a WebSocket to one that runs already.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use arnese::BoxFuture;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_tungstenite::tungstenite::Message;
use which::which;

use crate::browser::scratch::Scratch;
use crate::process::{self, Tree};
use crate::toolset::Result;

const NAMES: [&str; 5] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];
const INSTALL: &str = "Install Chromium (`apt install chromium`), or set the browser's `program`.";

const FLAGS: [&str; 23] = [
    "--headless",
    // Any local user could connect to a port.
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--disable-gpu",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    // Nothing may go round the guard: no look-ups, no UDP, and no traffic of the browser's own.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-features=AutofillServerCommunication,HttpsUpgrades,HttpsFirstModeIncognito,\
     MediaRouter,OptimizationHints,Translate,PaintHolding,WebRtcHideLocalIpsWithMdns,\
     WebUIOmniboxPopup,WebUIOmniboxAimPopup",
    // A page should be where an action leaves it, at once and in any tab.
    "--disable-smooth-scrolling",
    "--disable-back-forward-cache",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    "--allow-pre-commit-input",
    "--enable-features=CDPScreenshotNewSurface",
];

/// Without this, a link to `mailto:` starts the user's mail program.
const PREFERENCES: &str = r#"{"policy": {
    "url_blocklist": ["*"],
    "url_allowlist": ["http://*", "https://*", "about:*", "blob:*", "data:*"]
}}"#;

#[derive(Clone)]
pub(in crate::browser) enum Source {
    Installed,
    Program(PathBuf),
    Endpoint(String),
}

/// A browser that we started. Dropping it kills the browser, then removes its profile.
pub(super) struct Process {
    tree: Tree,
    profile: Scratch,
}

/// Carries messages both ways until the browser goes.
type Pump = BoxFuture<'static, ()>;

pub(super) async fn open(
    source: Source,
    outgoing: UnboundedReceiver<String>,
    receive: impl FnMut(Vec<u8>) + Send + 'static,
) -> Result<(Pump, Option<Process>)> {
    let program = match source {
        Source::Endpoint(endpoint) => {
            let pump = attach(&endpoint, outgoing, receive).await.map_err(|error| {
                format!("No browser answers at {endpoint}: {error}. Start Chromium with --remote-debugging-port.")
            })?;
            return Ok((pump, None));
        }
        Source::Program(program) => which(&program)
            .map_err(|_| format!("{} was not found. {INSTALL}", program.display()))?,
        Source::Installed => (NAMES.iter().find_map(|name| which(name).ok()))
            .ok_or_else(|| format!("No browser was found. {INSTALL}"))?,
    };
    let (pump, process) = launch(&program, outgoing, receive)?;
    Ok((pump, Some(process)))
}

fn launch(
    program: &Path,
    mut outgoing: UnboundedReceiver<String>,
    mut receive: impl FnMut(Vec<u8>) + Send + 'static,
) -> Result<(Pump, Process)> {
    if cfg!(not(unix)) {
        return Err(
            "On this system, start Chromium yourself and set the browser's `attach`.".into()
        );
    }
    let profile = Scratch::new()?;
    fs::create_dir(profile.path().join("Default"))?;
    fs::write(profile.path().join("Default/Preferences"), PREFERENCES)?;
    // Chromium wants the pipes as descriptors 3 and 4, and a shell can put them there.
    let mut command = process::foreign_command("/bin/sh");
    command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#]);
    command.arg(std::path::absolute(program)?).args(FLAGS);
    command.arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium won't start as root with its sandbox.
    #[cfg(unix)]
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    // Its sockets go in the profile, by a relative path since theirs can't be over 107 bytes.
    command.current_dir(profile.path()).env("TMPDIR", ".");
    // Nothing goes in the user's home, least of all a crash report, which holds a page's memory.
    command
        .envs(["CHROME_CONFIG_HOME", "BREAKPAD_DUMP_LOCATION"].map(|name| (name, profile.path())));
    command.env("GSETTINGS_BACKEND", "memory");
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    command.stderr(File::create(profile.path().join("log"))?);

    let mut tree = Tree::spawn(&mut command)?;
    let pipes = tree.child.stdin.take().zip(tree.child.stdout.take());
    let (mut input, output) = pipes.ok_or("The browser has no pipes.")?;
    let write = async move {
        while let Some(message) = outgoing.recv().await
            && input.write_all((message + "\0").as_bytes()).await.is_ok()
        {}
    };
    let read = async move {
        let mut messages = BufReader::with_capacity(64 * 1024, output).split(0);
        while let Ok(Some(message)) = messages.next_segment().await {
            receive(message);
        }
    };
    Ok((either(read, write), Process { tree, profile }))
}

async fn attach(
    endpoint: &str,
    mut outgoing: UnboundedReceiver<String>,
    mut receive: impl FnMut(Vec<u8>) + Send + 'static,
) -> Result<Pump> {
    let mut address = endpoint.to_owned();
    if endpoint.starts_with("http") {
        let client = reqwest::Client::builder().no_proxy().build()?;
        let asked = client.get(format!("{}/json/version", endpoint.trim_end_matches('/'))).send();
        let version: Value = serde_json::from_slice(&asked.await?.bytes().await?)?;
        address = version["webSocketDebuggerUrl"].as_str().ok_or("it names no WebSocket")?.into();
    }
    let (socket, _) = tokio_tungstenite::connect_async_with_config(address, None, true).await?;
    let (mut input, mut output) = socket.split();
    let write = async move {
        while let Some(message) = outgoing.recv().await
            && input.send(Message::text(message)).await.is_ok()
        {}
    };
    let read = async move {
        while let Some(Ok(message)) = output.next().await {
            receive(message.into_data().into());
        }
    };
    Ok(either(read, write))
}

fn either(
    read: impl Future<Output = ()> + Send + 'static,
    write: impl Future<Output = ()> + Send + 'static,
) -> Pump {
    Box::pin(async {
        tokio::select! {
            () = read => {}
            () = write => {}
        }
    })
}

impl Process {
    /// The end of what it printed, which says why it did not start.
    pub(super) fn last_words(&self) -> String {
        let log = fs::read(self.profile.path().join("log")).unwrap_or_default();
        String::from_utf8_lossy(&log[log.len().saturating_sub(1000)..]).trim().to_owned()
    }

    pub(super) async fn end(self) {
        let Self { mut tree, profile } = self;
        // Once the main process is gone, nothing adds to the profile.
        let _ = tree.child.kill().await;
        drop(tree);
        let _ = tokio::task::spawn_blocking(|| drop(profile)).await;
    }
}
