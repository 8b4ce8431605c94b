//! Where windows lie. With no window manager, nobody else keeps them on the screen or maximises them.

use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::properties::WmSizeHints;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    Atom, AtomEnum, ChangeWindowAttributesAux, ConfigureWindowAux, ConnectionExt as _, EventMask, PropMode,
    Window as Id,
};
use x11rb::wrapper::ConnectionExt as _;

use super::X11;
use super::fault::Result;
use crate::Display;
use crate::error::Error;
use crate::geometry::{Point, Rect, Size};

/// The rest after a correction, so that a program which insists on its place takes no whole core.
const REST: Duration = Duration::from_millis(10);
/// Of `_NET_MOVERESIZE_WINDOW`: a pager gives all four numbers, and means the inside of the frame.
const WHOLE_PLACE: u32 = 2 << 12 | 0xf << 8 | 10;

/// Looks after a virtual screen's windows until it is dropped. It only watches and corrects, so a real
/// window manager can still take over.
#[derive(Debug)]
pub(crate) struct Caretaker(UnixStream);

impl Caretaker {
    /// Also tells the screen's programs the address of their accessibility bus.
    pub(crate) fn start(display: &Display, bus: Option<&str>) -> Result<Self, Error> {
        let x11 = X11::connect(display)?;
        x11.watch_root(bus)?;
        let socket = x11.connection.stream().as_fd().try_clone_to_owned().map_err(Error::failed)?;
        let work = move || {
            while let Ok(event) = x11.connection.wait_for_event() {
                // The window may have closed since.
                drop(x11.attend_to(&event));
            }
        };
        std::thread::Builder::new().name("lh-windows".into()).spawn(work).map_err(Error::failed)?;
        Ok(Self(socket.into()))
    }
}

impl Drop for Caretaker {
    fn drop(&mut self) {
        drop(self.0.shutdown(Shutdown::Both));
    }
}

impl X11 {
    /// Gives a window this place, or else the whole screen.
    pub(super) fn arrange(&self, window: Id, place: Option<Rect>) -> Result<()> {
        if !self.has_manager()? {
            self.set_state(window, &self.maximised(), place.is_none())?;
            return self.put(window, place);
        }
        let [across, down] = self.maximised();
        self.ask_manager(window, self.atoms._NET_WM_STATE, [place.is_none().into(), across, down, 2, 0])?;
        if let Some(Rect { corner, size }) = place {
            let request = [WHOLE_PLACE, corner.x.cast_unsigned(), corner.y.cast_unsigned(), size.width, size.height];
            self.ask_manager(window, self.atoms._NET_MOVERESIZE_WINDOW, request)?;
        }
        self.wait_for_manager()
    }

    fn watch_root(&self, bus: Option<&str>) -> Result<()> {
        let (root, name) = (self.screen.root, self.atoms.AT_SPI_BUS);
        if let Some(bus) = bus {
            self.connection.change_property8(PropMode::REPLACE, root, name, AtomEnum::STRING, bus.as_bytes())?;
        }
        let events = ChangeWindowAttributesAux::new().event_mask(EventMask::SUBSTRUCTURE_NOTIFY);
        Ok(self.connection.change_window_attributes(root, &events)?.check()?)
    }

    fn attend_to(&self, event: &Event) -> Result<()> {
        let window = match event {
            Event::MapNotify(event) => event.window,
            Event::ConfigureNotify(event) => event.window,
            Event::ClientMessage(event) if event.type_ == self.atoms._NET_WM_STATE => event.window,
            _ => return Ok(()),
        };
        if self.has_manager()? {
            return Ok(());
        }
        let fills = [&self.maximised()[..], &[self.atoms._NET_WM_STATE_FULLSCREEN]].concat();
        let state = || self.numbers(window, self.atoms._NET_WM_STATE);
        if let Event::ClientMessage(request) = event {
            let [action, first, second, ..] = request.data.as_data32();
            let is_on = action == 1 || (action == 2 && !state()?.contains(&first));
            self.set_state(
                window,
                &Vec::from_iter([first, second].into_iter().filter(|it| fills.contains(it))),
                is_on,
            )?;
        }
        if !self.is_shown(window)? {
            return Ok(());
        }
        let is_full = state()?.iter().any(|it| fills.contains(it));
        self.put(window, if is_full { None } else { Some(self.place_of(window)?) })
    }

    fn maximised(&self) -> [Atom; 2] {
        [self.atoms._NET_WM_STATE_MAXIMIZED_HORZ, self.atoms._NET_WM_STATE_MAXIMIZED_VERT]
    }

    fn set_state(&self, window: Id, flags: &[Atom], is_on: bool) -> Result<()> {
        let name = self.atoms._NET_WM_STATE;
        let mut state = self.numbers(window, name)?;
        state.retain(|flag| !flags.contains(flag));
        state.extend(flags.iter().filter(|_| is_on));
        Ok(self.connection.change_property32(PropMode::REPLACE, window, name, AtomEnum::ATOM, &state)?.check()?)
    }

    fn place_of(&self, window: Id) -> Result<Rect> {
        let now = self.connection.get_geometry(window)?.reply()?;
        let size = Size { width: now.width.into(), height: now.height.into() };
        Ok(Rect { corner: Point { x: now.x.into(), y: now.y.into() }, size })
    }

    /// Moves a window as near to `place` as keeps it on the screen.
    fn put(&self, window: Id, place: Option<Rect>) -> Result<()> {
        let screen = self.place_of(self.screen.root)?;
        let hints = WmSizeHints::get_normal_hints(&self.connection, window)?.reply()?;
        let (width, height) = hints.and_then(|hints| hints.min_size).unwrap_or_default();
        let least = Size { width: width.max(1).unsigned_abs(), height: height.max(1).unsigned_abs() };
        let place @ Rect { corner, size } = fitted(place.unwrap_or(screen), least, screen.size);
        if place != self.place_of(window)? {
            let request = ConfigureWindowAux::new().x(corner.x).y(corner.y).width(size.width).height(size.height);
            self.connection.configure_window(window, &request)?.check()?;
            std::thread::sleep(REST);
        }
        Ok(())
    }
}

/// A window that cannot be as small as the screen covers it, and can be moved to show either end.
fn fitted(place: Rect, least: Size, screen: Size) -> Rect {
    let fit = |start: i32, length: u32, least: u32, room: u32| {
        let length = length.min(room).max(least);
        let slack = room.cast_signed() - length.cast_signed();
        (start.clamp(slack.min(0), slack.max(0)), length)
    };
    let (x, width) = fit(place.corner.x, place.size.width, least.width, screen.width);
    let (y, height) = fit(place.corner.y, place.size.height, least.height, screen.height);
    Rect { corner: Point { x, y }, size: Size { width, height } }
}
