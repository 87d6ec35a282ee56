//! Images and documents.

mod bad_image;
mod citations_conflict;
mod image_too_large;
mod image_type_mismatch;
mod too_many_media;

use crate::Rule;

pub(super) static RULES: &[&Rule] = &[
    &image_type_mismatch::RULE,
    &bad_image::RULE,
    &image_too_large::RULE,
    &too_many_media::RULE,
    &citations_conflict::RULE,
];
