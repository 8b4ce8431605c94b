//! As much of D-Bus as reading a window takes: one call at a time, with numbers and strings.
//!
//! zbus would bring a second async runtime.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{SocketAddr, UnixStream};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 16 << 20;
/// Every program on the bus is on this machine, and so has its byte order.
const BYTE_ORDER: u8 = if cfg!(target_endian = "little") { b'l' } else { b'B' };
const CALL: u8 = 1;
const RETURN: u8 = 2;
const REPLY_SERIAL: u8 = 5;

pub(super) struct Bus {
    stream: BufReader<UnixStream>,
    serial: u32,
}

/// A program's name on the bus, and a path in it.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Object(pub(super) String, pub(super) String);

#[derive(Clone, Copy)]
pub(super) enum Argument<'a> {
    Int(i32),
    Unsigned(u32),
    Text(&'a str),
}

impl Bus {
    pub(super) fn connect(address: &str) -> io::Result<Self> {
        let stream = UnixStream::connect_addr(&socket(address)?)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut stream = BufReader::new(stream);
        // With no name given, the bus goes by the socket's owner.
        for (said, expected) in [("\0AUTH EXTERNAL\r\n", "DATA"), ("DATA\r\n", "OK")] {
            let mut line = String::new();
            stream.get_mut().write_all(said.as_bytes())?;
            stream.read_line(&mut line)?;
            if !line.starts_with(expected) {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
        }
        stream.get_mut().write_all(b"BEGIN\r\n")?;
        let mut bus = Self { stream, serial: 0 };
        let daemon = Object("org.freedesktop.DBus".into(), "/org/freedesktop/DBus".into());
        bus.call(&daemon, "org.freedesktop.DBus.Hello", &[])?;
        Ok(bus)
    }

    /// `method` starts with its interface. There is no reply if the object refuses.
    pub(super) fn call(&mut self, to: &Object, method: &str, arguments: &[Argument<'_>]) -> io::Result<Option<Reply>> {
        self.serial += 1;
        self.stream.get_mut().write_all(&message(self.serial, to, method, arguments))?;
        loop {
            let mut reply = Reply { bytes: vec![0; 16], at: 4 };
            self.stream.read_exact(&mut reply.bytes)?;
            let [body, _, fields] = [(); 3].map(|()| reply.unsigned().unwrap_or_default() as usize);
            if body.max(fields) > LONGEST_MESSAGE {
                return Err(io::ErrorKind::InvalidData.into());
            }
            let start = (16 + fields).next_multiple_of(8);
            reply.bytes.resize(start + body, 0);
            self.stream.read_exact(&mut reply.bytes[16..])?;
            if reply.answered_serial(16 + fields) == Some(self.serial) {
                return Ok((reply.bytes[1] == RETURN).then_some(Reply { at: start, ..reply }));
            }
        }
    }
}

fn socket(address: &str) -> io::Result<SocketAddr> {
    let mut parts = address.strip_prefix("unix:").unwrap_or_default().split([',', ';']);
    let found = parts.find_map(|part| match part.split_once('=')? {
        ("path", path) => Some(SocketAddr::from_pathname(path)),
        #[cfg(target_os = "linux")]
        ("abstract", name) => Some(<SocketAddr as std::os::linux::net::SocketAddrExt>::from_abstract_name(name)),
        _ => None,
    });
    found.unwrap_or_else(|| Err(io::ErrorKind::NotFound.into()))
}

fn message(serial: u32, Object(name, path): &Object, method: &str, arguments: &[Argument<'_>]) -> Vec<u8> {
    fn pad(bytes: &mut Vec<u8>, to: usize) {
        bytes.resize(bytes.len().next_multiple_of(to), 0);
    }
    fn put(bytes: &mut Vec<u8>, argument: Argument<'_>) -> u8 {
        pad(bytes, 4);
        let (kind, number, text) = match argument {
            Argument::Int(number) => (b'i', number.cast_unsigned(), None),
            Argument::Unsigned(number) => (b'u', number, None),
            Argument::Text(text) => (b's', text.len() as u32, Some(text)),
        };
        bytes.extend(number.to_ne_bytes());
        bytes.extend(text.iter().flat_map(|text| text.bytes().chain([0])));
        kind
    }
    let (mut fields, mut body) = (Vec::new(), Vec::new());
    let signature = Vec::from_iter(arguments.iter().map(|&argument| put(&mut body, argument)));
    let (interface, member) = method.rsplit_once('.').unwrap_or_default();
    for (code, kind, text) in [(1, b'o', &**path), (2, b's', interface), (3, b's', member), (6, b's', name)] {
        fields.extend([code, 1, kind, 0]);
        put(&mut fields, Argument::Text(text));
        pad(&mut fields, 8);
    }
    fields.extend([&[8, 1, b'g', 0, signature.len() as u8], &signature[..], &[0]].concat());

    let mut bytes = vec![BYTE_ORDER, CALL, 0, 1];
    bytes.extend([body.len() as u32, serial, fields.len() as u32].map(u32::to_ne_bytes).concat());
    bytes.extend(fields);
    pad(&mut bytes, 8);
    [bytes, body].concat()
}

/// A message, to be read in the order of its signature.
pub(super) struct Reply {
    bytes: Vec<u8>,
    at: usize,
}

impl Reply {
    fn take(&mut self, alignment: usize, length: usize) -> Option<&[u8]> {
        let start = self.at.next_multiple_of(alignment);
        self.at = start.checked_add(length)?;
        self.bytes.get(start..self.at)
    }

    pub(super) fn unsigned(&mut self) -> Option<u32> {
        self.take(4, 4)?.try_into().ok().map(u32::from_ne_bytes)
    }

    pub(super) fn int(&mut self) -> Option<i32> {
        self.unsigned().map(u32::cast_signed)
    }

    pub(super) fn text(&mut self) -> Option<String> {
        let length = self.unsigned()? as usize;
        Some(String::from_utf8_lossy(self.take(1, length.checked_add(1)?)?.get(..length)?).into())
    }

    pub(super) fn object(&mut self) -> Option<Object> {
        Some(Object(self.text()?, self.text()?))
    }

    /// Passes the signature with which a variant starts, and gives its first letter.
    pub(super) fn signature(&mut self) -> Option<u8> {
        let length = usize::from(*self.take(1, 1)?.first()?);
        self.take(1, length + 1)?.first().copied()
    }

    fn answered_serial(&mut self, end_of_fields: usize) -> Option<u32> {
        while self.at < end_of_fields {
            match (*self.take(8, 1)?.first()?, self.signature()?) {
                (REPLY_SERIAL, _) => return self.unsigned(),
                (_, b'u') => self.unsigned().map(drop)?,
                (_, b'g') => self.signature().map(drop)?,
                _ => self.text().map(drop)?,
            }
        }
        None
    }
}
