//! Reads a journal's records into a transcript.

use std::collections::HashMap;
use std::time::{Duration, UNIX_EPOCH};

use arnese::journal::{Change, Queued, Record, Snapshot, Span};
use arnese::{StopReason, Usage};
use arnese_wire::{Block, BlockKind, Json, Message, Node, Role};

use super::content::{self, Part};
use super::duration;
use super::transcript::{Call, Entry, Speaker, State, Transcript, Turn};

/// The end of the year 9999, the last moment that has a date.
const LAST_MS: u64 = 253_402_300_799_000;

pub(super) fn read(records: &[Record]) -> Transcript<'_> {
    let mut reader = Reader::default();
    records.iter().for_each(|record| reader.read(record));
    if reader.is_running {
        reader.note("the journal stops here: the run crashed, or is still going", true);
    }
    let began = records.first().map_or(0, |first| first.at_ms.min(LAST_MS));
    let began = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(began));
    Transcript { began: began.to_string().replace('T', " ").replace('Z', " UTC"), ..reader.story }
}

#[derive(Default)]
struct Reader<'a> {
    story: Transcript<'a>,
    /// Where each call is listed, by its id.
    calls: HashMap<String, usize>,
    /// Where the latest turn or run begins.
    scene: usize,
    system: Option<&'a Json>,
    last_ms: Option<u64>,
    has_begun: bool,
    is_running: bool,
    is_under_way: bool,
}

impl<'a> Reader<'a> {
    fn read(&mut self, record: &'a Record) {
        match &record.change {
            Change::Snapshot { reason, conversation } => self.snapshot(reason, conversation),
            Change::Edit { reason, .. } => {
                self.note(&format!("the history was edited: {reason}"), true)
            }
            Change::Began => self.begin(record.at_ms),
            Change::Settings { settings } => self.settings(settings.root()),
            Change::Queued { item } => self.queued(item),
            Change::Tool { name, removed, .. } => {
                let did = if *removed { "left" } else { "joined" };
                self.note(&format!("the tool {name} {did}"), false);
            }
            Change::Reply { message, results, stop_reason, usage, span, .. } => {
                self.turn(stop_reason, *usage, *span);
                match message {
                    Some(message) => self.message(Message(message.root())),
                    None => self.note("nothing of this reply was kept", true),
                }
                for result in results {
                    self.settle(Block(result.root()), |call| call.state = State::NotRun);
                }
            }
            Change::Discarded { reason, usage } => {
                self.story.usage += *usage;
                self.note(&format!("a request was tried again: {reason}"), true);
            }
            Change::Approved { id } => self.update(id, |call| call.approved = true),
            Change::Started { id } => self.update(id, |call| call.state = State::Started),
            Change::Running { block } => {
                let id = Block(block.root()).call_id().unwrap_or_default();
                self.update(&id, |call| call.state = State::Background);
            }
            Change::Result { block, untrusted, outcome_unknown, span, .. } => {
                self.settle(Block(block.root()), |call| {
                    (call.span, call.untrusted) = (*span, *untrusted);
                    if *outcome_unknown {
                        call.state = State::OutcomeUnknown;
                    } else if call.state == State::Failed && span.is_none() {
                        call.state = State::NotRun;
                    }
                });
            }
            Change::Ended { error } => {
                (self.is_running, self.is_under_way) = (false, false);
                self.story.finished = Some(error.is_none());
                self.note(error.as_deref().unwrap_or("finished"), error.is_some());
            }
            _ => {}
        }
        self.last_ms = Some(record.at_ms);
    }

    fn snapshot(&mut self, reason: &str, snapshot: &'a Snapshot) {
        let (is_opening, messages) = (self.last_ms.is_none(), snapshot.messages().len());
        if !is_opening && messages > 0 {
            self.note(&format!("the history was edited: {reason}"), true);
        }
        if std::mem::replace(&mut self.system, snapshot.system()) != self.system {
            let blocks = self.system.into_iter().flat_map(|system| Block::all(system.root()));
            self.say(Speaker::System, content::parts(blocks));
        }
        if is_opening {
            snapshot.messages().for_each(|message| self.message(message));
            snapshot.unsent_results().for_each(|result| self.settle(result, |_| {}));
            if messages > 0 {
                self.note("the journal begins here; what is above came before it", false);
            }
            snapshot.queued().iter().for_each(|item| self.queued(item));
        }
    }

    fn begin(&mut self, at_ms: u64) {
        if self.is_running {
            self.note("the run crashed, or was killed", true);
        }
        if self.has_begun {
            let pause = duration(at_ms.saturating_sub(self.last_ms.unwrap_or(at_ms)));
            self.note(&format!("resumed {pause} later"), false);
        }
        (self.has_begun, self.is_running, self.is_under_way) = (true, true, false);
        (self.scene, self.story.finished) = (self.story.entries.len(), None);
    }

    fn settings(&mut self, settings: Node<'_>) {
        let model = content::name(&settings.get_str("model").unwrap_or_default());
        if !self.story.model.is_empty() && self.story.model != model {
            self.note(&format!("the model changed from {} to {model}", self.story.model), false);
        }
        self.story.model = model;
    }

    fn queued(&mut self, item: &'a Queued) {
        match item {
            Queued::User { blocks } => {
                let speaker = if self.is_under_way { Speaker::Steering } else { Speaker::User };
                self.say(speaker, content::parts(blocks.iter().map(|block| Block(block.root()))));
            }
            Queued::Operator { block, .. } => {
                self.say(Speaker::Operator, content::parts([Block(block.root())]));
            }
            Queued::Attachment { exchange } => {
                let input = Block(exchange.call.root()).input();
                let name = input.and_then(|input| input.get_str("name")).unwrap_or_default();
                let parts = content::parts(content::inside(Block(exchange.result.root())));
                self.say(Speaker::Attachment(content::name(&name)), parts);
            }
            _ => {}
        }
    }

    fn turn(&mut self, stop_reason: &StopReason, usage: Usage, span: Option<Span>) {
        (self.scene, self.is_under_way) = (self.story.entries.len(), true);
        self.story.turns += 1;
        self.story.usage += usage;
        let (number, stop_reason) = (self.story.turns, content::name(stop_reason.as_str()));
        self.story.entries.push(Entry::Turn(Turn { number, stop_reason, usage, span }));
    }

    fn message(&mut self, message: Message<'a>) {
        let speaker = || match message.role() {
            Some(Role::Assistant) => Speaker::Assistant,
            Some(Role::System) => Speaker::Operator,
            _ => Speaker::User,
        };
        let mut blocks = message.blocks().peekable();
        while let Some(block) = blocks.next() {
            match block.kind() {
                BlockKind::Call | BlockKind::ServerCall => self.list(block),
                BlockKind::Result | BlockKind::ServerResult => self.settle(block, |_| {}),
                BlockKind::Thinking => {
                    let thoughts = block.0.get("thinking").filter(|text| !text.is_blank());
                    self.say(Speaker::Thinking, content::parts(thoughts.map(Block)));
                }
                // Citations split the model's sentences into many blocks.
                BlockKind::Text if speaker() == Speaker::Assistant => {
                    let more =
                        std::iter::from_fn(|| blocks.next_if(|it| it.kind() == block.kind()));
                    let run: Vec<_> = [block].into_iter().chain(more).collect();
                    let mut text: String = run.iter().filter_map(|block| block.text()).collect();
                    let sources = run.into_iter().flat_map(content::sources);
                    text.extend(sources.map(|source| format!("\nsource: {source}")));
                    self.say(speaker(), vec![Part::Text(content::text(&text))]);
                }
                _ => self.say(speaker(), content::parts([block])),
            }
        }
    }

    fn list(&mut self, block: Block<'a>) {
        let owner = block.toolset_name().or_else(|| block.0.get_str("server_name"));
        let name: Vec<_> = owner.into_iter().chain(block.name()).collect();
        let id = block.call_id().unwrap_or_default().into_owned();
        self.calls.insert(id, self.story.entries.len());
        self.story.entries.push(Entry::Call(Call {
            name: content::name(&name.join(".")),
            input: block.input(),
            state: State::Waiting,
            result: Vec::new(),
            span: None,
            on_server: block.kind() == BlockKind::ServerCall,
            approved: false,
            untrusted: false,
        }));
    }

    fn settle(&mut self, result: Block<'a>, refine: impl FnOnce(&mut Call<'a>)) {
        let has_error_code = content::inside(result).any(|part| part.0.get("error_code").is_some());
        self.update(&result.call_id().unwrap_or_default(), |call| {
            let failed = result.is_error() || has_error_code;
            call.state = if failed { State::Failed } else { State::Succeeded };
            call.result = content::parts(content::inside(result));
            refine(call);
        });
    }

    /// Changes a call. One from an earlier turn or run is listed again, to keep the order of time.
    fn update(&mut self, id: &str, change: impl FnOnce(&mut Call<'a>)) {
        let (entries, Some(index)) = (&mut self.story.entries, self.calls.get_mut(id)) else {
            return;
        };
        let Entry::Call(call) = &mut entries[*index] else { return };
        if *index >= self.scene {
            return change(call);
        }
        let mut again = call.clone();
        call.state = State::Continued;
        change(&mut again);
        *index = entries.len();
        entries.push(Entry::Call(again));
    }

    fn say(&mut self, speaker: Speaker, parts: Vec<Part<'a>>) {
        if !parts.is_empty() {
            self.story.entries.push(Entry::Words(speaker, parts));
        }
    }

    fn note(&mut self, text: &str, is_warning: bool) {
        self.story.entries.push(Entry::Note { text: content::text(text), is_warning });
    }
}
