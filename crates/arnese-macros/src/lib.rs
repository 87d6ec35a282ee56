//! The #[tool] attribute of arnese.
