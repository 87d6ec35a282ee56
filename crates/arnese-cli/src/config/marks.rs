//! The keys that every tool's table takes.

/// Declares a tool's table: its own keys and the shared ones, with `mark` to apply the latter.
/// Serde can't both flatten a struct and refuse unknown keys, hence a macro.
macro_rules! tool_table {
    ($(#[$meta:meta])* struct $name:ident { $($fields:tt)* }) => {
        $(#[$meta])*
        #[derive(serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct $name {
            $($fields)*
            #[serde(default, with = "humantime_serde")]
            timeout: Option<std::time::Duration>,
            untrusted: Option<bool>,
            outbound: Option<bool>,
            approval: Option<arnese::Approval>,
            defer_loading: Option<bool>,
        }

        impl $name {
            fn mark(&self, mut definition: arnese::Definition) -> arnese::Definition {
                use arnese::Definition;
                use $crate::config::given;

                definition = given(definition, self.timeout, Definition::timeout);
                definition = given(definition, self.untrusted, Definition::untrusted);
                definition = given(definition, self.outbound, Definition::outbound);
                definition = given(definition, self.approval, Definition::approval);
                given(definition, self.defer_loading, Definition::deferred)
            }
        }
    };
}

pub(super) use tool_table;
