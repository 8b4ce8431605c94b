//! Windows and the focus, with a window manager or without one.
//!
//! Without one, nobody gives a window the keyboard. So a click raises and focuses its window, and
//! keys go to the topmost, which is where a new dialog appears.

use std::time::{Duration, Instant};

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux, ConnectionExt as _, EventMask,
    GetPropertyReply, InputFocus, MapState, StackMode, Window as Id, WindowClass,
};

use super::fault::Result;
use super::{Atoms, X11};
use crate::desktop::Window;
use crate::error::{Error, ErrorKind};
use crate::geometry::{Point, Rect, Size};

const POLL: Duration = Duration::from_millis(2);
const ACTIVATING: Duration = Duration::from_secs(10);
/// In units of four bytes.
const LONGEST_PROPERTY: u32 = 1024;

/// What came of asking a program whether it has read its events.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pong {
    Answered,
    /// It does not know the question, or its window has closed.
    CannotAnswer,
    Late,
}

impl X11 {
    pub(super) fn describe_windows(&self) -> Result<Vec<Window>> {
        let stack = self.stack()?;
        let focused = if self.has_manager()? { self.focus_chain()? } else { Vec::from_iter(stack.first().copied()) };
        let describe = |id| {
            let geometry = self.connection.get_geometry(id)?.reply()?;
            let corner = self.connection.translate_coordinates(id, self.screen.root, 0, 0)?.reply()?;
            let place = Rect {
                corner: Point { x: corner.dst_x.into(), y: corner.dst_y.into() },
                size: Size { width: geometry.width.into(), height: geometry.height.into() },
            };
            let class = self.text(id, AtomEnum::WM_CLASS.into())?;
            let app = class.split('\0').rfind(|name| !name.is_empty()).unwrap_or_default().into();
            let title = match self.text(id, self.atoms._NET_WM_NAME)? {
                title if title.is_empty() => self.text(id, AtomEnum::WM_NAME.into())?,
                title => title,
            };
            Ok(Window { id, title, app, place, is_focused: focused.contains(&id) })
        };
        stack.into_iter().filter_map(|id| unless_closed(describe(id)).transpose()).collect()
    }

    pub(super) fn activate(&self, window: Id) -> Result<()> {
        if !self.has_manager()? {
            return self.raise_and_focus(window);
        }
        // Source 2 is a pager, which a manager obeys without suspecting a theft of the focus.
        self.ask_manager(window, self.atoms._NET_ACTIVE_WINDOW, [2, x11rb::CURRENT_TIME, 0, 0, 0])?;
        // The window may have the focus already, while the manager is about to give it to a new one.
        self.wait_for_manager()?;
        poll(ACTIVATING, || Ok(self.focus_chain()?.contains(&window).then_some(())))?.ok_or_else(|| {
            Error::failed("the window manager did not focus the window")
                .with_hint("a dialog may be in its way: take a screenshot, and click on what you need")
                .into()
        })
    }

    pub(super) fn ask_manager(&self, window: Id, request: Atom, data: [u32; 5]) -> Result<()> {
        let request = ClientMessageEvent::new(32, window, request, data);
        let to_manager = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        Ok(self.connection.send_event(false, self.screen.root, to_manager, request)?.check()?)
    }

    /// A manager reads requests in order, so once it has resized a hidden window it has dealt with all before.
    pub(super) fn wait_for_manager(&self) -> Result<()> {
        let hidden = self.hidden_window()?;
        self.connection.configure_window(hidden, &ConfigureWindowAux::new().width(2))?;
        let resized = poll(ACTIVATING, || Ok((self.connection.get_geometry(hidden)?.reply()?.width > 1).then_some(())));
        self.connection.destroy_window(hidden)?;
        resized.map(drop)
    }

    pub(super) fn focus_under_pointer(&self) -> Result<()> {
        if !self.has_manager()? {
            let window = self.query_pointer()?.child;
            if self.stack()?.contains(&window) {
                unless_closed(self.raise_and_focus(window))?;
            }
        }
        Ok(())
    }

    pub(super) fn focus_topmost(&self) -> Result<()> {
        if !self.has_manager()? {
            let nowhere = || {
                Error::failed("no window is open to take the keys")
                    .with_hint("start the program, and wait for its window")
            };
            unless_closed(self.raise_and_focus(*self.stack()?.first().ok_or_else(nowhere)?))?;
        }
        Ok(())
    }

    /// The topmost window is not raised again, since that would bury its open menu.
    fn raise_and_focus(&self, window: Id) -> Result<()> {
        if self.stack()?.first() != Some(&window) {
            self.connection
                .configure_window(window, &ConfigureWindowAux::new().stack_mode(StackMode::ABOVE))?
                .check()?;
        }
        if !self.focus_chain()?.contains(&window) {
            self.connection.set_input_focus(InputFocus::POINTER_ROOT, window, x11rb::CURRENT_TIME)?.check()?;
        }
        Ok(())
    }

    /// Programs read their events in order, so an answer proves that earlier input was taken in.
    pub(super) fn ping_focused(&mut self, limit: Duration) -> Result<Pong> {
        self.pings = self.pings.wrapping_add(1);
        let listen = |mask| -> Result<()> {
            let attributes = ChangeWindowAttributesAux::new().event_mask(mask);
            Ok(self.connection.change_window_attributes(self.screen.root, &attributes)?.check()?)
        };
        listen(EventMask::SUBSTRUCTURE_NOTIFY)?;
        let pong = unless_closed(self.exchange_ping(limit));
        listen(EventMask::NO_EVENT)?;
        Ok(pong?.unwrap_or(Pong::CannotAnswer))
    }

    fn exchange_ping(&self, limit: Duration) -> Result<Pong> {
        let Atoms { WM_PROTOCOLS, _NET_WM_PING, .. } = self.atoms;
        let answers =
            |&window: &Id| self.numbers(window, WM_PROTOCOLS).is_ok_and(|known| known.contains(&_NET_WM_PING));
        let Some(window) = self.focus_chain()?.into_iter().find(answers) else { return Ok(Pong::CannotAnswer) };
        let question = [_NET_WM_PING, self.pings, window, 0, 0];
        let ping = ClientMessageEvent::new(32, window, WM_PROTOCOLS, question);
        self.connection.send_event(false, window, EventMask::NO_EVENT, ping)?.check()?;
        let pong = poll(limit, || {
            while let Some(event) = self.connection.poll_for_event()? {
                if matches!(event, Event::ClientMessage(answer) if answer.data.as_data32()[..3] == question[..3]) {
                    return Ok(Some(Pong::Answered));
                }
            }
            Ok((!self.is_shown(window)?).then_some(Pong::CannotAnswer))
        });
        Ok(pong?.unwrap_or(Pong::Late))
    }

    pub(super) fn has_manager(&self) -> Result<bool> {
        let root = self.connection.get_window_attributes(self.screen.root)?.reply()?;
        Ok(root.all_event_masks.contains(EventMask::SUBSTRUCTURE_REDIRECT))
    }

    /// The programs' windows from front to back, without menus and tooltips.
    fn stack(&self) -> Result<Vec<Id>> {
        let listed = self.property(self.screen.root, self.atoms._NET_CLIENT_LIST_STACKING)?;
        let mut windows = Vec::new();
        match listed.value32() {
            Some(managed) if self.has_manager()? => windows.extend(managed),
            _ => {
                for window in self.connection.query_tree(self.screen.root)?.reply()?.children {
                    windows.extend((unless_closed(self.is_shown(window))? == Some(true)).then_some(window));
                }
            }
        }
        windows.reverse();
        Ok(windows)
    }

    pub(super) fn is_shown(&self, window: Id) -> Result<bool> {
        let attributes = self.connection.get_window_attributes(window)?.reply()?;
        let is_ordinary = attributes.class == WindowClass::INPUT_OUTPUT && !attributes.override_redirect;
        if !(is_ordinary && attributes.map_state == MapState::VIEWABLE) {
            return Ok(false);
        }
        // Toolkits keep windows of one pixel for their own purposes.
        Ok(self.connection.get_geometry(window)?.reply()?.width > 1)
    }

    /// The window that has the keyboard, and those that hold it.
    pub(super) fn focus_chain(&self) -> Result<Vec<Id>> {
        let (mut chain, mut window) = (Vec::new(), self.connection.get_input_focus()?.reply()?.focus);
        while ![x11rb::NONE, InputFocus::POINTER_ROOT.into(), self.screen.root].contains(&window) {
            chain.push(window);
            let tree = unless_closed(self.connection.query_tree(window)?.reply().map_err(From::from))?;
            window = tree.map_or(x11rb::NONE, |tree| tree.parent);
        }
        Ok(chain)
    }

    fn property(&self, window: Id, name: Atom) -> Result<GetPropertyReply> {
        Ok(self.connection.get_property(false, window, name, AtomEnum::ANY, 0, LONGEST_PROPERTY)?.reply()?)
    }

    pub(super) fn bytes(&self, window: Id, name: Atom) -> Result<Vec<u8>> {
        Ok(self.property(window, name)?.value)
    }

    pub(super) fn numbers(&self, window: Id, name: Atom) -> Result<Vec<u32>> {
        Ok(self.property(window, name)?.value32().into_iter().flatten().collect())
    }

    /// Old programs write Latin-1.
    pub(super) fn text(&self, window: Id, name: Atom) -> Result<String> {
        let text = String::from_utf8(self.bytes(window, name)?);
        Ok(text.unwrap_or_else(|other| other.into_bytes().into_iter().map(char::from).collect()))
    }
}

/// A window can close between any two requests, and the display then refuses the second.
fn unless_closed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.0.kind() == ErrorKind::Failed => Ok(None),
        outcome => outcome.map(Some),
    }
}

pub(super) fn poll<T>(limit: Duration, mut look: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let deadline = Instant::now() + limit;
    loop {
        match look()? {
            None if Instant::now() < deadline => std::thread::sleep(POLL),
            found => return Ok(found),
        }
    }
}
