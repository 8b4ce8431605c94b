//! Sizes and places, and how those of a screenshot map to those of the screen.

/// Model providers shrink larger pictures, and the model's coordinates would then miss.
const MOST_PIXELS: f64 = 1280.0 * 800.0;
const LONGEST_EDGE: f64 = 1568.0;
/// Enlarging a region further shows nothing more.
const MOST_ZOOM: f64 = 4.0;

/// A width and a height, in pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display("{width}x{height}")]
pub struct Size {
    /// From left to right.
    pub width: u32,
    /// From top to bottom.
    pub height: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
#[display("({x}, {y})")]
pub(crate) struct Point {
    pub(crate) x: i32,
    pub(crate) y: i32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Rect {
    pub(crate) corner: Point,
    pub(crate) size: Size,
}

impl Size {
    /// The size of a screenshot of a screen this large.
    pub(crate) fn shown(self) -> Self {
        self.fitted(1.0)
    }

    /// The size at which a region this large is shown.
    pub(crate) fn zoomed(self) -> Self {
        self.fitted(MOST_ZOOM)
    }

    fn fitted(self, most: f64) -> Self {
        let (width, height) = (f64::from(self.width), f64::from(self.height));
        let factor = most.min((MOST_PIXELS / (width * height)).sqrt()).min(LONGEST_EDGE / width.max(height));
        // The small addend keeps an exact fit from being rounded down.
        let scaled = |length: f64| ((length * factor + 1e-6) as u32).max(1);
        Self { width: scaled(width), height: scaled(height) }
    }

    pub(crate) fn contains(self, Point { x, y }: Point) -> bool {
        (0..i64::from(self.width)).contains(&x.into()) && (0..i64::from(self.height)).contains(&y.into())
    }

    pub(crate) fn whole(self) -> Rect {
        Rect { corner: Point { x: 0, y: 0 }, size: self }
    }
}

impl Point {
    /// The pixel of a picture of size `to` that lies under the middle of this pixel of one of size `from`.
    pub(crate) fn mapped(self, from: Size, to: Size) -> Self {
        let map =
            |at: i32, from: u32, to: u32| ((f64::from(at) + 0.5) * f64::from(to) / f64::from(from)).floor() as i32;
        Self { x: map(self.x, from.width, to.width), y: map(self.y, from.height, to.height) }
    }
}

impl Rect {
    /// The smallest rectangle of a picture of size `to` that covers this one of a picture of size `from`.
    pub(crate) fn mapped(self, from: Size, to: Size) -> Self {
        let map = |start: i32, length: u32, from: u32, to: u32| {
            let scaled = |at: f64| at * f64::from(to) / f64::from(from);
            let (start, end) = (scaled(start.into()).floor(), scaled(f64::from(start) + f64::from(length)).ceil());
            (start as i32, (end - start) as u32)
        };
        let (x, width) = map(self.corner.x, self.size.width, from.width, to.width);
        let (y, height) = map(self.corner.y, self.size.height, from.height, to.height);
        Self { corner: Point { x, y }, size: Size { width, height } }
    }

    /// The part of it that lies on a picture of this size.
    pub(crate) fn clipped(self, to: Size) -> Option<Self> {
        let clip = |start: i32, length: u32, limit: u32| {
            let end = (i64::from(start) + i64::from(length)).min(limit.into());
            let length = u32::try_from(end - i64::from(start.max(0))).ok().filter(|&length| length > 0)?;
            Some((start.max(0), length))
        };
        let (x, width) = clip(self.corner.x, self.size.width, to.width)?;
        let (y, height) = clip(self.corner.y, self.size.height, to.height)?;
        Some(Self { corner: Point { x, y }, size: Size { width, height } })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_large_screens_are_scaled() {
        let shown = |width, height| Size { width, height }.shown().to_string();
        assert_eq!(shown(1024, 768), "1024x768");
        assert_eq!(shown(1280, 800), "1280x800");
        assert_eq!(shown(2560, 1600), "1280x800");
        assert_eq!(shown(1920, 1080), "1349x758");
        assert_eq!(shown(3840, 1080), "1568x441");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_shown_pixel_maps_onto_the_screen_and_back(width in 1..9000_u32, height in 1..5000_u32, x in 0..1568_i32, y in 0..1568_i32) {
            let screen = Size { width, height };
            let shown = screen.shown();
            let point = Point { x: x % shown.width as i32, y: y % shown.height as i32 };
            let mapped = point.mapped(shown, screen);
            prop_assert!(screen.contains(mapped));
            prop_assert_eq!(mapped.mapped(screen, shown), point);

            let region = Rect { corner: point, size: screen }.clipped(shown).unwrap().mapped(shown, screen);
            prop_assert_eq!(region.clipped(screen), Some(region));
        }
    }
}
