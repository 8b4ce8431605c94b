//! Spotting a write that the sandbox refused, so that the user can be told which flag allows it.

use camino::Utf8Path;

use crate::text::one_line;

/// What a mount namespace, Landlock and Seatbelt answer, less a first letter whose case varies.
const REFUSALS: [&str; 3] = ["ead-only file system", "ermission denied", "peration not permitted"];

/// The first path outside the workspace that an error message in `output` says could not be written.
///
/// Any program can print such words, so only the sandbox can say whether it was the cause.
pub fn denied_write(output: &str, workspace: &Utf8Path) -> Option<String> {
    let refusals = output.lines().filter(|line| REFUSALS.iter().any(|refusal| line.contains(refusal)));
    let inside = format!("{workspace}/");
    refusals.filter(|line| !line.contains(&inside) || line.contains("/../")).find_map(|line| {
        let words = line.rsplit([' ', '\'', '"', '`', '‘', '’']).map(|word| word.trim_end_matches([':', ',', ')']));
        let path =
            words.into_iter().find(|word| word.len() > 1 && (word.starts_with('/') || word.starts_with("../")))?;
        // A shell puts its own name first. With no other path on the line, the file was a relative one.
        let is_speaker = line.starts_with(path) && line[path.len()..].matches(':').count() > 1;
        let is_system = ["/proc/", "/sys/", "/dev/"].iter().any(|system| path.starts_with(system));
        (!is_speaker && !is_system && path != workspace).then(|| one_line(path, 300))
    })
}

/// Whether this line of output says that a file could not be renamed from one mount to another.
///
/// An overlay answers an ordinary user who renames a folder in the same words.
pub fn is_refused_rename(line: &str) -> bool {
    line.contains("cross-device link") && !line.to_lowercase().contains("warn")
}

/// Gathers chunks into whole lines, since programs write one error message in several pieces.
#[cfg(feature = "driver")]
#[derive(Debug, Default)]
pub(crate) struct Lines(Vec<u8>);

#[cfg(feature = "driver")]
impl Lines {
    /// The lines that `chunk` completes. Of a very long line only the end is kept.
    pub(crate) fn push(&mut self, chunk: &[u8]) -> String {
        const LONGEST: usize = 4096;
        self.0.extend_from_slice(chunk);
        let whole = memchr::memrchr(b'\n', &self.0).map_or(0, |end| end + 1);
        let lines = String::from_utf8_lossy(&self.0[..whole]).into_owned();
        self.0.drain(..whole.max(self.0.len().saturating_sub(LONGEST)));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(feature = "driver")]
    #[test]
    fn a_message_that_is_written_in_pieces_is_read_whole() {
        let mut lines = Lines::default();
        let pieces = ["touch: ", "cannot touch '/srv/out'", ": Read-only file system", "\nmore"];
        let found = pieces.map(|piece| denied_write(&lines.push(piece.as_bytes()), "/app".into()));
        assert_eq!(found, [None, None, None, Some("/srv/out".into())]);
    }

    #[test]
    fn the_path_is_found_in_the_words_of_common_programs() {
        for output in [
            "touch: cannot touch '/srv/out': Read-only file system",
            "/bin/sh: 1: cannot create /srv/out: Permission denied",
            "ok\nOSError: [Errno 30] Read-only file system: '/srv/out'",
            "mkdir: /srv/out: Operation not permitted",
            "Error: EROFS: read-only file system, open '/srv/out'",
        ] {
            assert_eq!(denied_write(output, "/home/u/app".into()).as_deref(), Some("/srv/out"), "{output}");
        }
    }

    #[test]
    fn other_refusals_give_no_hint() {
        for output in [
            "/bin/sh: 1: ./run.sh: Permission denied",
            "sh: /home/u/app/run.sh: Permission denied",
            "git@host: Permission denied (publickey).",
            "find: '/proc/1/fd': Permission denied",
        ] {
            assert_eq!(denied_write(output, "/home/u/app".into()), None, "{output}");
        }
    }
}
