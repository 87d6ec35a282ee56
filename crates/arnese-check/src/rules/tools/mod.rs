//! The entries of `tools`.

mod bad_tool_name;
mod duplicate_tool_name;

use crate::Rule;

pub(super) static RULES: &[&Rule] = &[&bad_tool_name::RULE, &duplicate_tool_name::RULE];
