//! `[[tools]]`: any program as a tool.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use arnese::{Definition, Effect, IntoTool, Tool};
use arnese_tools::Command;
use serde_json::{Value, json};

use super::marks::tool_table;
use super::variables::expand;
use super::{given, program_path};

tool_table! {
    struct CommandTable {
        name: String,
        description: String,
        input_schema: Option<Value>,
        pub command: Vec<String>,
        #[serde(default)]
        env: BTreeMap<String, String>,
        #[serde(default)]
        effect: Effect,
        #[serde(default)]
        background: bool,
        strict: Option<Value>,
        input_examples: Option<Value>,
        cache_control: Option<Value>,
        allowed_callers: Option<Value>,
        eager_input_streaming: Option<Value>,
    }
}

impl CommandTable {
    pub(super) fn tool<'a>(
        &self,
        folder: &Path,
        secrets: impl Iterator<Item = &'a str>,
    ) -> anyhow::Result<Arc<dyn Tool>> {
        let schema = self
            .input_schema
            .clone()
            .unwrap_or_else(|| json!({"type": "object", "properties": {}}));
        let mut definition =
            self.mark(Definition::new(&self.name, &self.description, schema).effect(self.effect));
        for (key, value) in [
            ("strict", &self.strict),
            ("input_examples", &self.input_examples),
            ("cache_control", &self.cache_control),
            ("allowed_callers", &self.allowed_callers),
            ("eager_input_streaming", &self.eager_input_streaming),
        ] {
            definition =
                given(definition, value.clone(), |definition, value| definition.set(key, value));
        }
        definition = definition.background(self.background);
        let empty = || format!("the tool `{}` has an empty `command`", self.name);
        let (program, arguments) = self.command.split_first().with_context(empty)?;
        let is_looked_up = !program.contains(std::path::is_separator)
            && !self.env.contains_key("PATH")
            && std::env::var_os("PATH").is_some();
        ensure!(
            !is_looked_up || which::which(program).is_ok(),
            "the tool `{}` runs `{program}`, which is not on PATH",
            self.name
        );
        let program = program_path(program, folder);
        let command = Command::new(definition, program).args(arguments).current_dir(folder);
        let mut command = secrets.fold(command, Command::env_remove);
        for (name, value) in &self.env {
            let value =
                expand(value).with_context(|| format!("can't use the tool `{}`", self.name))?;
            command = command.env(name, value);
        }
        Ok(command.into_tool())
    }
}
