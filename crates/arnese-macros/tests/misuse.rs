//! Compile errors are an interface too.

#[test]
fn misuse_gives_a_readable_error() {
    trybuild::TestCases::new().compile_fail("tests/misuse/tools.rs");
}
