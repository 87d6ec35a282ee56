//! From pixels to an image for the model.

use fast_image_resize::images::{TypedImage, TypedImageRef};
use fast_image_resize::pixels::U8x3;
use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};

use super::Size;
use crate::toolset::{JPEG_QUALITY, MAX_PNG_BYTES, Result};

/// Scales RGB `pixels` from `size` to `shown`, and encodes them.
pub(super) fn encode(mut pixels: Vec<u8>, size: Size, shown: Size) -> Result<Vec<u8>> {
    let [width, height] = shown;
    if size != shown {
        let whole = TypedImageRef::<U8x3>::from_buffer(size[0], size[1], &pixels)?;
        let mut scaled = vec![0; width as usize * height as usize * 3];
        let mut target = TypedImage::from_buffer(width, height, &mut scaled)?;
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        Resizer::new().resize_typed(&whole, &mut target, &options)?;
        pixels = scaled;
    }

    let mut image = Vec::new();
    let mut encoder = png::Encoder::new(&mut image, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    if image.len() > MAX_PNG_BYTES {
        image.clear();
        let encoder = jpeg_encoder::Encoder::new(&mut image, JPEG_QUALITY);
        encoder.encode(
            &pixels,
            width.try_into()?,
            height.try_into()?,
            jpeg_encoder::ColorType::Rgb,
        )?;
    }
    Ok(image)
}
