//! Words in both languages.

use std::borrow::Cow;
use std::fmt::{Arguments, Display};

use serde::Serialize;

use crate::settings::Language;
use crate::text::list;

/// The same words in English and in Chinese. It has no `Display`, so that neither slips into the other.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Text {
    en: Cow<'static, str>,
    zh: Cow<'static, str>,
}

/// A [`Text`](crate::narration::Text) from its two format strings.
///
/// They capture variables as `format!` does. An argument that is named after them is
/// [`Worded`](crate::narration::Worded), and each sentence gets it in its own language.
///
/// ```
/// let (round, role) = (3, lh_core::agent::Role::Manager);
/// let text = lh_core::say!("the {role} plans round {round}", "{role}正在规划第 {round} 轮", role);
/// assert_eq!([text.en(), text.zh()], ["the manager plans round 3", "管理者正在规划第 3 轮"]);
/// ```
#[macro_export]
macro_rules! say {
    ($en:literal, $zh:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {{
        $($(let $name = &$value;)? let $name = $crate::narration::Worded::text(&$name);)*
        $crate::narration::Text::new(format_args!($en $(, $name = $name.en())*), format_args!($zh $(, $name = $name.zh())*))
    }};
}

impl Text {
    /// What [`say!`](crate::say) makes.
    pub fn new(en: Arguments<'_>, zh: Arguments<'_>) -> Self {
        let keep = |words: Arguments<'_>| words.as_str().map_or_else(|| words.to_string().into(), Cow::Borrowed);
        Self { en: keep(en), zh: keep(zh) }
    }

    /// Names, or the words of a person, a model or a program, which are never translated.
    pub fn verbatim(words: impl Display) -> Self {
        let words = words.to_string();
        Self { en: words.clone().into(), zh: words.into() }
    }

    /// The parts, with commas between them.
    pub fn joined(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().reduce(|all, next| say!("{all}, {next}", "{all}，{next}", all, next)).unwrap_or_default()
    }

    /// In English.
    pub fn en(&self) -> &str {
        &self.en
    }

    /// In Simplified Chinese.
    pub fn zh(&self) -> &str {
        &self.zh
    }

    pub(crate) fn in_language(&self, language: Language) -> &str {
        match language {
            Language::English => &self.en,
            Language::Chinese => &self.zh,
        }
    }

    /// Whether it says nothing.
    pub fn is_empty(&self) -> bool {
        self.en.is_empty()
    }

    /// Both, changed in the same way.
    #[must_use]
    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self { en: change(&self.en).into(), zh: change(&self.zh).into() }
    }

    /// As it starts a sentence.
    #[must_use]
    pub fn capitalised(&self) -> Self {
        let mut text = self.clone();
        text.en.to_mut().get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        text
    }
}

/// Something that can be put into words. Where it has a `Display` too, that is the English.
pub trait Worded {
    /// Its words.
    fn text(&self) -> Text;
}

impl<T: Worded + ?Sized> Worded for &T {
    fn text(&self) -> Text {
        T::text(self)
    }
}

impl Worded for Text {
    fn text(&self) -> Text {
        self.clone()
    }
}

impl Worded for String {
    fn text(&self) -> Text {
        Text::verbatim(self)
    }
}

/// The first few names, and how many more there are.
impl<T: Display> Worded for Vec<T> {
    fn text(&self) -> Text {
        Text::verbatim(list(self))
    }
}
