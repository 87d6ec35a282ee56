//! Signals, heard on a task of their own: the main thread may be waiting for a person or a pipe.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use arnese::Handle;
use tokio::task::JoinHandle;

use crate::Status;
use crate::signals::{Signal, Signals};

/// Long enough for a cancelled run to close its calls and its journal.
const GRACE: Duration = Duration::from_secs(3);

/// Ctrl-C cancels the run. A second one, or `SIGTERM`, ends the process too.
pub(super) struct Interrupts {
    listener: JoinHandle<()>,
    leaving: Arc<AtomicBool>,
}

impl Interrupts {
    pub(super) fn watch(run: Handle) -> std::io::Result<Self> {
        let (mut signals, leaving) = (Signals::listen()?, Arc::<AtomicBool>::default());
        #[cfg(unix)]
        let terminal = rustix::termios::tcgetattr(std::io::stdin()).ok();
        let flag = leaving.clone();
        let listener = tokio::spawn(async move {
            if signals.next().await == Signal::Interrupt {
                run.cancel();
                signals.next().await;
            }
            flag.store(true, Ordering::Relaxed);
            run.cancel();
            tokio::time::sleep(GRACE).await;
            // The line editor may have the terminal in raw mode.
            #[cfg(unix)]
            if let Some(terminal) = terminal {
                let _ = rustix::termios::tcsetattr(
                    std::io::stdin(),
                    rustix::termios::OptionalActions::Now,
                    &terminal,
                );
            }
            std::process::exit(Status::Interrupted as i32);
        });
        Ok(Self { listener, leaving })
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.leaving.load(Ordering::Relaxed)
    }
}

impl Drop for Interrupts {
    fn drop(&mut self) {
        self.listener.abort();
    }
}
