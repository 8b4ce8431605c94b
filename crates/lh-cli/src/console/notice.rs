//! What the journal does not hold, as lines.

use lh_project::{Notice, Standing};

use super::{Line, Painter, Tone};

pub(crate) fn notice_lines(notice: &Notice) -> impl Iterator<Item = Line> + use<> {
    use Notice::{Branch, Checkout, ConfigFile, Merge, Patch, Provider};
    let line = match notice {
        ConfigFile(_) | Provider(_) | Checkout(_) | Merge(_) | Patch(_) | Branch(..) => {
            Line::exact(notice.label(), notice)
        }
        _ => Line::item(if notice.is_warning() { Tone::Warning } else { Tone::Plain }, notice.label(), notice),
    };
    [line].into_iter().chain(notice.hint().map(Line::detail))
}

/// Notices as plain text, for where there is no console.
pub(crate) fn paint_notices<'a>(notices: impl IntoIterator<Item = &'a Notice>) -> String {
    Painter::default().paint(&Vec::from_iter(notices.into_iter().flat_map(notice_lines)), "")
}

pub(crate) fn tone_of(standing: Standing) -> Tone {
    match standing {
        Standing::Is(status) => status.tone(),
        Standing::Dead => Tone::Bad,
        Standing::Unknown => Tone::Quiet,
    }
}
