//! Deflate streams: in zlib's wrapper as git stores them, or bare for a gzip member.

use std::cell::{Cell, RefCell};
use std::io::{self, BufRead, Write};

use parking_lot::Mutex;
use zlib_rs::{Deflate, DeflateFlush, Inflate, InflateFlush, Status};

const WINDOW_BITS: u8 = 15;
/// The fastest level. Snapshots are on the path of every round.
const LEVEL: i32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wrapper {
    Zlib,
    Bare,
}

thread_local! {
    // Setting one up costs more than compressing a small file. Each is also a large aligned block, and
    // making those again and again fragments glibc's heap without end.
    static DEFLATE: RefCell<Deflate> = RefCell::new(Deflate::new(LEVEL, true, WINDOW_BITS));
    static INFLATE: Cell<Option<Inflate>> = const { Cell::new(None) };
}

/// Its users take turns anyway, and each thread's own would take up 300 kB.
static DEFLATE_BARE: Mutex<Option<Deflate>> = Mutex::new(None);

/// Appends a whole stream to `out`. A bare one is for text that is kept long, so it tries harder.
pub(crate) fn compress(content: &[u8], wrapper: Wrapper, out: &mut Vec<u8>) -> io::Result<()> {
    let mut whole = |deflate: &mut Deflate| {
        deflate.reset();
        pump(deflate, content, DeflateFlush::Finish, out)
    };
    match wrapper {
        Wrapper::Zlib => DEFLATE.with_borrow_mut(whole),
        Wrapper::Bare => whole(DEFLATE_BARE.lock().get_or_insert_with(|| Deflate::new(5, false, WINDOW_BITS))),
    }
}

/// One stream, fed in pieces.
pub(crate) struct Compressor(Deflate);

impl Compressor {
    pub(crate) fn new() -> Self {
        Self(Deflate::new(LEVEL, true, WINDOW_BITS))
    }

    pub(crate) fn feed(&mut self, content: &[u8], out: &mut impl Write) -> io::Result<()> {
        pump(&mut self.0, content, DeflateFlush::NoFlush, out)
    }

    pub(crate) fn finish(mut self, out: &mut impl Write) -> io::Result<()> {
        pump(&mut self.0, &[], DeflateFlush::Finish, out)
    }
}

fn pump(deflate: &mut Deflate, mut input: &[u8], flush: DeflateFlush, out: &mut impl Write) -> io::Result<()> {
    let mut buffer = [0; 8 << 10];
    loop {
        let (read, written) = (deflate.total_in(), deflate.total_out());
        let status = deflate.compress(input, &mut buffer, flush);
        let status = status.map_err(|error| io::Error::other(error.as_str()))?;
        input = &input[(deflate.total_in() - read) as usize..];
        out.write_all(&buffer[..(deflate.total_out() - written) as usize])?;
        if status == Status::StreamEnd || (input.is_empty() && flush == DeflateFlush::NoFlush) {
            return Ok(());
        }
    }
}

/// Hands the content of the stream at the start of `input` to `each`, piece by piece.
pub(crate) fn decompress(
    mut input: impl BufRead,
    wrapper: Wrapper,
    mut each: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let invalid = |reason| io::Error::new(io::ErrorKind::InvalidData, reason);
    // It is taken out rather than borrowed, since `each` may read another stream.
    let mut inflate = INFLATE.take().unwrap_or_else(|| Inflate::new(true, WINDOW_BITS));
    inflate.reset(wrapper == Wrapper::Zlib);
    let mut buffer = [0; 16 << 10];
    loop {
        let (read, written) = (inflate.total_in(), inflate.total_out());
        let status = inflate.decompress(input.fill_buf()?, &mut buffer, InflateFlush::NoFlush);
        let status = status.map_err(|error| invalid(error.as_str()))?;
        input.consume((inflate.total_in() - read) as usize);
        each(&buffer[..(inflate.total_out() - written) as usize])?;
        if status == Status::StreamEnd {
            INFLATE.set(Some(inflate));
            return Ok(());
        }
        if (read, written) == (inflate.total_in(), inflate.total_out()) {
            return Err(invalid("the stream is cut short"));
        }
    }
}
