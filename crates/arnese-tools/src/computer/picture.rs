//! From pixels to an image for the model.

use rgb::FromSlice;

use super::Size;
use crate::toolset::{JPEG_QUALITY, MAX_PNG_BYTES, Result};

/// Scales RGB `pixels` from `size` to `shown`, and encodes them.
pub(super) fn encode(mut pixels: Vec<u8>, size: Size, shown: Size) -> Result<Vec<u8>> {
    let [width, height] = shown;
    if size != shown {
        let [from, to] = [size, shown].map(|size| size.map(|side| side as usize));
        let mut scaled = vec![0; to[0] * to[1] * 3];
        resize::new(from[0], from[1], to[0], to[1], resize::Pixel::RGB8, resize::Type::Triangle)?
            .resize(pixels.as_rgb(), scaled.as_rgb_mut())?;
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
