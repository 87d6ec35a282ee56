use crate::image::{Image, MEDIA_TYPES};
use crate::rules::prelude::*;

pub(super) static RULE: Rule = Rule {
    name: "image-type-mismatch",
    summary: "An image's `media_type` is not the format of its bytes.",
    cause: "The type was taken from a file name, or stayed the same when the image was converted.",
    mend: "Take the type from the first bytes. `fix` does.",
    wording: &["<field>: The image was specified using the <stated> media type, but the image \
        appears to be a <real> image"],
    fragments: &["Image does not match the provided media type"],
    evidence: "A published log of live calls, and many public reports.",
    checks: &[Check::Block(BlockKind::Image, check)],
    ..Rule::ERROR
};

fn check(context: &Context<'_>, block: &Item<'_>, report: &mut Report<'_>) {
    if let Some(image) = Image::of(block.node)
        && let Some(real) = image.media_type()
        && let Some(stated) = image.source.get_str("media_type")
        && stated != real
        && MEDIA_TYPES.contains(&&*stated)
    {
        report
            .add(&RULE, image.source, format!("this image is {real}, not {stated}"))
            .fill(stated)
            .fill(real)
            // The Claude 3 models were recorded taking this.
            .certain_if(
                context.request.is_for_claude() && !context.request.model_id().contains("claude-3"),
            )
            .safe_fix(
                format!("corrected the media type to {real}"),
                [Edit::set(image.source, "media_type", quote(real))],
            );
    }
}
