//! One run's browser: its driver, its guard, and what the model has yet to hear.

use arnese::Output;

use super::guard::Guard;
use super::past::Past;
use super::scratch::Scratch;
use super::{Action, Change, Driver, Optional, Settings, Setup, state};
use crate::toolset::Result;

const MAX_NOTES: usize = 20;

pub(super) struct Session {
    driver: Box<dyn Driver>,
    guard: Guard,
    changes: Vec<Change>,
    notes: Vec<String>,
    _scratch: Scratch,
}

impl Session {
    pub(super) async fn start(settings: &Settings, past: &Past) -> Result<Self> {
        let scratch = Scratch::new()?;
        let downloads =
            std::path::absolute(settings.downloads.as_deref().unwrap_or(scratch.path()))?;
        std::fs::create_dir_all(&downloads).map_err(|error| {
            format!("The folder {} can't be made: {error}", downloads.display())
        })?;
        let guard = Guard::start(settings.hosts.clone()).await?;
        let setup = Setup {
            proxy: guard.address,
            viewport: settings.viewport,
            downloads,
            reads_console: settings.enabled.contains(&Optional::ReadConsole),
            is_replacement: past.had_browser,
            first_ref: past.last_ref + 1,
        };
        let driver = (settings.start)(setup).await?;
        Ok(Self { driver, guard, changes: Vec::new(), notes: Vec::new(), _scratch: scratch })
    }

    /// The call's result, failed or not. An `Err` means that the browser is lost.
    pub(super) async fn answer(
        &mut self,
        action: Action,
        tab: Option<String>,
        news: Option<String>,
    ) -> Result<Output> {
        self.notes.splice(..0, news);
        let is_new_tab = matches!(action, Action::NewTab {});
        let is_tab_member = is_new_tab
            || matches!(
                action,
                Action::ListTabs {} | Action::SwitchTab { .. } | Action::CloseTab { .. }
            );
        let done = self.driver.perform(action, tab).await;
        let state = self.driver.state().await?;
        self.changes.extend(state.changes);
        self.notes.extend(self.guard.take_failures().into_iter().chain(state.notes));
        self.notes.truncate(MAX_NOTES);

        let output = done.unwrap_or_else(|error| Output::error(error.to_string()));
        let output = match is_tab_member && !output.is_error() {
            true => Output::empty(),
            false => self.notes.drain(..).fold(output, Output::and),
        };
        Ok(match output.is_error() {
            true => output,
            false => {
                output.and(Output::block(&state::block(state.tabs, &mut self.changes, is_new_tab)))
            }
        })
    }

    pub(super) async fn close(self) {
        self.driver.close().await;
    }
}
