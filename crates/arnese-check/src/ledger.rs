//! The account of calls and their results.

use std::collections::BTreeSet;
use std::sync::Arc;

use arnese_wire::{Block, BlockKind, Message, Node, Role};
use foldhash::HashMap;

use crate::item::{Entry, Item, Place};

/// Which calls of a conversation have their results. Each message is looked at once.
///
/// Neighbouring messages of one role are one turn, as they are to the API. System messages belong
/// to the turn before them.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    calls: Vec<Call>,
    /// The latest call of each id.
    by_id: HashMap<Arc<str>, usize>,
    /// Where the calls of the latest assistant turn begin.
    batch: usize,
    /// Whether code made one of them.
    batch_from_code: bool,
    open_server: BTreeSet<usize>,
    running: BTreeSet<usize>,
    messages: usize,
    pub(crate) turn: Turn,
}

/// A call that the assistant made.
#[derive(Clone, Debug)]
pub struct Call {
    id: Arc<str>,
    name: Box<str>,
    toolset_name: Option<Box<str>>,
    from_code: bool,
    state: State,
    /// How many more calls of its turn have its id and await a result.
    twins: usize,
    pub(crate) by_server: bool,
    pub(crate) turn: usize,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Open,
    Running,
    Answered,
    /// It ran on past its turn, and has had its final result.
    Finished,
    /// A server call whose turn the user ended.
    Abandoned,
}

/// What a result is to the calls before it. Each number is a call's index in the ledger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// The result that the call awaits.
    First(usize),
    /// A further result of a running call.
    Late(usize),
    /// A second result in one turn.
    Again(usize),
    /// A result after the one that ended a running call.
    AfterFinal(usize),
    /// A client's result for a call of the server's.
    ToServer(usize),
    /// A result too far from its call.
    Stale(usize),
    Unknown,
}

/// The latest turn.
#[derive(Clone, Debug, Default)]
pub(crate) struct Turn {
    pub role: Option<Role>,
    /// Counted from 1.
    pub number: usize,
    pub blocks: usize,
    /// Its first block that is no `tool_result`.
    pub first_other: Option<Place>,
}

impl Ledger {
    /// Takes in the next message.
    pub fn push(&mut self, message: Message<'_>) {
        let entry = Entry::read(message.0, self);
        self.enter(&entry);
        for mut item in entry.items() {
            item.answer = self.answer(&item);
            self.record(&item);
        }
    }

    /// The client calls of the latest assistant turn that have no result yet, in order.
    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls[self.batch..].iter().filter(|call| !call.by_server && call.state == State::Open)
    }

    /// The calls that were answered with `"status": "running"` and have not ended, in order.
    pub fn running_calls(&self) -> impl Iterator<Item = &Call> {
        self.running.iter().map(|&index| &self.calls[index])
    }

    /// Whether the API still owes the result of a call of its own. Until it has given it, a user
    /// turn may hold nothing but results.
    pub fn has_open_server_call(&self) -> bool {
        !self.open_server.is_empty()
    }

    /// Whether any call so far has this id.
    pub fn has_id(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// The latest call with this id.
    pub(crate) fn call(&self, id: &str) -> Option<&Call> {
        self.by_id.get(id).map(|&index| &self.calls[index])
    }

    pub(crate) fn message_count(&self) -> usize {
        self.messages
    }

    pub(crate) fn open_server_calls(&self) -> impl Iterator<Item = &Call> {
        self.open_server.iter().map(|&index| &self.calls[index])
    }

    /// The call that a result belongs to, however badly.
    pub(crate) fn call_of(&self, answer: Answer) -> Option<&Call> {
        use Answer::*;
        match answer {
            First(i) | Late(i) | Again(i) | AfterFinal(i) | ToServer(i) | Stale(i) => {
                self.calls.get(i)
            }
            Unknown => None,
        }
    }

    /// Whether the latest turn is the user's, and answers a call that code made and waits on.
    pub(crate) fn answers_code(&self) -> bool {
        self.batch_from_code && self.turn.role == Some(Role::User)
    }

    /// Whether a block ends the assistant's turn while server calls are open. Code that waits for
    /// its results goes on regardless.
    pub(crate) fn abandons_server_calls(&self, item: &Item<'_>) -> bool {
        self.has_open_server_call()
            && !self.batch_from_code
            && item.role == Some(Role::User)
            && item.kind != BlockKind::Result
            && !item.in_result
    }

    pub(crate) fn enter(&mut self, entry: &Entry<'_>) {
        self.messages += 1;
        if entry.starts_turn {
            self.turn = Turn { role: entry.role, number: self.turn.number + 1, ..Turn::default() };
            if entry.role == Some(Role::Assistant) {
                (self.batch, self.batch_from_code) = (self.calls.len(), false);
            }
        }
    }

    pub(crate) fn answer(&self, item: &Item<'_>) -> Answer {
        let from_server = match (item.kind, item.role) {
            (BlockKind::Result, Some(Role::User)) => false,
            (BlockKind::ServerResult, Some(Role::Assistant)) => true,
            _ => return Answer::Unknown,
        };
        let Some(&index) = self.by_id.get(&*item.id()) else { return Answer::Unknown };
        let call = &self.calls[index];
        let in_reach = from_server || index >= self.batch;
        match (call.by_server, from_server, call.state) {
            (true, false, _) => Answer::ToServer(index),
            (false, true, _) => Answer::Unknown,
            (_, _, State::Running) => Answer::Late(index),
            (_, _, State::Finished) => Answer::AfterFinal(index),
            (_, _, State::Open) if in_reach => Answer::First(index),
            (_, _, State::Answered) if in_reach && call.twins > 0 => Answer::First(index),
            (false, _, State::Answered) if in_reach => Answer::Again(index),
            _ => Answer::Stale(index),
        }
    }

    pub(crate) fn record(&mut self, item: &Item<'_>) {
        self.turn.blocks += 1;
        match (item.role, item.kind, item.answer) {
            (_, _, Answer::First(index) | Answer::Late(index)) => self.settle(index, item),
            (Some(Role::Assistant), BlockKind::Call | BlockKind::ServerCall, _) => self.open(item),
            (Some(Role::User), kind, _) if kind != BlockKind::Result => {
                while self.abandons_server_calls(item)
                    && let Some(index) = self.open_server.pop_first()
                {
                    self.calls[index].state = State::Abandoned;
                }
                self.turn.first_other.get_or_insert_with(|| item.place.clone());
            }
            _ => {}
        }
    }

    fn open(&mut self, item: &Item<'_>) {
        let (id, index): (Arc<str>, _) = (item.id().into(), self.calls.len());
        let latest = self.by_id.entry(Arc::clone(&id)).or_insert(index);
        if (self.batch..index).contains(latest) {
            self.calls[*latest].twins += 1;
            return;
        }
        *latest = index;
        let by_server = item.kind == BlockKind::ServerCall;
        if by_server {
            self.open_server.insert(index);
        }
        let from_code = item.caller.is_some() && Block(item.node).is_called_from_code();
        self.batch_from_code |= from_code && !by_server;
        self.calls.push(Call {
            id,
            name: item.name().into(),
            toolset_name: item.toolset_name.and_then(Node::as_str).map(Into::into),
            from_code,
            state: State::Open,
            twins: 0,
            by_server,
            turn: self.turn.number,
            place: item.place.clone(),
        });
    }

    fn settle(&mut self, index: usize, result: &Item<'_>) {
        let call = &mut self.calls[index];
        call.twins -= usize::from(call.state == State::Answered);
        call.state = if result.is_running() {
            self.running.insert(index);
            State::Running
        } else if self.running.remove(&index) {
            State::Finished
        } else {
            State::Answered
        };
        self.open_server.remove(&index);
    }
}

impl Call {
    /// The id that its result must give.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The tool, or the member of a toolset, that it names.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The toolset of a member's call, which its result must repeat.
    pub fn toolset_name(&self) -> Option<&str> {
        self.toolset_name.as_deref()
    }

    /// Whether code in the API's container made it.
    pub(crate) fn is_from_code(&self) -> bool {
        self.from_code
    }
}

impl std::fmt::Display for Call {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "call `{}` to `{}`", self.id, self.name)
    }
}
