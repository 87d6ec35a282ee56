//! Shared support for the tests of arnese.
