//! An X display, spoken to directly: no C library and no helper program.

mod accessibility;
mod bus;
mod capture;
mod clipboard;
mod connect;
mod fault;
mod keyboard;
mod placing;
mod windows;

use std::time::Duration;

use x11rb::connection::{Connection, RequestConnection};
use x11rb::protocol::xproto::{self, ConnectionExt as _};
use x11rb::protocol::xtest::{self, ConnectionExt as _};
use x11rb::rust_connection::RustConnection;

pub(crate) use self::placing::Caretaker;
use super::{Button, Desktop, Reading, Window};
use crate::Display;
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::{Point, Rect, Size};
use crate::keys::Key;
use crate::picture::Frame;

/// How long an action waits for a busy program, when nothing depends on it but the next screenshot.
const SETTLING: Duration = Duration::from_secs(2);

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        AT_SPI_BUS,
        CLIPBOARD,
        INCR,
        TARGETS,
        UTF8_STRING,
        WM_PROTOCOLS,
        _LH_HARNESS_BORROWED_KEYS,
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST_STACKING,
        _NET_MOVERESIZE_WINDOW,
        _NET_WM_NAME,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_FULLSCREEN,
        _NET_WM_STATE_MAXIMIZED_HORZ,
        _NET_WM_STATE_MAXIMIZED_VERT,
    }
}

struct X11 {
    display: Display,
    connection: RustConnection,
    screen: xproto::Screen,
    atoms: Atoms,
    /// Tells the answer to one ping from a late answer to another.
    pings: u32,
}

pub(super) fn open(display: &Display) -> Result<Box<dyn Desktop>> {
    let x11 = X11::connect(display)?;
    // The X server of a Wayland desktop has windows, and no screen that holds them.
    match x11.pixels(Size { width: 1, height: 1 }) {
        Err(_) if x11.has_extension("XWAYLAND")? => Err(Error::wayland()),
        Err(fault) => Err(fault.into()),
        Ok(_) => Ok(Box::new(x11)),
    }
}

impl X11 {
    fn connect(display: &Display) -> fault::Result<Self> {
        let (connection, screen) = connect::connect(display)?;
        let atoms = Atoms::new(&connection)?.reply()?;
        Ok(Self { display: display.clone(), connection, screen, atoms, pings: 0 })
    }

    /// A window of one pixel that is never shown.
    fn hidden_window(&self) -> fault::Result<xproto::Window> {
        let (id, class, looks) =
            (self.connection.generate_id()?, xproto::WindowClass::INPUT_OUTPUT, Default::default());
        self.connection.create_window(0, id, self.screen.root, 0, 0, 1, 1, 0, class, 0, &looks)?.check()?;
        Ok(id)
    }

    fn root_geometry(&self) -> fault::Result<xproto::GetGeometryReply> {
        Ok(self.connection.get_geometry(self.screen.root)?.reply()?)
    }

    fn query_pointer(&self) -> fault::Result<xproto::QueryPointerReply> {
        Ok(self.connection.query_pointer(self.screen.root)?.reply()?)
    }

    fn has_extension(&self, name: &'static str) -> fault::Result<bool> {
        Ok(self.connection.extension_information(name)?.is_some())
    }

    /// Returns once the server has delivered the event.
    fn fake(&self, kind: u8, detail: u8, Point { x, y }: Point) -> fault::Result<()> {
        let (x, y) = (x.try_into().unwrap_or(i16::MAX), y.try_into().unwrap_or(i16::MAX));
        Ok(self.connection.xtest_fake_input(kind, detail, x11rb::CURRENT_TIME, self.screen.root, x, y, 0)?.check()?)
    }

    fn fake_button(&self, number: u8, is_down: bool) -> fault::Result<()> {
        let kind = if is_down { xproto::BUTTON_PRESS_EVENT } else { xproto::BUTTON_RELEASE_EVENT };
        // The server maps these as it maps a real mouse, which may be set up for the left hand.
        let mapping = self.connection.get_pointer_mapping()?.reply()?.map;
        let physical = (1..=u8::MAX).zip(mapping).find(|&(_, logical)| logical == number);
        self.fake(kind, physical.map_or(number, |(physical, _)| physical), Point { x: 0, y: 0 })
    }

    fn fake_key(&self, code: xproto::Keycode, is_down: bool) -> fault::Result<()> {
        self.fake(if is_down { xproto::KEY_PRESS_EVENT } else { xproto::KEY_RELEASE_EVENT }, code, Point { x: 0, y: 0 })
    }
}

impl Desktop for X11 {
    fn size(&mut self) -> Result<Size> {
        let root = self.root_geometry()?;
        Ok(Size { width: root.width.into(), height: root.height.into() })
    }

    fn capture(&mut self) -> Result<Frame> {
        let size = self.size()?;
        Ok(self.pixels(size)?)
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        Ok(self.describe_windows()?)
    }

    fn read(&mut self, window: &Window) -> Result<Reading> {
        let is_active = self.focus_chain()?.contains(&window.id);
        accessibility::read(&self.text(self.screen.root, self.atoms.AT_SPI_BUS)?, window, is_active)
    }

    fn check_input(&mut self) -> Result<()> {
        if self.has_extension(xtest::X11_EXTENSION_NAME)? {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Permission, "the display takes no input from programs: it has no XTEST extension")
            .with_hint("turn the extension on, use `ssh -Y` rather than `ssh -X`, or run with --display virtual"))
    }

    fn focus(&mut self, window: u32) -> Result<()> {
        self.activate(window)?;
        self.settle()
    }

    fn place(&mut self, window: u32, place: Option<Rect>) -> Result<()> {
        self.arrange(window, place)?;
        self.settle()
    }

    fn clipboard(&mut self) -> Result<String> {
        Ok(clipboard::read(&X11::connect(&self.display)?)?)
    }

    fn set_clipboard(&mut self, text: String) -> Result<()> {
        Ok(clipboard::offer(X11::connect(&self.display)?, text)?)
    }

    fn pointer(&mut self) -> Result<Point> {
        let pointer = self.query_pointer()?;
        Ok(Point { x: pointer.root_x.into(), y: pointer.root_y.into() })
    }

    fn move_to(&mut self, point: Point) -> Result<()> {
        Ok(self.fake(xproto::MOTION_NOTIFY_EVENT, 0, point)?)
    }

    fn button(&mut self, button: Button, is_down: bool) -> Result<()> {
        if is_down {
            self.focus_under_pointer()?;
        }
        let number = match button {
            Button::Left => 1,
            Button::Middle => 2,
            Button::Right => 3,
        };
        Ok(self.fake_button(number, is_down)?)
    }

    /// The wheel is buttons 4 to 7.
    fn scroll(&mut self, right: i32, down: i32) -> Result<()> {
        for (number, notches) in [(4, -down), (5, down), (6, -right), (7, right)] {
            (0..notches).try_for_each(|_| self.fake_button(number, true).and(self.fake_button(number, false)))?;
        }
        Ok(())
    }

    fn hold(&mut self, key: Key, is_down: bool) -> Result<()> {
        Ok(keyboard::hold(self, key, is_down)?)
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        Ok(keyboard::press(self, &[chord])?)
    }

    fn write(&mut self, keys: &[Key]) -> Result<()> {
        Ok(keyboard::press(self, &Vec::from_iter(keys.chunks(1)))?)
    }

    fn settle(&mut self) -> Result<()> {
        Ok(self.ping_focused(SETTLING).map(drop)?)
    }
}
