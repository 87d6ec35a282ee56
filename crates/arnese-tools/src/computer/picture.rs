//! From pixels to an image for the model.

use fast_image_resize::images::Image;
use fast_image_resize::{FilterType, PixelType, ResizeAlg, ResizeOptions, Resizer};

use super::Size;
use crate::toolset::{JPEG_QUALITY, MAX_PNG_BYTES, Result};

/// Scales RGB `pixels` from `size` to `shown`, and encodes them.
pub(super) fn encode(mut pixels: Vec<u8>, size: Size, shown: Size) -> Result<Vec<u8>> {
    let [width, height] = shown;
    if size != shown {
        let whole = Image::from_vec_u8(size[0], size[1], pixels, PixelType::U8x3)?;
        let mut scaled = Image::new(width, height, PixelType::U8x3);
        let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
        Resizer::new().resize(&whole, &mut scaled, &options)?;
        pixels = scaled.into_vec();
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
