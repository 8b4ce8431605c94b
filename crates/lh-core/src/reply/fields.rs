//! Typed access to a reply's fields. Null and blank are absent, and harmless slips are forgiven.

use serde_json::Value;

use super::extract::Object;

#[derive(Clone)]
pub(super) struct Fields<'a> {
    object: &'a Object,
    /// Where the object sits in the reply, such as `step.`, for error messages.
    path: String,
}

impl<'a> Fields<'a> {
    pub(super) fn of(object: &'a Object) -> Self {
        Self { object, path: String::new() }
    }

    pub(super) fn value(&self, key: &str) -> Option<&'a Value> {
        self.object.get(key).filter(|value| !value.is_null() && value.as_str().is_none_or(|s| !s.trim().is_empty()))
    }

    /// Whether the field is there, as a string that says nothing.
    pub(super) fn is_blank(&self, key: &str) -> bool {
        self.object.get(key).is_some_and(Value::is_string) && self.value(key).is_none()
    }

    pub(super) fn fault(&self, key: &str, problem: &str) -> String {
        format!("`{}{key}` {problem}", self.path)
    }

    pub(super) fn required<T>(&self, key: &str, value: Option<T>) -> Result<T, String> {
        value.ok_or_else(|| self.fault(key, "is missing"))
    }

    fn read<T>(&self, key: &str, kind: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>, String> {
        self.value(key).map(|value| read(value).ok_or_else(|| self.fault(key, &format!("must be {kind}")))).transpose()
    }

    pub(super) fn text(&self, key: &str) -> Result<Option<String>, String> {
        self.read(key, "a string", as_text)
    }

    /// Free text that decides nothing, so any shape will do.
    pub(super) fn prose(&self, key: &str) -> String {
        self.value(key).map(|value| as_text(value).unwrap_or_else(|| value.to_string())).unwrap_or_default()
    }

    pub(super) fn texts(&self, key: &str) -> Result<Option<Vec<String>>, String> {
        let texts =
            self.read(key, "a list of strings", |value| items(value).map(as_text).collect::<Option<Vec<_>>>())?;
        Ok(texts.map(|texts| texts.into_iter().filter(|text| !text.is_empty()).collect()))
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        self.read(key, "true or false", |value| value.as_bool().or_else(|| as_text(value)?.to_lowercase().parse().ok()))
    }

    pub(super) fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>, String> {
        self.read(key, "a number", |value| as_text(value)?.parse().ok())
    }

    /// One of a fixed set of words, in any letter case. Nothing longer or vaguer is taken for one.
    pub(super) fn word<T: Copy>(&self, key: &str, words: &[(&str, T)]) -> Result<Option<T>, String> {
        let choices: Vec<_> = words.iter().map(|(word, _)| *word).collect();
        self.read(key, &format!("one of {}", choices.join(", ")), |value| {
            let said = value.as_str()?.trim().to_lowercase().replace(['-', ' '], "_");
            words.iter().find(|(word, _)| *word == said).map(|(_, meaning)| *meaning)
        })
    }

    pub(super) fn object(&self, key: &str) -> Result<Option<Self>, String> {
        self.read(key, "an object", |value| {
            Some(Self { object: value.as_object()?, path: format!("{}{key}.", self.path) })
        })
    }

    pub(super) fn objects(&self, key: &str) -> Result<Option<Vec<Self>>, String> {
        self.read(key, "a list of objects", |value| {
            let nested = |(index, item): (usize, &'a Value)| {
                Some(Self { object: item.as_object()?, path: format!("{}{key}[{index}].", self.path) })
            };
            items(value).enumerate().map(nested).collect()
        })
    }
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

/// The items of a list. A lone value is a list of one.
pub(super) fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter(|item| !item.is_null())
}
