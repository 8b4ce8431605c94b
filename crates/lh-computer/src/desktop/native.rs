//! The main screen of macOS and Windows, through xcap and enigo.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use enigo::{Axis, Coordinate, Direction, Enigo, Keyboard, Mouse, NewConError, Settings};
use xcap::{Monitor, XCapResult};

use super::{Button, Desktop, Reading, Window};
use crate::Display;
use crate::error::{Error, ErrorKind, Result};
use crate::geometry::{Point, Rect, Size};
use crate::keys::Key;
use crate::permission::Permission;
use crate::picture::Frame;

const SETTLING: Duration = Duration::from_millis(50);

struct Native {
    /// Made on first use, since an observer needs no permission for it.
    input: Option<Enigo>,
}

pub(super) fn open(_: &Display) -> Result<Box<dyn Desktop>> {
    // Without the grant, macOS gives a picture of the wallpaper and no error.
    if !Permission::ScreenRecording.is_granted() {
        return Err(not_granted(Permission::ScreenRecording));
    }
    Ok(Box::new(Native { input: None }))
}

/// Only a virtual screen has one, and these systems have none.
#[derive(Debug)]
pub(crate) struct Caretaker;

impl Caretaker {
    pub(crate) fn start(_: &Display, _: Option<&str>) -> Result<Self> {
        Ok(Self)
    }
}

/// Has the system's scripting host do what neither library can, and gives its output.
fn script(powershell: &str, apple: &str, input: &str) -> Option<String> {
    const UTF8: &str = "[Console]::InputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new();";
    let mut command = Command::new(if cfg!(windows) { "powershell.exe" } else { "/usr/bin/osascript" });
    match cfg!(windows) {
        true => command.args(["-NoProfile", "-Command", &format!("{UTF8} {powershell}")]),
        false => command.args(["-e", apple]),
    };
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let written = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
    written?.ok().map(|()| String::from_utf8_lossy(&output.stdout).into())
}

fn process_of(window: u32) -> Result<u32> {
    let windows = xcap::Window::all().map_err(Error::failed)?;
    let pid = windows.iter().find(|open| open.id().is_ok_and(|id| id == window)).and_then(|open| open.pid().ok());
    pid.ok_or_else(|| Error::failed("the window has closed"))
}

/// AppleScript that has the program `pid` do this.
fn tell(pid: u32, order: &str) -> String {
    format!("tell application \"System Events\" to tell (first process whose unix id is {pid}) to {order}")
}

#[cfg(target_os = "macos")]
pub(crate) fn is_granted(permission: Permission) -> bool {
    match permission {
        Permission::ScreenRecording => objc2_core_graphics::CGPreflightScreenCaptureAccess(),
        Permission::Accessibility => !matches!(new_input(), Err(NewConError::NoPermission)),
    }
}

fn not_granted(permission: Permission) -> Error {
    Error::new(ErrorKind::Permission, format!("macOS has not granted {permission} to this program"))
        .with_hint(permission.guidance())
}

fn new_input() -> Result<Enigo, NewConError> {
    Enigo::new(&Settings { open_prompt_to_get_permissions: false, ..Settings::default() })
}

fn main_monitor() -> Result<Monitor> {
    let monitors = Monitor::all().map_err(Error::failed)?;
    monitors.into_iter().find(|monitor| monitor.is_primary().unwrap_or(false)).ok_or_else(|| {
        Error::new(ErrorKind::NoDisplay, "there is no display").with_hint("log in to the desktop, and start from there")
    })
}

impl Native {
    fn input(&mut self) -> Result<&mut Enigo> {
        let input = match self.input.take() {
            Some(input) => input,
            None => new_input().map_err(|cause| match cause {
                NewConError::NoPermission => not_granted(Permission::Accessibility),
                other => Error::failed(other),
            })?,
        };
        Ok(self.input.insert(input))
    }

    /// On a scaled Windows screen, the pointer counts in other units than the monitor does.
    fn pointer_range(&mut self) -> Result<Size> {
        let (width, height) = self.input()?.main_display().map_err(Error::failed)?;
        Ok(Size { width: width.unsigned_abs(), height: height.unsigned_abs() })
    }
}

impl Desktop for Native {
    fn size(&mut self) -> Result<Size> {
        let monitor = main_monitor()?;
        Ok(Size { width: monitor.width().map_err(Error::failed)?, height: monitor.height().map_err(Error::failed)? })
    }

    fn capture(&mut self) -> Result<Frame> {
        let image = main_monitor()?.capture_image().map_err(|cause| {
            Error::failed(format!("cannot capture the screen: {cause}")).with_hint("the desktop must be unlocked")
        })?;
        let rgb = image.as_raw().chunks_exact(4).flat_map(|rgba| [rgba[0], rgba[1], rgba[2]]).collect();
        Frame::new(Size { width: image.width(), height: image.height() }, rgb)
    }

    fn windows(&mut self) -> Result<Vec<Window>> {
        let describe = |window: &xcap::Window| -> XCapResult<Window> {
            let size = Size { width: window.width()?, height: window.height()? };
            Ok(Window {
                id: window.id()?,
                title: window.title()?,
                app: window.app_name().unwrap_or_default(),
                place: Rect { corner: Point { x: window.x()?, y: window.y()? }, size },
                is_focused: window.is_focused()?,
            })
        };
        Ok(xcap::Window::all().map_err(Error::failed)?.iter().flat_map(describe).collect())
    }

    fn check_input(&mut self) -> Result<()> {
        self.input().map(drop)
    }

    fn read(&mut self, _: &Window) -> Result<Reading> {
        Err(Error::failed("windows can be read as text only on Linux").with_hint("take a screenshot, and zoom"))
    }

    /// It is the window's program that comes forward.
    fn focus(&mut self, window: u32) -> Result<()> {
        let pid = process_of(window)?;
        let activate = format!("if (-not (New-Object -ComObject WScript.Shell).AppActivate({pid})) {{ exit 1 }}");
        match script(&activate, &tell(pid, "set frontmost to true"), "") {
            Some(_) => self.settle(),
            None => Err(Error::failed("the window could not be brought forward").with_hint("click on it instead")),
        }
    }

    /// On macOS it is the front window of the window's program.
    fn place(&mut self, window: u32, place: Option<Rect>) -> Result<()> {
        let Rect { corner: Point { x, y }, size: Size { width, height } } = place.unwrap_or(self.size()?.whole());
        let declare = "[DllImport(' + [char]34 + 'user32' + [char]34 + ')] public static extern bool \
                       MoveWindow(IntPtr w, int x, int y, int width, int height, bool paint);";
        let call = format!("MoveWindow([IntPtr]{window}, {x}, {y}, {width}, {height}, $true)");
        let powershell =
            format!("$w = Add-Type -Name W -PassThru -MemberDefinition ('{declare}'); exit -not $w::{call}");
        let order = format!("tell front window to set {{position, size}} to {{{{{x}, {y}}}, {{{width}, {height}}}}}");
        match script(&powershell, &tell(process_of(window)?, &order), "") {
            Some(_) => self.settle(),
            None => Err(Error::failed("the window could not be placed").with_hint("drag it instead")),
        }
    }

    fn clipboard(&mut self) -> Result<String> {
        let text = script("Get-Clipboard -Raw", "the clipboard as text", "");
        // Either host ends its answer with a line end of its own.
        let text = text.as_deref().and_then(|text| text.strip_suffix(if cfg!(windows) { "\r\n" } else { "\n" }));
        Ok(text.unwrap_or_default().into())
    }

    fn set_clipboard(&mut self, text: String) -> Result<()> {
        let apple = "use framework \"Foundation\"\nuse scripting additions\nset input to current application's \
                     NSFileHandle's fileHandleWithStandardInput()'s readDataToEndOfFile()\nset the clipboard to \
                     ((current application's NSString's alloc()'s initWithData:input encoding:4) as text)";
        let set = script("Set-Clipboard ([Console]::In.ReadToEnd())", apple, &text);
        set.map(drop).ok_or_else(|| Error::failed("the clipboard could not be set").with_hint("type the text instead"))
    }

    fn pointer(&mut self) -> Result<Point> {
        let (x, y) = self.input()?.location().map_err(Error::failed)?;
        Ok(Point { x, y }.mapped(self.pointer_range()?, self.size()?))
    }

    fn move_to(&mut self, point: Point) -> Result<()> {
        let Point { x, y } = point.mapped(self.size()?, self.pointer_range()?);
        self.input()?.move_mouse(x, y, Coordinate::Abs).map_err(Error::failed)?;
        // A click goes where the system last saw the pointer.
        self.settle()
    }

    fn button(&mut self, button: Button, is_down: bool) -> Result<()> {
        let button = match button {
            Button::Left => enigo::Button::Left,
            Button::Middle => enigo::Button::Middle,
            Button::Right => enigo::Button::Right,
        };
        self.input()?.button(button, direction(is_down)).map_err(Error::failed)
    }

    fn scroll(&mut self, right: i32, down: i32) -> Result<()> {
        let input = self.input()?;
        let mut turns = [(right, Axis::Horizontal), (down, Axis::Vertical)].into_iter().filter(|turn| turn.0 != 0);
        turns.try_for_each(|(notches, axis)| input.scroll(notches, axis)).map_err(Error::failed)
    }

    fn hold(&mut self, key: Key, is_down: bool) -> Result<()> {
        self.input()?.key(native_key(key)?, direction(is_down)).map_err(Error::failed)
    }

    fn press(&mut self, chord: &[Key]) -> Result<()> {
        let pressed = chord.iter().try_for_each(|&key| self.hold(key, true));
        chord.iter().rev().map(|&key| self.hold(key, false)).fold(pressed, Result::and)
    }

    fn write(&mut self, keys: &[Key]) -> Result<()> {
        let character = |key: &Key| if let Key::Char(character) = *key { Some(character) } else { None };
        for run in keys.chunk_by(|a, b| character(a).and(character(b)).is_some()) {
            match run.iter().map(character).collect::<Option<String>>() {
                Some(text) => self.input()?.text(&text).map_err(Error::failed)?,
                None => self.press(run)?,
            }
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        std::thread::sleep(SETTLING);
        Ok(())
    }
}

fn direction(is_down: bool) -> Direction {
    if is_down { Direction::Press } else { Direction::Release }
}

fn native_key(key: Key) -> Result<enigo::Key> {
    use enigo::Key::*;
    let functions = [F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19, F20];
    let absent = || Error::arguments(format!("this keyboard has no {key:?} key")).with_hint("use the program's menu");
    Ok(match key {
        Key::Control => Control,
        Key::Shift => Shift,
        Key::Alt => Alt,
        Key::Super => Meta,
        Key::Enter => Return,
        Key::Tab => Tab,
        Key::Escape => Escape,
        Key::Backspace => Backspace,
        Key::Delete => Delete,
        Key::Home => Home,
        Key::End => End,
        Key::PageUp => PageUp,
        Key::PageDown => PageDown,
        Key::Left => LeftArrow,
        Key::Up => UpArrow,
        Key::Right => RightArrow,
        Key::Down => DownArrow,
        Key::CapsLock => CapsLock,
        Key::Function(number) => *functions.get(usize::from(number).wrapping_sub(1)).ok_or_else(absent)?,
        Key::Char(' ') => Space,
        Key::Char(character) => Unicode(character),
        #[cfg(windows)]
        Key::Insert => Insert,
        #[cfg(windows)]
        Key::Menu => Apps,
        #[cfg(windows)]
        Key::Print => PrintScr,
        #[cfg(not(windows))]
        Key::Insert | Key::Menu | Key::Print => return Err(absent()),
    })
}
