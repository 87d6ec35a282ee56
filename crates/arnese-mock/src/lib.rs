//! A stand-in for Claude's Messages API that refuses what the real one refuses.
