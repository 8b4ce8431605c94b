//! The paths in a git index of version 2, 3 or 4, split or sparse (see gitformat-index).

use std::path::Path;

/// The sorted paths that a repository tracks.
#[derive(Debug, Default)]
pub(crate) struct Tracked(Vec<Box<[u8]>>);

impl Tracked {
    pub(super) fn read(index: &Path, id_length: usize) -> Self {
        let mut paths = Vec::new();
        let mut add = |file: &Path| parse(&super::read(file)?, id_length, &mut paths);
        // Paths that a split index has since deleted still count, which only stores more.
        if let Some(shared) = add(index) {
            add(&index.with_file_name(format!("sharedindex.{shared}")));
        }
        paths.sort_unstable();
        Self(paths)
    }

    pub(crate) fn contains(&self, path: &[u8]) -> bool {
        self.0.binary_search_by(|tracked| (**tracked).cmp(path)).is_ok()
    }

    /// The first tracked path inside `folder`.
    pub(crate) fn first_under(&self, folder: &[u8]) -> Option<&[u8]> {
        let prefix = [folder, b"/"].concat();
        let first = self.0.get(self.0.partition_point(|path| **path < *prefix))?;
        first.starts_with(&prefix).then_some(first)
    }
}

/// Adds the paths that can be read, and returns the name of the shared index if there is one.
fn parse(index: &[u8], id_length: usize, paths: &mut Vec<Box<[u8]>>) -> Option<String> {
    const STATUS_BYTES: usize = 40;
    const EXTENDED: u8 = 0x40;
    let word = |rest: &mut &[u8]| Some(u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?));

    let mut rest = index.strip_prefix(b"DIRC")?;
    let (version, count) = (word(&mut rest)?, word(&mut rest)?);
    let mut path = Vec::new();
    for _ in 0..count {
        let flags_at = STATUS_BYTES + id_length;
        let fixed = flags_at + if rest.get(flags_at)? & EXTENDED == 0 { 2 } else { 4 };
        rest.split_off(..fixed)?;
        let dropped = if version == 4 { varint(&mut rest)? } else { path.len() };
        path.truncate(path.len().checked_sub(dropped)?);
        let length = rest.iter().position(|&byte| byte == 0)?;
        path.extend(rest.split_off(..length)?);
        rest.split_off(..if version == 4 { 1 } else { 8 - (fixed + length) % 8 })?;
        paths.push(path.as_slice().into());
    }
    loop {
        let (name, length) = (rest.split_off(..4)?, word(&mut rest)?);
        let content = rest.split_off(..length as usize)?;
        if name == b"link" {
            return content.get(..id_length).map(hex::encode);
        }
    }
}

fn varint(rest: &mut &[u8]) -> Option<usize> {
    let mut value = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_index_gives_the_paths_that_can_be_read() {
        let entry = |name: &[u8]| [&[1; 60][..], &[0, 3], name].concat();
        let link = [&b"link\0\0\0\x14"[..], &[0xab; 20]].concat();
        let padded =
            [&b"DIRC\0\0\0\x02\0\0\0\x02"[..], &entry(b"a/b\0\0\0\0\0\0\0"), &entry(b"a/c\0\0\0\0\0\0\0"), &link];
        let prefixed = [&b"DIRC\0\0\0\x04\0\0\0\x02"[..], &entry(b"\0a/b\0"), &entry(b"\x01c\0"), &link];
        for index in [padded.concat(), prefixed.concat()] {
            let mut paths = Vec::new();
            assert_eq!(parse(&index, 20, &mut paths), Some("ab".repeat(20)));
            assert_eq!(paths, [&b"a/b"[..], b"a/c"].map(Box::from));
            crate::damage::copies(&index, |bytes| {
                let mut paths = Vec::new();
                parse(bytes, 20, &mut paths);
                assert!(paths.iter().all(|path| !path.contains(&0)));
            });
        }
    }
}
