//! Tool use with Claude that works in production.
