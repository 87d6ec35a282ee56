//! The fields of a request, as the official SDKs type them.
//!
//! The API refuses every key that it does not know, but it learns new ones each month. So only a
//! key of another API, a reply or a stream, which people are known to send by mistake, is listed as
//! refused.

use super::Type::{self, *};
use super::{Field, Shape, Union, Words};

const fn optional(name: &'static str, expects: Type) -> Field {
    Field { name, expects, is_required: false, refuses_null: false, betas: &[] }
}

const fn not_null(name: &'static str, expects: Type) -> Field {
    Field { refuses_null: true, ..optional(name, expects) }
}

const fn required(name: &'static str, expects: Type) -> Field {
    Field { is_required: true, ..not_null(name, expects) }
}

const fn beta(name: &'static str, expects: Type, betas: &'static [&'static str]) -> Field {
    Field { betas, ..optional(name, expects) }
}

const fn shape(fields: &'static [Field]) -> Shape {
    Shape { fields, noise: &[], refused: &[], is_open: false }
}

const fn open(fields: &'static [Field]) -> Shape {
    Shape { is_open: true, ..shape(fields) }
}

#[rustfmt::skip]
const fn block(fields: &'static [Field]) -> Shape {
    // From streams, SDK helpers, MCP and frameworks.
    let noise = &[
        "id", "index", "partial_json", "parsed_output", "annotations", "_meta", "name", "tool_name",
        "mimeType", "providerOptions", "provider_specific_fields", "__json_buf",
    ];
    Shape { noise, refused: &["text", "isError"], ..shape(fields) }
}

const TYPE: Field = optional("type", Any);
const MARKER: Field = optional("cache_control", OneOf(&CACHE_CONTROL));

/// The fields of a request that `count_tokens` refuses.
#[rustfmt::skip]
pub(crate) const NOT_COUNTED: &[&str] = &[
    "max_tokens", "stream", "temperature", "metadata", "service_tier", "stop_sequences",
    "inference_geo", "thread",
];

#[rustfmt::skip]
pub(crate) static REQUEST: Shape = Shape {
    noise: &["stream_options", "store", "user", "logprobs", "top_logprobs"],
    refused: &[
        "frequency_penalty", "presence_penalty", "logit_bias", "n", "seed", "stop", "functions",
        "max_completion_tokens", "max_tokens_to_sample", "parallel_tool_calls", "reasoning_effort",
        "response_format", "extra_body", "disable_parallel_tool_use",
    ],
    ..shape(&[
        required("model", String),
        required("max_tokens", Integer),
        required("messages", List(&Any)),
        not_null("system", StringOr(&List(&OneOf(&SYSTEM_BLOCKS)))),
        not_null("tools", List(&Any)),
        optional("tool_choice", OneOf(&TOOL_CHOICE)),
        optional("thinking", OneOf(&THINKING)),
        optional("output_config", Object(&OUTPUT_CONFIG)),
        optional("output_format", Any),
        MARKER,
        optional("diagnostics", AnyObject),
        optional("container", StringOr(&AnyObject)),
        optional("stream", Boolean),
        optional("stop_sequences", List(&String)),
        optional("metadata", Object(&shape(&[optional("user_id", String)]))),
        optional("service_tier", Word(&Words { known: &["auto", "standard_only"], is_closed: true })),
        optional("inference_geo", String),
        optional("speed", Word(&Words { known: &["standard", "fast"], is_closed: false })),
        not_null("temperature", Number),
        optional("top_p", Number),
        optional("top_k", Integer),
        optional("mcp_servers", List(&AnyObject)),
        beta("context_management", AnyObject, &["context-management-", "compact-"]),
        beta("compaction", AnyObject, &["compact-"]),
        beta("thread", AnyObject, &["message-threads-"]),
        beta("resumption", AnyObject, &["resumption-"]),
        beta("server_timeout_minutes", Integer, &["resumption-"]),
        beta("fallbacks", Any, &["server-side-fallback-"]),
        beta("fallback_credit_token", Any, &["fallback-credit-", "server-side-fallback-"]),
        // Bedrock and Google Cloud take their headers in the body.
        optional("anthropic_version", String),
        optional("anthropic_beta", Any),
    ])
};

const TTL: Field = optional("ttl", Word(&Words { known: &["5m", "1h"], is_closed: true }));

static CACHE_CONTROL: Union = Union {
    shapes: &[("ephemeral", &shape(&[TYPE, TTL, optional("scope", Any)]))],
    refused: &["persistent", "default"],
};

const SERIAL: Field = optional("disable_parallel_tool_use", Boolean);

static TOOL_CHOICE: Union = Union {
    shapes: &[
        ("auto", &shape(&[TYPE, SERIAL])),
        ("any", &shape(&[TYPE, SERIAL])),
        ("tool", &shape(&[TYPE, required("name", String), SERIAL])),
        ("none", &Shape { noise: &["disable_parallel_tool_use"], ..shape(&[TYPE]) }),
    ],
    refused: &["function", "required"],
};

const DISPLAY: Field = optional(
    "display",
    Word(&Words { known: &["summarized", "omitted", "updates", "titles"], is_closed: false }),
);
const BINDING: Field = optional("block_binding", AnyObject);

static THINKING: Union = Union {
    shapes: &[
        ("adaptive", &Shape { refused: &["budget_tokens"], ..shape(&[TYPE, DISPLAY, BINDING]) }),
        ("enabled", &shape(&[TYPE, required("budget_tokens", Integer), DISPLAY, BINDING])),
        ("disabled", &Shape { noise: &["budget_tokens"], ..shape(&[TYPE, BINDING]) }),
        ("between_tools", &shape(&[TYPE, BINDING])),
        ("auto", &open(&[])),
    ],
    refused: &[],
};

static OUTPUT_CONFIG: Shape = shape(&[
    optional("effort", String),
    optional("format", Object(&open(&[required("type", String), required("schema", Any)]))),
    beta("task_budget", AnyObject, &["task-budgets-"]),
]);

#[rustfmt::skip]
pub(crate) static CUSTOM_TOOL: Shape = Shape {
    // From MCP.
    noise: &["title", "annotations", "outputSchema", "_meta", "icons", "execution"],
    refused: &["inputSchema", "parameters", "function"],
    ..shape(&[
        required("name", String),
        optional("description", String),
        // The rules on schemas judge it, even when it is absent.
        optional("input_schema", Any),
        TYPE,
        optional("strict", Boolean),
        optional("defer_loading", Boolean),
        optional("input_examples", List(&Any)),
        optional("eager_input_streaming", Boolean),
        optional("allowed_callers", List(&String)),
        MARKER,
    ])
};

const NAME: Field = required("name", String);
const NOT_OURS_TO_DESCRIBE: &[&str] = &["description", "input_schema"];

const fn defined(fields: &'static [Field]) -> Shape {
    Shape { refused: NOT_OURS_TO_DESCRIBE, ..open(fields) }
}

static NAMED_TOOL: Shape = defined(&[NAME, optional("max_uses", Integer), MARKER]);
static TOOLSET: Shape = defined(&[optional("configs", AnyObject), MARKER]);
static COMPUTER: Shape = defined(&[
    NAME,
    required("display_width_px", Integer),
    required("display_height_px", Integer),
    MARKER,
]);

/// Tools by their `type` without its date.
pub(crate) static TOOLS: Union = Union {
    shapes: &[
        ("custom", &CUSTOM_TOOL),
        ("advisor", &defined(&[NAME, required("model", String), MARKER])),
        ("bash", &NAMED_TOOL),
        ("browser_toolset", &TOOLSET),
        ("code_execution", &NAMED_TOOL),
        ("computer", &COMPUTER),
        ("computer_toolset", &TOOLSET),
        ("mcp_toolset", &defined(&[required("mcp_server_name", String), MARKER])),
        ("memory", &NAMED_TOOL),
        ("text_editor", &NAMED_TOOL),
        ("tool_search_tool_bm25", &NAMED_TOOL),
        ("tool_search_tool_regex", &NAMED_TOOL),
        ("wait", &NAMED_TOOL),
        ("web_fetch", &NAMED_TOOL),
        ("web_search", &NAMED_TOOL),
    ],
    refused: &["function", "web_search_preview"],
};

#[rustfmt::skip]
pub(crate) static MESSAGE: Shape = Shape {
    // The rest of a reply, and what stores add.
    noise: &[
        "id", "type", "model", "stop_reason", "stop_sequence", "stop_details", "usage", "container",
        "diagnostics", "context_management", "timestamp", "cache_control",
    ],
    refused: &["name", "tool_calls", "tool_call_id", "function_call", "reasoning_content"],
    ..shape(&[
        required("role", String),
        required("content", StringOr(&List(&Any))),
        beta("output_config", AnyObject, &["mid-conversation-output-config-"]),
        beta("clear_at", String, &["mid-conversation-system-clear-at-"]),
    ])
};

static TEXT: Shape =
    block(&[TYPE, required("text", String), MARKER, optional("citations", List(&Any))]);

const URL: (&str, &Shape) = ("url", &shape(&[TYPE, required("url", String)]));
const FILE: (&str, &Shape) = ("file", &shape(&[TYPE, required("file_id", String)]));
const INLINE: &Shape = &shape(&[TYPE, required("media_type", String), required("data", String)]);

static IMAGE: Shape = block(&[
    TYPE,
    required(
        "source",
        OneOf(&Union { shapes: &[("base64", INLINE), URL, FILE], refused: &["text"] }),
    ),
    optional("transformations", AnyObject),
    MARKER,
]);

static DOCUMENT_SOURCE: Union = Union {
    shapes: &[
        ("base64", INLINE),
        ("text", INLINE),
        ("content", &open(&[required("content", Any)])),
        URL,
        FILE,
    ],
    refused: &[],
};

static DOCUMENT: Shape = block(&[
    TYPE,
    required("source", OneOf(&DOCUMENT_SOURCE)),
    optional("title", String),
    optional("context", String),
    optional("citations", AnyObject),
    MARKER,
]);

static SEARCH_RESULT: Shape = block(&[
    TYPE,
    required("source", String),
    required("title", String),
    required("content", List(&OneOf(&SYSTEM_BLOCKS))),
    optional("citations", AnyObject),
    MARKER,
]);

static CALL: Shape = block(&[
    TYPE,
    required("id", String),
    NAME,
    required("input", Any),
    optional("caller", AnyObject),
    optional("toolset_name", String),
    MARKER,
]);

static RESULT: Shape = block(&[
    TYPE,
    required("tool_use_id", String),
    optional("content", Any),
    optional("is_error", Boolean),
    optional("status", String),
    optional("toolset_name", String),
    MARKER,
]);

/// What the API wrote itself goes back as it came, whatever it holds.
static SERVER_CALL: Shape = open(&[required("id", String), NAME, required("input", Any), MARKER]);
static SERVER_RESULT: Shape = open(&[required("tool_use_id", String), MARKER]);
static OPAQUE: Shape = open(&[]);

/// Blocks of other APIs, of frameworks and of MCP.
#[rustfmt::skip]
const FOREIGN_BLOCKS: &[&str] = &[
    "image_url", "input_text", "output_text", "input_image", "input_audio", "function",
    "function_call", "function_call_output", "tool_call", "tool-call", "tool-result", "reasoning",
    "resource", "resource_link", "json",
];

pub(crate) static SYSTEM_BLOCKS: Union =
    Union { shapes: &[("text", &TEXT)], refused: FOREIGN_BLOCKS };

pub(crate) static BLOCKS: Union = Union {
    shapes: &[
        ("text", &TEXT),
        ("tool_use", &CALL),
        ("tool_result", &RESULT),
        // The rules on signatures and markers judge those fields.
        (
            "thinking",
            &block(&[
                TYPE,
                required("thinking", String),
                optional("signature", Any),
                optional("cache_control", Any),
            ]),
        ),
        (
            "redacted_thinking",
            &block(&[TYPE, optional("data", Any), optional("cache_control", Any)]),
        ),
        ("image", &IMAGE),
        ("document", &DOCUMENT),
        ("search_result", &SEARCH_RESULT),
        ("server_tool_use", &SERVER_CALL),
        ("mcp_tool_use", &SERVER_CALL),
        ("web_search_tool_result", &SERVER_RESULT),
        ("web_fetch_tool_result", &SERVER_RESULT),
        ("code_execution_tool_result", &SERVER_RESULT),
        ("bash_code_execution_tool_result", &SERVER_RESULT),
        ("text_editor_code_execution_tool_result", &SERVER_RESULT),
        ("tool_search_tool_result", &SERVER_RESULT),
        ("advisor_tool_result", &SERVER_RESULT),
        ("mcp_tool_result", &SERVER_RESULT),
        ("mcp_tool_listing", &OPAQUE),
        ("container_upload", &open(&[required("file_id", String)])),
        ("compaction", &OPAQUE),
        ("fallback", &OPAQUE),
        ("tool_addition", &open(&[required("tool", AnyObject)])),
        ("tool_removal", &open(&[required("tool", AnyObject)])),
        ("connector_text", &OPAQUE),
        ("mid_conv_system", &OPAQUE),
    ],
    refused: FOREIGN_BLOCKS,
};

pub(crate) static RESULT_BLOCKS: Union = Union {
    shapes: &[
        ("text", &TEXT),
        ("image", &IMAGE),
        ("document", &DOCUMENT),
        ("search_result", &SEARCH_RESULT),
        ("tool_reference", &shape(&[TYPE, required("tool_name", String), MARKER])),
        ("browser_state", &open(&[required("tabs", List(&AnyObject))])),
    ],
    refused: FOREIGN_BLOCKS,
};

/// A tool's `type` without its date.
pub(crate) fn undated(tag: &str) -> &str {
    match tag.rsplit_once('_') {
        Some((family, date)) if date.bytes().all(|byte| byte.is_ascii_digit()) => family,
        _ => tag,
    }
}
