//! Finds, explains and mends requests that Claude's Messages API would refuse.
