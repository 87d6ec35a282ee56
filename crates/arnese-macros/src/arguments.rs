//! Where each of the function's arguments comes from.

use syn::{Attribute, Error, FnArg, Ident, Pat, Type};

pub(crate) enum Argument {
    /// One property of the input, with its doc comment and serde or schemars attributes.
    Field { attributes: Vec<Attribute>, name: Ident, kind: Type },
    /// `#[input]`: the whole input.
    Input(Type),
    /// `#[context]`: a value of the run.
    Context(Type),
    /// `&Call`.
    Call,
}

impl Argument {
    /// Reads an argument, and takes off the attributes that only this macro understands.
    pub(crate) fn take(argument: &mut FnArg) -> syn::Result<Self> {
        let FnArg::Typed(argument) = argument else {
            let advice = "a tool can't take `self`; take its state as `#[context] state: &State`";
            return Err(Error::new_spanned(argument, advice));
        };
        let attributes = std::mem::take(&mut argument.attrs);
        let marked =
            |mark: &str| attributes.iter().any(|attribute| attribute.path().is_ident(mark));
        let refuse = |advice: &str| Err(Error::new_spanned(&argument.ty, advice));
        match (&*argument.ty, &*argument.pat) {
            (Type::Reference(shared), _) if marked("context") && shared.mutability.is_none() => {
                Ok(Self::Context((*shared.elem).clone()))
            }
            _ if marked("context") => refuse("a context is shared, so take it as `&T`"),
            (Type::Reference(shared), _) if is_call(&shared.elem) => Ok(Self::Call),
            (kind, _) if is_call(kind) => refuse("take the call as `&Call`"),
            (Type::Reference(_), _) => refuse(
                "the model's input is owned: use a type such as `String`, \
                 or mark a value of the run with `#[context]`",
            ),
            (Type::ImplTrait(_), _) => refuse("a tool has one schema, so name a concrete type"),
            (kind, _) if marked("input") => Ok(Self::Input(kind.clone())),
            (kind, Pat::Ident(name)) => {
                Ok(Self::Field { attributes, name: name.ident.clone(), kind: kind.clone() })
            }
            (_, pattern) => Err(Error::new_spanned(
                pattern,
                "the model sees this argument's name, so give it one, or mark it `#[input]`",
            )),
        }
    }
}

fn is_call(kind: &Type) -> bool {
    let Type::Path(kind) = kind else { return false };
    kind.path.segments.last().is_some_and(|last| last.ident == "Call")
}
