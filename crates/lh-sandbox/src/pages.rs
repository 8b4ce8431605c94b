//! Letting go of the program's code that only its start needed.

/// Unmaps this process's unchanged, read-only pages of files. The kernel maps again each one that is still used, so
/// what parsed the arguments and the config no longer counts as its memory. It does nothing but on Linux.
pub fn release_code_pages() {
    #[cfg(target_os = "linux")]
    for pages in unchanged(&std::fs::read_to_string("/proc/self/smaps").unwrap_or_default()) {
        // SAFETY: nothing has written these pages, so they come back from their file as they were.
        unsafe { libc::madvise(std::ptr::without_provenance_mut(pages.start), pages.len(), libc::MADV_DONTNEED) };
    }
}

/// The mappings of files that cannot be written, and in which no loader or debugger has written either.
#[cfg(target_os = "linux")]
fn unchanged(smaps: &str) -> Vec<std::ops::Range<usize>> {
    let address = |hex| usize::from_str_radix(hex, 16).ok();
    let (mut found, mut mapping) = (Vec::new(), None);
    for line in smaps.lines() {
        match Vec::from_iter(line.split_ascii_whitespace())[..] {
            [range, "r--p" | "r-xp", _, _, _, path, ..] if path.starts_with('/') => {
                mapping = range.split_once('-').and_then(|(start, end)| Some(address(start)?..address(end)?));
            }
            ["Anonymous:" | "Swap:", size, ..] if size != "0" => mapping = None,
            ["VmFlags:", ..] => found.extend(mapping.take()),
            _ => {}
        }
    }
    found
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn only_pages_that_a_file_can_give_back_are_released() {
        let mapping = |head, own, swapped| format!("{head}\nAnonymous: {own} kB\nSwap: {swapped} kB\nVmFlags: rd\n");
        let smaps = [
            mapping("10-20 r-xp 0 fe:00 7 /bin/a b", 0, 0),
            mapping("20-30 r--p 0 fe:00 7 /bin/relocated", 4, 0),
            mapping("30-40 r--p 0 fe:00 7 /bin/relocated", 0, 4),
            mapping("40-50 rw-p 0 fe:00 7 /bin/data", 0, 0),
            mapping("50-60 r-xp 0 00:00 0 [vdso]", 0, 0),
            mapping("60-70 r--p 0 00:00 0", 0, 0),
            mapping("70-80 r--p 0 fe:00 7 /bin/constants", 0, 0),
        ];
        assert_eq!(super::unchanged(&smaps.concat()), [0x10..0x20, 0x70..0x80]);
    }
}
