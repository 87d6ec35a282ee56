//! `sizes FOLDER [WORDS]` times each ready-made tool on small, usual and large inputs. It prints a
//! line of JSON for each job whose name holds `WORDS`: the name, the sizes and the milliseconds.

mod files;
mod mcp;
mod programs;
mod screens;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use arnese::{Call, Tools};
use serde_json::json;

/// A job is repeated until it has had this long, and at least three times.
const BUDGET: Duration = Duration::from_millis(100);
/// Text as it is worst to handle: escapes, quotes, other scripts and CRLF.
const ODD_LINE: &str = "it's \"già\" \\ 李小龍\t$HOME `🙂`\r\n";

struct Table {
    folder: PathBuf,
    words: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let table = match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [flag, tools] if flag == "--serve" => return mcp::serve(tools.parse()?),
        [folder, words @ ..] => Table { folder: folder.into(), words: words.join(" ") },
        [] => bail!("usage: sizes FOLDER [WORDS]"),
    };
    programs::command(&table).await?;
    programs::bash(&table).await?;
    files::editor(&table).await?;
    files::memory(&table).await?;
    mcp::rows(&table).await?;
    screens::computer(&table).await?;
    screens::browser(&table).await
}

impl Table {
    /// `job` gets a size and an empty folder, and gives its time.
    async fn row(
        &self,
        name: &str,
        sizes: [usize; 3],
        job: impl AsyncFn(usize, &Path) -> Result<Duration>,
    ) -> Result<()> {
        if name.contains(&self.words) {
            let mut times = Vec::new();
            for size in sizes {
                let folder = self.folder.join(size.to_string());
                fs::create_dir_all(&folder)?;
                let time = job(size, &folder).await;
                fs::remove_dir_all(folder)?;
                times.push(
                    time.map_err(|error| error.context(name.to_owned()))?.as_secs_f64() * 1e3,
                );
            }
            println!("{}", json!([name, sizes, times]));
        }
        Ok(())
    }
}

async fn median(mut work: impl AsyncFnMut() -> Result<()>) -> Result<Duration> {
    let (began, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || began.elapsed() < BUDGET {
        let started = Instant::now();
        work().await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2])
}

/// Makes a call through the gate, and gives its result, which must hold `expected`.
async fn check(tools: &Tools, call: &Call, expected: &str) -> Result<String> {
    let text = tools.call(call.clone().approved()).await.to_text();
    ensure!(text.contains(expected), "no {expected:?} in {text:.500}");
    Ok(text)
}

async fn time(tools: &Tools, call: Call, expected: &str) -> Result<Duration> {
    median(async || check(tools, &call, expected).await.map(drop)).await
}

fn odd_text(kilobytes: usize) -> String {
    ODD_LINE.repeat(kilobytes * 1000 / ODD_LINE.len())
}
