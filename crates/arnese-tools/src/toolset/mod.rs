//! What the browser and the computer share.

pub(crate) mod keys;

use std::time::Duration;

use arnese::{Call, Output};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// Why a driver failed. The model reads it, so say what it can do next.
pub type Error = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// With more than 20 images in a request, the API refuses any that is longer on a side.
const MAX_EDGE: u32 = 2000;
/// The API counts an image in square patches, and takes only so many.
const PATCH: u32 = 28;
const MAX_PATCHES: u32 = 4784;
/// Every later request repeats a screenshot, so a larger one is sent as a JPEG.
pub(crate) const MAX_PNG_BYTES: usize = 1_000_000;
pub(crate) const JPEG_QUALITY: u8 = 80;

/// A width and a height, in pixels.
pub type Size = [u32; 2];

/// The largest size of this shape, and no larger, that the API takes at any point of a run.
pub(crate) fn within_limits(size: Size) -> Size {
    let long = u64::from(size[0].max(size[1]).max(1));
    let scaled = |edge: u64| size.map(|side| ((u64::from(side) * edge / long) as u32).max(1));
    let fits =
        |[width, height]: &Size| width.div_ceil(PATCH) * height.div_ceil(PATCH) <= MAX_PATCHES;
    (1..=long.min(MAX_EDGE.into())).rev().map(scaled).find(fits).unwrap_or([1, 1])
}

/// A rectangle of a screenshot, and how much it can grow before it fills one.
pub(crate) struct Zoom {
    pub corner: [f64; 2],
    pub size: [f64; 2],
    pub factor: f64,
}

impl Zoom {
    pub(crate) fn new(region: [f64; 4], screenshot: Size) -> Result<Self> {
        let ([left, top, right, bottom], [width, height]) = (region, screenshot.map(f64::from));
        let size = [right - left, bottom - top];
        if left.min(top) < 0.0 || size[0].min(size[1]) < 1.0 || right > width || bottom > height {
            let wanted = "`region` must be [left, top, right, bottom]";
            return Err(format!("{wanted} within the {width}x{height} screenshot.").into());
        }
        Ok(Self { corner: [left, top], size, factor: (width / size[0]).min(height / size[1]) })
    }
}

pub(crate) fn on_screen([x, y]: [f64; 2], screenshot: Size) -> Result<[f64; 2]> {
    let [width, height] = screenshot.map(f64::from);
    if (0.0..width).contains(&x) && (0.0..height).contains(&y) {
        return Ok([x, y]);
    }
    Err(format!("({x}, {y}) is outside the {width}x{height} screenshot.").into())
}

/// Which way to scroll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Towards the top.
    Up,
    /// Towards the bottom.
    Down,
    /// Towards the left edge.
    Left,
    /// Towards the right edge.
    Right,
}

/// Reads a call as the variant of `T` that has the member's name.
pub(crate) fn action<T: DeserializeOwned>(call: &Call) -> Result<T, Output> {
    Call::new(call.name(), json!({call.name(): call.input::<Value>()?})).input()
}

/// The API does not hold the model to an input's bounds.
pub(crate) fn seconds(duration: f64, most: u64) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(duration).ok();
    let duration = duration.filter(|duration| *duration <= Duration::from_secs(most));
    Ok(duration.ok_or_else(|| format!("`duration` must be from 0 to {most} seconds."))?)
}

pub(crate) fn count(field: &str, count: u32, most: u32) -> Result<u32> {
    let count = Some(count).filter(|count| (1..=most).contains(count));
    Ok(count.ok_or_else(|| format!("`{field}` must be from 1 to {most}."))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_shrink_only_as_far_as_the_limits_ask() {
        assert_eq!(within_limits([1920, 1080]), [1920, 1080]);
        assert_eq!(within_limits([3840, 2160]), [2000, 1125]);
        assert_eq!(within_limits([1080, 2400]), [900, 2000]);
        assert_eq!(within_limits([2000, 2000]), [1932, 1932]);
        assert_eq!(within_limits([30_000, 2]), [2000, 1]);
    }
}
