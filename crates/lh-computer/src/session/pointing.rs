//! The mouse.

use std::thread::sleep;
use std::time::Duration;

use crate::desktop::{Button, Desktop};
use crate::error::{Error, Result};
use crate::geometry::Point;
use crate::keys::Key;
use crate::tools::Gesture;

/// Programs tell a drag from a click by the moves that they see on the way.
const DRAG_STEPS: i32 = 12;
const DRAG_PAUSE: Duration = Duration::from_millis(20);

pub(super) fn point(desktop: &mut dyn Desktop, at: Option<Point>, held: &[Key], gesture: Gesture) -> Result<String> {
    let screen = desktop.size()?;
    let shown = screen.shown();
    let on_screen = |point: Point| match shown.contains(point) {
        true => Ok(point.mapped(shown, screen)),
        false => Err(Error::arguments(format!("{point} is outside the screenshot, which is {shown}"))
            .with_hint("take a screenshot, and give a pixel of it")),
    };
    let start = at.map_or_else(|| desktop.pointer(), on_screen)?;
    let end = if let Gesture::Drag { to, .. } = gesture { on_screen(to)? } else { start };

    desktop.move_to(start)?;
    let outcome = held.iter().try_for_each(|&key| desktop.hold(key, true)).and_then(|()| match gesture {
        Gesture::Move => Ok("Moved to"),
        Gesture::Click { button, count } => {
            let click = |_| desktop.button(button, true).and_then(|()| desktop.button(button, false));
            (0..count).try_for_each(click).map(|()| "Clicked at")
        }
        Gesture::Drag { button, .. } => drag(desktop, button, start, end).map(|()| "Dragged to"),
        Gesture::Scroll { right, down } => desktop.scroll(right, down).map(|()| "Scrolled at"),
    });
    let released = held.iter().rev().map(|&key| desktop.hold(key, false)).fold(Ok(()), Result::and);
    let verb = outcome?;
    released.and_then(|()| desktop.settle())?;
    Ok(format!("{verb} {}.", end.mapped(screen, shown)))
}

fn drag(desktop: &mut dyn Desktop, button: Button, from: Point, to: Point) -> Result<()> {
    desktop.button(button, true)?;
    let moved = (1..=DRAG_STEPS).try_for_each(|step| {
        sleep(DRAG_PAUSE);
        let between = |from: i32, to: i32| from + (to - from) * step / DRAG_STEPS;
        desktop.move_to(Point { x: between(from.x, to.x), y: between(from.y, to.y) })
    });
    let arrived = moved.and_then(|()| desktop.settle());
    sleep(DRAG_PAUSE);
    arrived.and(desktop.button(button, false))
}
