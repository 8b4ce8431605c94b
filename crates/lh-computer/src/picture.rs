//! From captured pixels to the picture that a model sees.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::geometry::{Rect, Size};

const CHANNELS: usize = 3;

/// A picture of the real screen.
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[non_exhaustive]
pub struct Screenshot {
    /// The picture, as a PNG file.
    #[debug(skip)]
    pub png: Vec<u8>,
    /// Its size, after scaling.
    pub size: Size,
    /// Whether it shows only a region, enlarged.
    pub zoomed: bool,
}

/// Rows of red, green and blue bytes.
pub(crate) struct Frame {
    size: Size,
    rgb: Vec<u8>,
}

impl Frame {
    pub(crate) fn new(size: Size, rgb: Vec<u8>) -> Result<Self> {
        let is_whole = !rgb.is_empty() && rgb.len() == size.width as usize * size.height as usize * CHANNELS;
        is_whole.then_some(Self { size, rgb }).ok_or_else(|| Error::failed("the screen gave an incomplete picture"))
    }

    /// Whether the two differ by no more than a blinking cursor does.
    pub(crate) fn resembles(&self, other: &Self) -> bool {
        const RUN: usize = 64 * CHANNELS;
        const CURSOR: usize = 64;
        let mut differing = self.rgb.chunks(RUN).zip(other.rgb.chunks(RUN)).filter(|(one, other)| one != other);
        self.size == other.size && differing.nth(CURSOR).is_none()
    }

    /// All of it, at the size `shown`.
    pub(crate) fn whole(&self, shown: Size) -> Result<Screenshot> {
        let png = match shown == self.size {
            true => encode(&self.rgb, shown),
            false => encode(&self.resampled(self.size.whole(), shown), shown),
        };
        Ok(Screenshot { png: png?, size: shown, zoomed: false })
    }

    /// A region of the picture that [`Frame::whole`] gives, with all the detail that was captured.
    pub(crate) fn region(&self, region: Rect, shown: Size) -> Result<Screenshot> {
        let Some(source) = region.clipped(shown).map(|region| region.mapped(shown, self.size)) else {
            return Err(Error::arguments(format!("the region is outside the screenshot, which is {shown}"))
                .with_hint("give [left, top, right, bottom] in pixels of the screenshot"));
        };
        let size = source.size.zoomed();
        Ok(Screenshot { png: encode(&self.resampled(source, size), size)?, size, zoomed: true })
    }

    /// Each new pixel is the mean of the area that it covers, so that thin strokes of text survive.
    fn resampled(&self, source: Rect, to: Size) -> Vec<u8> {
        let (left, width) = (source.corner.x as usize * CHANNELS, source.size.width as usize * CHANNELS);
        let stride = self.size.width as usize * CHANNELS;
        let columns = Vec::from_iter((0..to.width).map(|x| Cover::of(x, source.size.width, to.width)));
        let mut rgb = Vec::with_capacity(to.width as usize * to.height as usize * CHANNELS);
        let mut blended = vec![0.0; width];
        for y in 0..to.height {
            blended.fill(0.0);
            let rows = Cover::of(y, source.size.height, to.height);
            for (row, weight) in rows.pixels.zip(rows.weights) {
                let row = &self.rgb[(source.corner.y as usize + row) * stride + left..][..width];
                blended.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f32::from(value) * weight);
            }
            for column in &columns {
                let mut sum = [0.5; CHANNELS];
                for (x, weight) in column.pixels.clone().zip(&column.weights) {
                    let at = x * CHANNELS;
                    sum = [
                        sum[0] + blended[at] * weight,
                        sum[1] + blended[at + 1] * weight,
                        sum[2] + blended[at + 2] * weight,
                    ];
                }
                rgb.extend_from_slice(&[sum[0] as u8, sum[1] as u8, sum[2] as u8]);
            }
        }
        rgb
    }
}

/// The old pixels under one new pixel, along one axis, and the share of each.
struct Cover {
    pixels: Range<usize>,
    weights: Vec<f32>,
}

impl Cover {
    fn of(pixel: u32, old: u32, new: u32) -> Self {
        // In units of which an old pixel has `new`, and a new pixel `old`.
        let (old, new) = (old as usize, new as usize);
        let (start, end) = (pixel as usize * old, (pixel as usize + 1) * old);
        let pixels = start / new..end.div_ceil(new);
        let share = |at: usize| (end.min((at + 1) * new) - start.max(at * new)) as f32 / old as f32;
        Self { weights: pixels.clone().map(share).collect(), pixels }
    }
}

fn encode(rgb: &[u8], size: Size) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width, size.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Balanced);
    encoder.set_filter(png::Filter::Up);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(rgb).and(writer.finish()));
    written.map_err(|cause| Error::failed(format!("cannot encode the screenshot: {cause}")))?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Point;

    fn grey(width: u32, values: &[u8]) -> Frame {
        let size = Size { width, height: values.len() as u32 / width };
        Frame::new(size, values.iter().flat_map(|&value| [value; 3]).collect()).unwrap()
    }

    #[test]
    fn shrinking_averages_the_covered_area() {
        let frame = grey(3, &[0, 90, 255, 0, 90, 255]);
        assert_eq!(frame.resampled(frame.size.whole(), Size { width: 2, height: 1 }), [30, 30, 30, 200, 200, 200]);
    }

    #[test]
    fn a_region_is_cut_out_and_enlarged() {
        let frame = grey(2, &[1, 2, 3, 4]);
        let last = Rect { corner: Point { x: 1, y: 1 }, size: Size { width: 9, height: 9 } };
        let size = Size { width: 4, height: 4 };
        let expected = Screenshot { png: encode(&[4; 48], size).unwrap(), size, zoomed: true };
        assert_eq!(frame.region(last, frame.size).unwrap(), expected);

        let beyond = Rect { corner: Point { x: 2, y: 0 }, ..last };
        assert!(frame.region(beyond, frame.size).unwrap_err().to_string().contains("which is 2x2"));
    }
}
