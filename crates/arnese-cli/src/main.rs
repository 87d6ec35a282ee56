//! The `arnese` command.

fn main() {}
