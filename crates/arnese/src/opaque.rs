//! `Debug` for the types whose fields are closures, channels or secrets.

use std::fmt;

use crate::client::{ClientBuilder, Http};
use crate::journal::Cursor;
use crate::machine::Steps;
use crate::{AgentBuilder, Events, FnTool, Handle, Journal, Run, Saved, ServerTool, Tools};

macro_rules! opaque {
    ($($name:ident),*) => {$(
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}

opaque!(AgentBuilder, Run, Saved, Events, Handle, Steps, Journal, Cursor);
opaque!(ClientBuilder, Http, Tools, FnTool, ServerTool);
