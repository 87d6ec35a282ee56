//! The `#[tool]` attribute. Use it through the `arnese` crate, which documents it.

mod arguments;
mod expand;
mod options;

use proc_macro::TokenStream;

/// Turns a function into a tool.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, function: TokenStream) -> TokenStream {
    let function = syn::parse_macro_input!(function as syn::ItemFn);
    let (visibility, name) = (function.vis.clone(), function.sig.ident.clone());
    let expanded =
        options::Options::parse(options.into()).and_then(|options| expand::tool(options, function));
    let reported = |error: syn::Error| {
        let error = error.into_compile_error();
        // The name stays defined, so that its uses add no errors of their own.
        quote::quote!(#[allow(dead_code)] #visibility fn #name() -> ::arnese::FnTool { #error })
    };
    expanded.unwrap_or_else(reported).into()
}
