//! What the user says.

use arnese_wire::Json;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::output::media::{self, BadMedia};
use crate::raw;

/// Text, images and PDFs from the user. A string converts into one.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
#[must_use]
pub struct Prompt {
    pub(super) blocks: Vec<String>,
}

impl Prompt {
    /// A prompt with nothing in it yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds text. White space alone, which the API refuses, adds nothing.
    pub fn text(mut self, text: &str) -> Self {
        self.blocks.extend((!text.trim().is_empty()).then(|| raw::text_block(text)));
        self
    }

    /// Adds a PNG, JPEG, GIF or WebP image.
    pub fn image(mut self, bytes: impl AsRef<[u8]>) -> Result<Self, BadMedia> {
        self.blocks.push(media::image(bytes.as_ref())?);
        Ok(self)
    }

    /// Adds a PDF.
    pub fn pdf(mut self, bytes: impl AsRef<[u8]>) -> Result<Self, BadMedia> {
        self.blocks.push(media::pdf(bytes.as_ref())?);
        Ok(self)
    }

    /// Adds any other block, such as an image by URL or a `container_upload`.
    pub fn block(mut self, block: &Value) -> Self {
        self.blocks.push(block.to_string());
        self
    }

    /// Whether it holds nothing.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }
}

impl<T: AsRef<str>> From<T> for Prompt {
    fn from(text: T) -> Self {
        Self::new().text(text.as_ref())
    }
}

impl<'de> Deserialize<'de> for Prompt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let blocks = Vec::<Json>::deserialize(deserializer)?;
        Ok(Self { blocks: blocks.iter().map(|block| block.as_str().to_owned()).collect() })
    }
}
