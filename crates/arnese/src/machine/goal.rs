//! What a run must bring about besides finishing: a call, or an answer of a given shape.

use std::borrow::Cow;
use std::collections::HashSet;

use arnese_wire::{Block, BlockKind, Json, Message, Role};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Attempt, Shortfall};
use crate::output::says_not_run;
use crate::tool::Validator;
use crate::{Conversation, Settings, schema};

#[derive(Default)]
pub(crate) struct Goal {
    pub required: Option<String>,
    pub answer: Option<Answer>,
}

pub(crate) struct Answer {
    strict: Value,
    validator: Validator,
    /// A Rust type can ask more than its schema says.
    reads: fn(&Json) -> serde_json::Result<()>,
}

impl Answer {
    pub(crate) fn new<T: DeserializeOwned>(schema: &Value) -> Result<Self, String> {
        let unusable = |reason| format!("the answer can't be asked for: {reason}");
        Ok(Self {
            strict: schema::strict(schema).map_err(unusable)?,
            validator: Validator::new(schema, true).map_err(|error| unusable(error.to_string()))?,
            reads: |answer| answer.root().deserialize::<T>().map(drop),
        })
    }
}

impl Goal {
    pub(crate) fn answer_as<T: DeserializeOwned>(&mut self, schema: &Value) -> Result<(), String> {
        self.answer = Some(Answer::new::<T>(schema)?);
        Ok(())
    }

    pub(super) fn settings<'a>(&self, base: &'a Settings, attempt: Attempt) -> Cow<'a, Settings> {
        let mut settings = Cow::Borrowed(base);
        if attempt.cuts > 0 && !base.parameters.contains_key("max_tokens") {
            settings =
                Cow::Owned(settings.into_owned().max_tokens(base.default_max_tokens(attempt.cuts)));
        }
        if let Some(answer) = &self.answer {
            let format = json!({"type": "json_schema", "schema": answer.strict});
            settings =
                Cow::Owned(settings.into_owned().set_within("output_config", "format", format));
        }
        if let Some(name) =
            self.required.as_deref().filter(|_| attempt.force_call && can_force(base))
        {
            let forced = settings.into_owned().set_within("tool_choice", "type", "tool".into());
            settings = Cow::Owned(forced.set_within("tool_choice", "name", name.into()));
        }
        settings
    }

    /// Whether the required call has yet to come. If it can't be forced, the model is told.
    pub(super) fn begin(&self, settings: &Settings, conversation: &mut Conversation) -> bool {
        let Some(name) = self.required.as_deref() else { return false };
        let is_new_task = conversation.has_queued_words() && conversation.ends_with_an_answer();
        let awaited = is_new_task || !has_run(name, conversation);
        if awaited && conversation.has_queued_words() && !can_force(settings) {
            conversation
                .instruct(&format!("Call the `{name}` tool before you give your final answer."));
        }
        awaited
    }

    /// The final answer's JSON if one is asked for, or its faults.
    pub(crate) fn read_answer(&self, conversation: &Conversation) -> Result<Option<Json>, String> {
        let Some(answer) = &self.answer else { return Ok(None) };
        let text = conversation.text();
        let json = Json::parse(text).map_err(|error| format!("- it is not JSON: {error}"))?;
        let json = answer.validator.accept(&json)?;
        (answer.reads)(&json).map_err(|error| format!("- {error}"))?;
        Ok(Some(json))
    }

    pub(crate) fn describe(&self, shortfall: Shortfall, conversation: &Conversation) -> String {
        match shortfall {
            Shortfall::RequiredCall => self.required.clone().unwrap_or_default(),
            Shortfall::Answer => self.read_answer(conversation).err().unwrap_or_default(),
        }
    }

    pub(super) fn remind(&self, shortfall: Shortfall, conversation: &mut Conversation) {
        let what = self.describe(shortfall, conversation);
        conversation.say(match shortfall {
            Shortfall::RequiredCall => {
                format!("You have not called the `{what}` tool, which is required. Call it now.")
            }
            Shortfall::Answer => {
                format!("Your answer does not fit the schema.\n{what}\nGive it again, corrected.")
            }
        });
    }
}

/// Forcing is refused by the newest models, and has been refused beside any kind of thinking.
fn can_force(settings: &Settings) -> bool {
    let thinking = settings.parameters.get("thinking").map(|thinking| &thinking["type"]);
    settings.has(|model| model.forced_choice) && thinking.is_none_or(|mode| mode == "disabled")
}

/// Whether a call of the tool has run, or may have, since the model last gave an answer.
fn has_run(name: &str, conversation: &Conversation) -> bool {
    let is_answer = |message: &Message<'_>| {
        message.role() == Some(Role::Assistant)
            && message.blocks().all(|block| block.kind() != BlockKind::Call)
    };
    // The latest answer, if the conversation ends with it, belongs to this task.
    let task = conversation
        .messages()
        .rev()
        .skip_while(is_answer)
        .take_while(|message| !is_answer(message));
    let blocks = task.flat_map(Message::blocks);
    let is_its_call = |block: &Block<'_>| block.name().as_deref() == Some(name);
    let ids: HashSet<_> = blocks.clone().filter(is_its_call).map(Block::call_id).collect();
    let pending = conversation.pending_calls().iter();
    let held =
        pending.clone().filter_map(|call| call.result.as_ref().map(|result| Block(result.root())));
    let ran = |result: Block<'_>| {
        result.kind() == BlockKind::Result
            && ids.contains(&result.call_id())
            && !says_not_run(result)
    };
    blocks.chain(held).any(ran)
        || pending.into_iter().any(|call| call.started && is_its_call(&Block(call.block.root())))
}
