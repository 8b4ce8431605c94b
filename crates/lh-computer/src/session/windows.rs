//! Finding, listing, reading and arranging windows.

use std::fmt::Write;

use serde_json::json;

use crate::desktop::{Desktop, Element, Window};
use crate::error::{Error, Result};
use crate::geometry::{Rect, Size};
use crate::tools::{Arrangement, WindowChoice};

/// JSON, so that a title cannot pass for another window or for words of the server.
fn line(Window { id, title, app, place, is_focused }: &Window, screen: Size) -> String {
    let Rect { corner, size } = place.mapped(screen, screen.shown());
    let window = json!({
        "id": id, "title": title, "app": app, "x": corner.x, "y": corner.y,
        "width": size.width, "height": size.height, "focused": is_focused,
    });
    window.to_string()
}

pub(super) fn list(desktop: &mut dyn Desktop) -> Result<String> {
    let screen = desktop.size()?;
    let lines = Vec::from_iter(desktop.windows()?.iter().map(|window| line(window, screen)));
    Ok(if lines.is_empty() { "No window is open.".into() } else { lines.join("\n") })
}

pub(super) fn matching(desktop: &mut dyn Desktop, choice: &WindowChoice) -> Result<Vec<Window>> {
    let mut windows = desktop.windows()?;
    match choice {
        WindowChoice::Front => windows.truncate(1),
        WindowChoice::Id(id) => windows.retain(|window| window.id == *id),
        WindowChoice::Title(title) if windows.iter().any(|window| window.title == *title) => {
            windows.retain(|window| window.title == *title);
        }
        WindowChoice::Title(title) => {
            let holds = |text: &str| text.to_lowercase().contains(&title.to_lowercase());
            windows.retain(|window| holds(&window.title) || holds(&window.app));
        }
    }
    Ok(windows)
}

fn choose(desktop: &mut dyn Desktop, choice: &WindowChoice) -> Result<Window> {
    let fault = match <[_; 1]>::try_from(matching(desktop, choice)?) {
        Ok([window]) => return Ok(window),
        Err(none) if none.is_empty() => "no window matches",
        Err(_) => "several windows match",
    };
    Err(Error::arguments(fault).with_hint(format!("give the `id` of an open window:\n{}", list(desktop)?)))
}

pub(super) fn arrange(desktop: &mut dyn Desktop, choice: &WindowChoice, how: Arrangement) -> Result<String> {
    let (window, screen) = (choose(desktop, choice)?, desktop.size()?);
    let on_screen = |place: Rect| place.mapped(screen.shown(), screen);
    let place = match how {
        Arrangement::Focus => return desktop.focus(window.id).map(|()| format!("Focused {}.", json!(window.title))),
        Arrangement::Move(corner) => Some(Rect { corner: corner.mapped(screen.shown(), screen), ..window.place }),
        Arrangement::Resize(size) => Some(Rect { size: on_screen(size.whole()).size, ..window.place }),
        Arrangement::Maximize => None,
    };
    desktop.place(window.id, place)?;
    Ok(line(&choose(desktop, &WindowChoice::Id(window.id))?, screen))
}

/// The program's words are quoted, so that they cannot pass for the server's.
pub(super) fn read(desktop: &mut dyn Desktop, choice: &WindowChoice) -> Result<String> {
    let (window, screen) = (choose(desktop, choice)?, desktop.size()?);
    let reading = desktop.read(&window)?;
    let mut page = line(&window, screen);
    for Element { role, name, text, states, middle } in reading.elements {
        let _ = write!(page, "\n{} {}", lh_core::text::one_line(&role, 40), json!(name));
        page.extend((!text.is_empty()).then(|| format!(" = {}", json!(text))));
        page.extend(middle.map(|middle| format!(" {}", middle.mapped(screen, screen.shown()))));
        page.extend(states.iter().map(|state| format!(" {state}")));
    }
    Ok(if reading.is_cut { page + "\nThere is more, which was not read." } else { page })
}
