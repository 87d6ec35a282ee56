//! The signals that ask a command to stop.

use std::io;

use tokio::process::Child;
#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Signal {
    Interrupt,
    #[cfg(unix)]
    Terminate,
}

/// While this lives, those signals no longer end the process.
#[cfg(unix)]
pub(crate) struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

#[cfg(unix)]
impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        let interrupt = unix::signal(SignalKind::interrupt())?;
        Ok(Self { interrupt, terminate: unix::signal(SignalKind::terminate())? })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::Interrupt,
            _ = self.terminate.recv() => Signal::Terminate,
        }
    }
}

#[cfg(windows)]
pub(crate) struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    pub(crate) fn listen() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    pub(crate) async fn next(&mut self) -> Signal {
        self.0.recv().await;
        Signal::Interrupt
    }
}

impl Signal {
    /// Passes the signal on. A child that has just ended needs none.
    pub(crate) fn send_to(self, child: &mut Child) {
        #[cfg(unix)]
        {
            use rustix::process::{self, Pid};
            let signal = match self {
                Self::Interrupt => process::Signal::INT,
                Self::Terminate => process::Signal::TERM,
            };
            if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
                let _ = process::kill_process(pid, signal);
            }
        }
        #[cfg(windows)]
        let _ = child.start_kill();
    }
}
