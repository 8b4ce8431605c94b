//! What the harness and a supervisor tell each other.

use crate::os::Order;

/// An order is one byte. The end of the stream means `Kill`, unless `Release` came first.
impl Order {
    pub(super) fn decode(byte: u8) -> Option<Self> {
        let all = [Self::Discard, Self::Interrupt, Self::Terminate, Self::Kill, Self::Release];
        all.into_iter().find(|order| *order as u8 == byte)
    }
}

/// From the supervisor. A stream that ends without `AllEnded` means that it was killed.
#[derive(Debug, Clone, Copy)]
pub(super) enum News {
    /// With the id of the main process.
    Started(libc::pid_t),
    /// With its wait status. Others live on.
    MainEnded(i32),
    /// With the wait status of the main process.
    AllEnded(i32),
}

impl News {
    pub(super) const SIZE: usize = 5;

    pub(super) fn encode(self) -> [u8; Self::SIZE] {
        match self {
            Self::Started(pid) => frame(0, pid),
            Self::MainEnded(status) => frame(1, status),
            Self::AllEnded(status) => frame(2, status),
        }
    }

    pub(super) fn decode([tag, value @ ..]: [u8; Self::SIZE]) -> Option<Self> {
        let kinds = [Self::Started, Self::MainEnded, Self::AllEnded];
        kinds.get(usize::from(tag)).map(|kind| kind(i32::from_ne_bytes(value)))
    }
}

pub(super) fn frame(tag: u8, value: i32) -> [u8; 5] {
    let [a, b, c, d] = value.to_ne_bytes();
    [tag, a, b, c, d]
}
