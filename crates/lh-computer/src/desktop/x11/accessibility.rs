//! A window as text, through AT-SPI: the tree of widgets that programs offer to screen readers.

use std::time::{Duration, Instant};

use super::bus::Argument::{Int, Text, Unsigned};
use super::bus::{Argument, Bus, Object, Reply};
use crate::desktop::{Element, Reading, Window};
use crate::error::{Error, Result};
use crate::geometry::{Point, Rect, Size};

const TIME: Duration = Duration::from_secs(30);
const MOST_BYTES: usize = 24_000;
const LONGEST_TEXT: i32 = 8_000;
const DEEPEST: usize = 80;
/// A sheet has billions of cells. What has more children than this is read by where they lie.
const MOST_CHILDREN: i32 = 500;
const ON_SCREEN: Argument<'_> = Unsigned(0);

/// Bits of a set of states.
const ACTIVE: u32 = 1;
const ENABLED: u32 = 8;
const SENSITIVE: u32 = 24;
const SHOWING: u32 = 25;
const TOLD: [(u32, &str); 5] = [(4, "checked"), (10, "expanded"), (12, "focused"), (20, "pressed"), (23, "selected")];

/// `is_active` says whether the window has been given the keyboard.
pub(super) fn read(address: &str, window: &Window, is_active: bool) -> Result<Reading> {
    let instead = "take a screenshot, and zoom";
    let bus = Bus::connect(address).map_err(|_| {
        Error::failed("this screen has no accessibility bus, which takes the packages at-spi2-core and dbus")
            .with_hint(instead)
    })?;
    let mut walk = Walk { bus, reading: Reading::default(), bytes: 0, deadline: Instant::now() + TIME };
    let frame = walk.frame_of(window, is_active);
    let frame = frame.ok_or_else(|| Error::failed("its program does not describe this window").with_hint(instead))?;
    walk.visit(&frame, Point { x: 0, y: 0 }, None, 0);
    Ok(walk.reading)
}

struct Walk {
    bus: Bus,
    reading: Reading,
    bytes: usize,
    deadline: Instant,
}

impl Walk {
    /// Widgets come and go, and each has only some of the interfaces, so a refusal is no fault.
    fn ask(&mut self, object: &Object, method: &str, arguments: &[Argument<'_>]) -> Option<Reply> {
        if self.bytes > MOST_BYTES || Instant::now() > self.deadline {
            self.reading.is_cut = true;
            return None;
        }
        let reply = self.bus.call(object, method, arguments);
        self.reading.is_cut |= reply.is_err();
        reply.ok()?
    }

    fn property(&mut self, object: &Object, interface: &str, name: &str) -> Option<Reply> {
        let mut reply = self.ask(object, "org.freedesktop.DBus.Properties.Get", &[Text(interface), Text(name)])?;
        reply.signature().map(|_| reply)
    }

    fn name(&mut self, object: &Object) -> Option<String> {
        self.property(object, "org.a11y.atspi.Accessible", "Name")?.text()
    }

    fn role(&mut self, object: &Object) -> Option<String> {
        self.ask(object, "org.a11y.atspi.Accessible.GetRoleName", &[])?.text()
    }

    fn text(&mut self, object: &Object) -> Option<String> {
        let length = self.property(object, "org.a11y.atspi.Text", "CharacterCount")?.int().filter(|&n| n > 0)?;
        self.reading.is_cut |= length > LONGEST_TEXT;
        let text = self.ask(object, "org.a11y.atspi.Text.GetText", &[Int(0), Int(length.min(LONGEST_TEXT))])?.text()?;
        // This character stands for a child.
        Some(text.replace('\u{fffc}', "").trim().into())
    }

    fn states(&mut self, object: &Object) -> Option<u32> {
        let mut words = self.ask(object, "org.a11y.atspi.Accessible.GetState", &[])?;
        words.unsigned().and_then(|_length| words.unsigned())
    }

    fn place(&mut self, object: &Object) -> Option<Rect> {
        let mut reply = self.ask(object, "org.a11y.atspi.Component.GetExtents", &[ON_SCREEN])?;
        let [x, y, width, height] = [(); 4].map(|()| i16::try_from(reply.int()?).ok());
        let length = |length: Option<i16>| u32::try_from(length?).ok().filter(|&length| length > 0);
        let size = Size { width: length(width)?, height: length(height)? };
        Some(Rect { corner: Point { x: x?.into(), y: y?.into() }, size })
    }

    /// `None` if there are too many to list.
    fn children(&mut self, object: &Object) -> Option<Vec<Object>> {
        let count = self.property(object, "org.a11y.atspi.Accessible", "ChildCount").and_then(|mut it| it.int());
        let count = Some(count.unwrap_or(0)).filter(|count| (0..=MOST_CHILDREN).contains(count))?;
        let child = |index| self.ask(object, "org.a11y.atspi.Accessible.GetChildAtIndex", &[Int(index)])?.object();
        Some((0..count).filter_map(child).collect())
    }

    /// X and AT-SPI share no id, so a window is known by its title, its place and its focus.
    fn frame_of(&mut self, window: &Window, is_active: bool) -> Option<Object> {
        let registry = Object("org.a11y.atspi.Registry".into(), "/org/a11y/atspi/accessible/root".into());
        let programs = self.children(&registry)?;
        let frames = Vec::from_iter(programs.iter().filter_map(|program| self.children(program)).flatten());
        let likeness = |frame: Object| {
            let states = self.states(&frame).filter(|&states| has(states, SHOWING))?;
            let is_named = self.name(&frame).is_some_and(|name| !name.is_empty() && name.starts_with(&window.title));
            let is_there = self.place(&frame) == Some(window.place);
            (is_named || is_there).then_some(((is_named, is_there, has(states, ACTIVE) == is_active), frame))
        };
        let best = frames.into_iter().filter_map(likeness).max_by_key(|(likeness, _)| *likeness);
        self.reading.is_cut = false;
        best.map(|(_, frame)| frame)
    }

    /// `shift` corrects the places that a program gives. `frame` is the true place of a parent with no other child.
    fn visit(&mut self, object: &Object, mut shift: Point, frame: Option<Rect>, depth: usize) {
        let Some(states) = self.states(object).filter(|&states| has(states, SHOWING) && depth < DEEPEST) else {
            return;
        };
        let said = self.place(object);
        // LibreOffice keeps a hidden copy of its menu bar, and places its own widgets as if the shown one took no room.
        if said.is_none() && self.role(object).is_some_and(|role| role == "menu bar") {
            return;
        }
        if let Some((said, frame)) = said.zip(frame).filter(|(said, frame)| said.size == frame.size) {
            shift = Point { x: frame.corner.x - said.corner.x, y: frame.corner.y - said.corner.y };
        }
        let (place, text) = (said.map(|said| shifted(said, shift)), self.text(object).unwrap_or_default());
        self.describe(object, states, text, place);
        match self.children(object) {
            Some(children) => {
                let frame = place.filter(|_| children.len() == 1);
                children.iter().for_each(|child| self.visit(child, shift, frame, depth + 1));
            }
            None => self.reading.is_cut |= self.visit_cells(object, shift).is_none(),
        }
    }

    /// The cells in sight that hold something, row by row.
    fn visit_cells(&mut self, table: &Object, shift: Point) -> Option<()> {
        let end = |Rect { corner, size }| (corner.x + size.width.cast_signed(), corner.y + size.height.cast_signed());
        let area = self.place(table)?;
        let ((right, bottom), mut y) = (end(area), area.corner.y + 1);
        while y < bottom {
            let (mut x, mut next_row) = (area.corner.x + 1, bottom);
            while x < right {
                let at = [Int(x), Int(y), ON_SCREEN];
                let cell = self.ask(table, "org.a11y.atspi.Component.GetAccessibleAtPoint", &at)?.object()?;
                let Some(place) = self.place(&cell) else { break };
                let (cell_right, cell_bottom) = end(place);
                if let Some(text) = self.text(&cell) {
                    let states = self.states(&cell)?;
                    self.describe(&cell, states, text, Some(shifted(place, shift)));
                }
                (x, next_row) = (cell_right.max(x) + 1, next_row.min(cell_bottom.max(y) + 1));
            }
            y = next_row;
        }
        Some(())
    }

    /// Leaves out what only holds other widgets.
    fn describe(&mut self, object: &Object, states: u32, text: String, place: Option<Rect>) -> Option<()> {
        let name = self.name(object).unwrap_or_default().trim().to_owned();
        let mut told = Vec::from_iter(TOLD.iter().filter(|(bit, _)| has(states, *bit)).map(|(_, word)| *word));
        if name.is_empty() && text.is_empty() && told.is_empty() {
            return None;
        }
        told.extend((!has(states, ENABLED) && !has(states, SENSITIVE)).then_some("disabled"));
        let role = self.role(object)?;
        let middle = place.map(|Rect { corner, size }| Point {
            x: corner.x + size.width.cast_signed() / 2,
            y: corner.y + size.height.cast_signed() / 2,
        });
        let text = if text == name { String::new() } else { text };
        self.bytes += role.len() + name.len() + text.len() + 16;
        self.reading.elements.push(Element { role, name, text, states: told, middle });
        Some(())
    }
}

fn has(states: u32, bit: u32) -> bool {
    states >> bit & 1 == 1
}

fn shifted(place: Rect, by: Point) -> Rect {
    Rect { corner: Point { x: place.corner.x + by.x, y: place.corner.y + by.y }, ..place }
}
