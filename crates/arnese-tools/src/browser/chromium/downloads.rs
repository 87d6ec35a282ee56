//! Downloads. Chromium saves each under its id, and we give it a name once it is whole.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use arnese::wire::Node;
use serde_json::json;

use super::protocol::{Channel, text};
use crate::browser::Change;

/// A page can start downloads unasked, so a run's are bounded.
const MAX_TOTAL_BYTES: u64 = 1 << 30;

pub(super) struct Downloads {
    folder: PathBuf,
    running: HashMap<String, Download>,
    total_bytes: u64,
}

struct Download {
    url: String,
    name: String,
    bytes: u64,
}

impl Downloads {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, running: HashMap::new(), total_bytes: 0 }
    }

    pub(super) fn began(&mut self, params: Node<'_>) -> Change {
        let (download_id, url) = (text(params, "guid"), text(params, "url"));
        let download =
            Download { url: url.clone(), name: text(params, "suggestedFilename"), bytes: 0 };
        self.running.insert(download_id.clone(), download);
        Change::DownloadStarted { download_id, url }
    }

    /// Tells how the download ended, if it has.
    pub(super) fn progressed(
        &mut self,
        browser: &Channel,
        context: &str,
        params: Node<'_>,
    ) -> Option<Change> {
        let download_id = text(params, "guid");
        let download = self.running.get_mut(&download_id)?;
        let size_bytes = params.get("receivedBytes")?.as_number::<f64>()? as u64;
        self.total_bytes +=
            size_bytes.saturating_sub(std::mem::replace(&mut download.bytes, size_bytes));

        let Download { url, name, .. } = self.running.get(&download_id)?;
        let saved = match &*text(params, "state") {
            _ if self.total_bytes > MAX_TOTAL_BYTES => {
                browser.send(
                    "Browser.cancelDownload",
                    json!({"guid": download_id, "browserContextId": context}),
                );
                self.discard(&download_id);
                Err("a run may download 1 GiB at most".to_owned())
            }
            "inProgress" => return None,
            "completed" => self.keep(&download_id, name).map_err(|error| error.to_string()),
            _ => Err("it was interrupted".to_owned()),
        };
        let url = url.clone();
        self.running.remove(&download_id);
        Some(match saved {
            Ok(path) => Change::DownloadCompleted { download_id, url, path, size_bytes },
            Err(error) => Change::DownloadFailed { download_id, url, error },
        })
    }

    /// Removes the halves of files that a browser has left, once it has ended.
    pub(super) fn discard_unfinished(&self) {
        self.running.keys().for_each(|id| self.discard(id));
    }

    fn discard(&self, id: &str) {
        for name in [id, &format!("{id}.crdownload")] {
            let _ = fs::remove_file(self.folder.join(name));
        }
    }

    /// The page chose the name, so it may not leave the folder, hide, or replace another file.
    fn keep(&self, id: &str, suggested: &str) -> io::Result<PathBuf> {
        let name = suggested.replace(|c: char| !c.is_alphanumeric() && !"._- ()".contains(c), "_");
        let name = name.trim_start_matches(['.', '-', ' ']);
        let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
        let free = self.folder.join(name);
        let path = if File::create_new(&free).is_ok() {
            free
        } else {
            self.folder.join(format!("{id}-{name}"))
        };
        fs::rename(self.folder.join(id), &path).map(|()| path)
    }
}
