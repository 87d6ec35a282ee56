//! Drivers that only take notes.

use std::sync::{Arc, Mutex};

use arnese::{BoxFuture, Output};
use arnese_tools::browser::{self, Action, Browser, Change, Error, Size, State, Tab};
use arnese_tools::computer::{self, Button, Computer};

#[derive(Clone, Default)]
pub(super) struct Fake {
    pub log: Arc<Mutex<Vec<String>>>,
    /// What the browser reports once, in place of its one plain tab.
    pub state: Arc<Mutex<Option<State>>>,
    /// The browser's screenshot.
    pub image: Arc<[u8]>,
}

impl Fake {
    pub(super) fn browser(&self) -> Browser {
        let fake = self.clone();
        Browser::driver(move |_| std::future::ready(Ok(fake.clone())))
    }

    pub(super) fn computer(&self) -> Computer {
        let fake = self.clone();
        Computer::driver(move || Ok(fake.clone()))
    }

    pub(super) fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub(super) async fn until_logged(&self, entry: &str) {
        while !self.log().iter().any(|logged| logged == entry) {
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
        }
    }

    fn note(&self, entry: String) -> Result<(), Error> {
        self.log.lock().unwrap().push(entry);
        Ok(())
    }
}

pub(super) fn state(tabs: Vec<Tab>, changes: Vec<Change>, notes: Vec<String>) -> State {
    let mut state = State::default();
    (state.tabs, state.changes, state.notes) = (tabs, changes, notes);
    state
}

/// Typing `fail` fails, and typing `hang` never ends.
impl browser::Driver for Fake {
    fn perform(
        &mut self,
        action: Action,
        _: Option<String>,
    ) -> BoxFuture<'_, Result<Output, Error>> {
        Box::pin(async move {
            match action {
                Action::Screenshot {} => return Ok(Output::image(&self.image)),
                Action::Type { text } | Action::Find { query: text } => {
                    self.note(text.clone())?;
                    match &*text {
                        "fail" => return Err("It broke.".into()),
                        "hang" => std::future::pending().await,
                        _ => {}
                    }
                }
                other => self.note(format!("{other:?}"))?,
            }
            Ok(Output::text("Done."))
        })
    }

    fn state(&mut self) -> BoxFuture<'_, Result<State, Error>> {
        let plain = state(vec![Tab::new("a")], vec![], vec![]);
        Box::pin(std::future::ready(Ok(self.state.lock().unwrap().take().unwrap_or(plain))))
    }

    fn close(self: Box<Self>) -> BoxFuture<'static, ()> {
        Box::pin(async move { self.note("closed".into()).unwrap() })
    }
}

/// The right button is broken.
impl computer::Driver for Fake {
    fn size(&mut self) -> Result<Size, Error> {
        Ok([64, 48])
    }

    fn capture(&mut self, _: [u32; 2], [width, height]: Size) -> Result<Vec<u8>, Error> {
        Ok(vec![0; (width * height * 3) as usize])
    }

    fn pointer(&mut self) -> Result<[u32; 2], Error> {
        Ok([0, 0])
    }

    fn move_pointer(&mut self, to: [u32; 2]) -> Result<(), Error> {
        self.note(format!("to {to:?}"))
    }

    fn button(&mut self, button: Button, is_down: bool) -> Result<(), Error> {
        if button == Button::Right {
            Err("It broke.".into())
        } else {
            self.note(format!("{button:?} {is_down}"))
        }
    }

    fn key(&mut self, keysym: u32, is_down: bool) -> Result<(), Error> {
        self.note(format!("{keysym:x} {is_down}"))
    }
}
