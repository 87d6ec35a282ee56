//! `[browser]` and `[computer]`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use arnese::{IntoTool, Tool};
use arnese_tools::browser::{Browser, Host, Optional, Size};
use arnese_tools::computer::Computer;

use super::marks::tool_table;
use super::{Config, given, program_path};

tool_table! {
    struct BrowserTable {
        allow_hosts: Option<Vec<Host>>,
        #[serde(default)]
        enable: Vec<Optional>,
        uploads: Option<PathBuf>,
        downloads: Option<PathBuf>,
        viewport: Option<Size>,
        pub program: Option<String>,
        attach: Option<String>,
    }
}

impl BrowserTable {
    pub(super) fn tool(&self, config: &Config) -> anyhow::Result<Arc<dyn Tool>> {
        let browser = match (&self.program, &self.attach) {
            (None, None) => Browser::new(),
            (Some(program), None) => Browser::program(program_path(program, config.folder())),
            (None, Some(endpoint)) => Browser::attach(endpoint),
            (Some(_), Some(_)) => bail!("[browser] takes `program` or `attach`, not both"),
        };
        let within = |path: &Option<PathBuf>| path.as_ref().map(|path| config.resolve(path));
        let mut browser = self.enable.iter().copied().fold(browser, Browser::enable);
        browser = given(browser, self.allow_hosts.clone(), Browser::allow_hosts);
        browser = given(browser, within(&self.uploads), Browser::uploads);
        browser = given(browser, within(&self.downloads), Browser::downloads);
        browser = given(browser, self.viewport, Browser::viewport);
        Ok(browser.define(|definition| self.mark(definition)).into_tool())
    }
}

tool_table! {
    struct ComputerTable {
        display: String,
    }
}

impl ComputerTable {
    pub(super) fn tool(&self) -> Arc<dyn Tool> {
        Computer::x11(&self.display).define(|definition| self.mark(definition)).into_tool()
    }
}
