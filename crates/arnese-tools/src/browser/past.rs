//! What the model has seen of earlier browsers, and may still count on.

use arnese::{EarlierCall, Output};

use super::Action;

const REPLACED: &str = "the browser has been replaced, as it is after a pause for approval, a new \
    prompt or a crash. The earlier tabs, refs, cookies and all that was typed are gone";

#[derive(Default)]
pub(super) struct Past {
    /// There has been another browser before the present one.
    pub had_browser: bool,
    /// The highest `ref_N` that the model has read.
    pub last_ref: u64,
    /// The model has yet to hear that its browser is gone.
    is_untold: bool,
}

impl Past {
    pub(super) fn recall(&mut self, earlier: &[EarlierCall]) {
        for call in earlier.iter().filter(|call| call.ran) {
            self.read(&call.result);
            self.lose_browser();
        }
    }

    pub(super) fn read(&mut self, result: &str) {
        // A page can write such text too, so a number is bounded.
        let number = |rest: &str| rest.split_once(']')?.0.parse::<u32>().ok().map(u64::from);
        self.last_ref =
            result.split("[ref_").skip(1).filter_map(number).fold(self.last_ref, u64::max);
    }

    pub(super) fn lose_browser(&mut self) {
        (self.had_browser, self.is_untold) = (true, true);
    }

    /// Refuses an action that was meant for a page of the old browser, or else gives the news to
    /// send with its result.
    pub(super) fn admit(&mut self, action: &Action) -> Result<Option<String>, Output> {
        // The result of these can hold no text.
        if matches!(action, Action::NewTab {} | Action::ListTabs {})
            || !std::mem::take(&mut self.is_untold)
        {
            return Ok(None);
        }
        match action {
            Action::Navigate { url } if url.starts_with("http") => {
                Ok(Some(format!("[Note: {REPLACED}.]")))
            }
            _ => Err(Output::not_run(format!(
                "{REPLACED}. Call `navigate` with a URL, and read the page before you act on it."
            ))),
        }
    }
}
