use crate::image::{Image, MEDIA_TYPES};
use crate::rules::prelude::*;

const BAD_TYPE: &str = "<field>: Input should be 'image/jpeg', 'image/png', 'image/gif' or \
    'image/webp'";
const NOT_BASE64: &str = "<field>: invalid base64 data";
const EMPTY: &str = "<field>: image cannot be empty";
const NOT_HTTPS: &str = "Only HTTPS URLs are supported.";

pub(super) static RULE: Rule = Rule {
    name: "bad-image",
    summary: "An image is empty, is not base64, is in a format that the API does not read, or has \
        no HTTPS URL.",
    cause: "Once such an image is in the history, every later request fails. Damage past the \
        header, and a download that fails, cannot be seen offline.",
    mend: "Check the bytes before they enter the history. `fix` takes off a `data:` prefix, \
        corrects the encoding and the type, and puts a note in place of an empty image; \
        `--unsafe` does so for an unreadable one.",
    wording: &[
        "Could not process image",
        BAD_TYPE,
        NOT_BASE64,
        EMPTY,
        NOT_HTTPS,
        "Unable to download the file. Please verify the URL and try again.",
        "<field>: The file format is invalid or unsupported",
    ],
    codes: &["media_processing_failed", "media_download_failed"],
    evidence: "A published log of live calls, and recorded refusals.",
    checks: &[Check::Block(BlockKind::Image, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let Some(image) = Image::of(block.node) else { return check_url(context, block, report) };
    let note = |what| {
        [Edit::replace(block.node, text_block(&format!("({what} image was left out here.)")))]
    };
    let unreadable = "replaced an unreadable image with a note";
    if image.base64.is_empty() {
        report
            .add(&RULE, image.source, "this image is empty")
            .worded(EMPTY)
            .safe_fix("replaced an empty image with a note", note("An empty"));
    } else if !is_base64(&image.base64) {
        let only_wrapped = is_base64(&image.base64.replace(['\r', '\n'], ""));
        let finding =
            report.add(&RULE, image.source, "this image is not plain base64").worded(NOT_BASE64);
        match recoded(&image.base64) {
            Some(data) => finding
                .safe_fix("made an image plain base64", [Edit::replace(image.data, quote(&data))]),
            None => finding.unsafe_fix(unreadable, note("An unreadable")),
        }
        .certain_if(!only_wrapped);
    } else if let Some(stated) =
        image.source.get("media_type").filter(|it| !MEDIA_TYPES.iter().any(|ok| it.is_str(ok)))
    {
        let message = format!("the API does not read images of type {}", stated.raw());
        let finding = report.add(&RULE, stated, message).worded(BAD_TYPE).stage(Stage::Shape);
        match image.media_type() {
            Some(real) => finding.safe_fix(
                format!("corrected the media type to {real}"),
                [Edit::replace(stated, quote(real))],
            ),
            None => finding.unsafe_fix(unreadable, note("An unreadable")),
        };
    } else if image.media_type().is_none() {
        report
            .add(&RULE, image.source, "these bytes are no JPEG, PNG, GIF or WebP image")
            .code("media_processing_failed")
            .unsafe_fix(unreadable, note("An unreadable"));
    }
}

fn check_url(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    let Some(source) = block.node.get("source").filter(|source| source.tag() == "url") else {
        return;
    };
    let Some(url) = source.get_str("url") else { return };
    if url.get(..8).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https://")) {
        return;
    }
    let finding = report
        .add(&RULE, source, "an image's URL must be HTTPS")
        .worded(NOT_HTTPS)
        .certain_if(context.request.is_for_claude());
    if let Some((media_type, data)) =
        url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"))
    {
        let inline = Object::tagged("base64").str("media_type", media_type).str("data", data);
        finding.safe_fix(
            "made a `data:` URL a base64 source",
            [Edit::replace(source, inline.finish())],
        );
    }
}

fn is_base64(text: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() | (byte == b'+') | (byte == b'/');
    // Without an early exit the compiler tests many bytes at once.
    text.len().is_multiple_of(4)
        && text.trim_end_matches('=').bytes().fold(true, |all, byte| all & is_digit(byte))
}

/// The same bytes without a `data:` prefix, line breaks, the URL alphabet or missing padding.
fn recoded(text: &str) -> Option<String> {
    let data = text.split_once(";base64,").map_or(text, |(_, data)| data);
    let mut plain = data.replace(char::is_whitespace, "").replace('-', "+").replace('_', "/");
    plain.push_str(["", "", "==", "="][plain.len() % 4]);
    is_base64(&plain).then_some(plain)
}
