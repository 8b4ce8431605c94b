//! The clipboard's text. X stores none: whoever copied last hands it to each program that asks.
//!
//! The clipboard crates find their display in this process's environment, which a library must not read.

use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, ConnectionExt as _, EventMask, PropMode, SELECTION_NOTIFY_EVENT, SelectionNotifyEvent,
    SelectionRequestEvent,
};
use x11rb::wrapper::ConnectionExt as _;

use super::fault::Result;
use super::windows::poll;
use super::{Atoms, X11};
use crate::error::Error;

const ANSWERING: Duration = Duration::from_secs(20);

/// Empty if it holds no text. `x11` must be a connection of its own, whose end removes the window.
pub(super) fn read(x11: &X11) -> Result<String> {
    let Atoms { CLIPBOARD, UTF8_STRING, INCR, .. } = x11.atoms;
    let window = x11.hidden_window()?;
    x11.connection.convert_selection(window, CLIPBOARD, UTF8_STRING, CLIPBOARD, x11rb::CURRENT_TIME)?.check()?;
    let answer = || Ok(x11.connection.poll_for_event()?.filter(|event| matches!(event, Event::SelectionNotify(_))));
    poll(ANSWERING, answer)?.ok_or_else(|| Error::failed("the program that holds the clipboard does not answer"))?;
    let text = x11.connection.get_property(true, window, CLIPBOARD, AtomEnum::ANY, 0, u32::MAX / 4)?.reply()?;
    if text.type_ == INCR {
        return Err(Error::failed("the clipboard holds too much to read").with_hint("copy a smaller part").into());
    }
    Ok(String::from_utf8_lossy(&text.value).into())
}

/// Takes the clipboard, and serves `text` until another program does.
pub(super) fn offer(x11: X11, text: String) -> Result<()> {
    x11.connection.set_selection_owner(x11.hidden_window()?, x11.atoms.CLIPBOARD, x11rb::CURRENT_TIME)?.check()?;
    let serve = move || {
        loop {
            match x11.connection.wait_for_event() {
                // The program that asked may have gone since.
                Ok(Event::SelectionRequest(request)) => drop(answer(&x11, &request, &text)),
                Ok(Event::SelectionClear(_)) | Err(_) => return,
                Ok(_) => {}
            }
        }
    };
    std::thread::Builder::new().name("lh-clipboard".into()).spawn(serve).map_err(Error::failed)?;
    Ok(())
}

fn answer(x11: &X11, request: &SelectionRequestEvent, text: &str) -> Result<()> {
    let SelectionRequestEvent { time, requestor, selection, target, mut property, .. } = *request;
    let (Atoms { TARGETS, UTF8_STRING, .. }, connection) = (x11.atoms, &x11.connection);
    if target == TARGETS {
        connection.change_property32(
            PropMode::REPLACE,
            requestor,
            property,
            AtomEnum::ATOM,
            &[TARGETS, UTF8_STRING],
        )?;
    } else if target == UTF8_STRING {
        connection.change_property8(PropMode::REPLACE, requestor, property, UTF8_STRING, text.as_bytes())?;
    } else {
        property = x11rb::NONE;
    }
    let response_type = SELECTION_NOTIFY_EVENT;
    let done = SelectionNotifyEvent { response_type, sequence: 0, time, requestor, selection, target, property };
    Ok(connection.send_event(false, requestor, EventMask::NO_EVENT, done)?.check()?)
}
