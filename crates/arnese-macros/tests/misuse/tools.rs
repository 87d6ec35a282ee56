// A refused tool names nothing else of `arnese`, which so need not be built a second time.
extern crate self as arnese;
struct FnTool;

use arnese_macros::tool;

#[tool]
async fn undocumented() {}

/// A tool.
#[tool(readonly)]
async fn misspelled() {}

/// A tool.
#[tool(read_only, irreversible)]
async fn two_effects() {}

/// A tool.
#[tool(timeout = "soon")]
async fn vague_timeout() {}

/// A tool.
#[tool]
async fn generic<T>(value: T) {}

/// A tool.
#[tool]
async fn borrows(city: &str) {}

/// A tool.
#[tool]
async fn owns_context(#[context] user: String) {}

/// A tool.
#[tool]
async fn unnamed((x, y): (u8, u8)) {}

/// A tool.
#[tool]
async fn two_inputs(#[input] whole: String, part: u8) {}

struct Service;

impl Service {
    /// A tool.
    #[tool]
    async fn method(&self) {}
}

fn main() {}
