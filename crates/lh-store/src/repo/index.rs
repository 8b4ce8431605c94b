//! The paths in an index file, for where there is no git to ask. See gitformat-index(5).

/// The status fields of an entry, which come before its object id.
const STATUS_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;

/// `None` if it is damaged, or has an extension that must be understood, as a split or sparse one has.
pub(super) fn paths(index: &[u8], is_sha256: bool) -> Option<Vec<Vec<u8>>> {
    let id_bytes = if is_sha256 { 32 } else { 20 };
    let mut rest = index.strip_prefix(b"DIRC")?;
    let number = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));
    let (version, count) = (number(&mut rest).filter(|version| (2..=4).contains(version))?, number(&mut rest)?);
    let mut paths = Vec::<Vec<u8>>::new();
    for _ in 0..count {
        let before = rest.len();
        let flags = u16::from_be_bytes(*rest.split_off(..STATUS_BYTES + id_bytes + 2)?.last_chunk()?);
        rest.split_off(..if flags & HAS_MORE_FLAGS == 0 { 0 } else { 2 })?;
        // Version 4 says how much of the last path to drop, and then what to add.
        let last = paths.last().map_or(&[][..], Vec::as_slice);
        let shared = if version == 4 { &last[..last.len().checked_sub(varint(&mut rest)?)?] } else { &[] };
        let path = [shared, rest.split_off(..rest.iter().position(|&byte| byte == 0)?)?].concat();
        rest.split_off(..if version == 4 { 1 } else { 8 - (before - rest.len()) % 8 })?;
        paths.push(path);
    }
    while rest.len() > id_bytes {
        rest.split_off(..4).filter(|name| name[0].is_ascii_uppercase())?;
        let size = number(&mut rest)?;
        rest.split_off(..size as usize)?;
    }
    Some(paths)
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value = value.checked_add(usize::from(byte & 0x7f))?;
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(0x80)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_index_gives_no_more_paths_than_it_has_room_for() {
        let entry = |tail: &[u8]| [&[0; 62][..], tail].concat();
        let index = [&b"DIRC\0\0\0\x04\0\0\0\x02"[..], &entry(b"\0a/b\0"), &entry(b"\x01c\0"), &[0; 20]].concat();
        assert_eq!(paths(&index, false).unwrap(), [b"a/b", b"a/c"]);
        crate::damage::copies(&index, |bytes| {
            assert!(paths(bytes, false).is_none_or(|paths| paths.len() * 62 <= bytes.len()));
        });
    }
}
