//! What stands between the attribute's parentheses.

use proc_macro2::TokenStream;
use quote::quote;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Expr, LitStr};

const KNOWN: &str = "unknown option; expected `read_only`, `idempotent`, `write`, `irreversible`, \
    `untrusted`, `outbound`, `ask`, `strict`, `deferred`, `background`, `cached`, `name = \"…\"`, \
    `timeout = \"30s\"` or `example = json!(…)`";

#[derive(Default)]
pub(crate) struct Options {
    pub name: Option<LitStr>,
    has_effect: bool,
    /// Calls on the `Definition`.
    pub settings: Vec<TokenStream>,
}

impl Options {
    pub(crate) fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.add(&option)).parse2(tokens)?;
        Ok(options)
    }

    fn add(&mut self, option: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let word = option.path.require_ident()?;
        let setting = match word.to_string().as_str() {
            "read_only" => self.effect(option, quote!(ReadOnly))?,
            "idempotent" => self.effect(option, quote!(Idempotent))?,
            "write" => self.effect(option, quote!(Write))?,
            "irreversible" => self.effect(option, quote!(Irreversible))?,
            "untrusted" | "outbound" | "strict" | "deferred" | "background" | "cached" => {
                quote!(.#word(true))
            }
            "ask" => quote!(.approval(::arnese::Approval::Ask)),
            "example" => {
                let example: Expr = option.value()?.parse()?;
                quote!(.example(#example))
            }
            "timeout" => {
                let text: LitStr = option.value()?.parse()?;
                let unreadable =
                    |_| syn::Error::new(text.span(), "expected a time such as \"30s\"");
                let timeout = humantime::parse_duration(&text.value()).map_err(unreadable)?;
                let (seconds, nanoseconds) = (timeout.as_secs(), timeout.subsec_nanos());
                quote!(.timeout(::core::time::Duration::new(#seconds, #nanoseconds)))
            }
            "name" => {
                self.name = Some(option.value()?.parse()?);
                return Ok(());
            }
            _ => return Err(option.error(KNOWN)),
        };
        self.settings.push(setting);
        Ok(())
    }

    fn effect(
        &mut self,
        option: &ParseNestedMeta<'_>,
        variant: TokenStream,
    ) -> syn::Result<TokenStream> {
        if std::mem::replace(&mut self.has_effect, true) {
            return Err(option.error("a tool has one effect, and this is the second"));
        }
        Ok(quote!(.effect(::arnese::Effect::#variant)))
    }
}
