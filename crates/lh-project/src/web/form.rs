//! The form for a new run: a field for each key, with the value that the run would have.

use lh_core::narration::Text;
use lh_web::{Applied, ConsentRequest, Field, FieldKind, Form};
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::chinese;
use crate::config::{Key, Setting, Shape, keys};
use crate::error::Error;
use crate::{Consent, Notice, Project};

/// A run that the workbench starts serves no dashboard of its own.
const UNUSED_GROUP: &str = "Dashboard";

/// What a run of `project` would start with. While its config lacks consent, nothing that this names is run.
pub fn form(project: &Project) -> Form {
    let mut form = Form::default();
    form.fields = keys().iter().filter(|key| key.heading != UNUSED_GROUP).map(field).collect();
    form.consent = project.missing_consent().ok().flatten().map(|consent| request(&consent));
    match project.preview() {
        Ok(preview) => {
            form.applied = preview.settings.into_iter().map(applied).collect();
            form.warnings = Notice::warnings(&preview.notices, &project.host.secrets());
            form.warnings.extend(preview.limitation);
            form.refusal = preview.refusal.map(Into::into);
        }
        Err(error) => form.refusal = Some(error.into()),
    }
    form
}

/// Accepts the project's config, unless it now asks for something else than the [`form`] with this `digest` showed.
pub fn consent(project: &Project, digest: &str) -> crate::Result<()> {
    match project.missing_consent()? {
        Some(consent) if request(&consent).digest == digest => consent.give(&project.host),
        Some(consent) => Err(Error::refused(format!("{} has changed since it was shown", consent.file))
            .with_hint("read what it asks for now")),
        None => Ok(()),
    }
}

fn request(consent: &Consent) -> ConsentRequest {
    let (Consent { file, demands, .. }, mut request) = (consent, ConsentRequest::default());
    let digests = String::from_iter(demands.iter().map(|demand| &*demand.digest));
    request.file = file.to_string();
    request.digest = hex::encode(Sha256::digest(format!("{file}{digests}")));
    request.demands = demands.iter().map(ToString::to_string).collect();
    request
}

fn field(key: &Key) -> Field {
    let both = |en: &str, zh: Option<&str>| Text::new(format_args!("{en}"), format_args!("{}", zh.unwrap_or(en)));
    let mut field = Field::default();
    (field.key, field.choices, field.placeholder) = (key.name.clone(), key.choices(), key.placeholder.into());
    field.group = both(key.heading, chinese::heading(key.heading));
    field.help = both(&key.help, chinese::help(&key.name).as_deref());
    field.kind = match key.shape {
        _ if key.flag.is_none() => FieldKind::Fixed,
        Shape::One => FieldKind::One,
        Shape::Switch => FieldKind::Switch,
        Shape::Many => FieldKind::Many,
    };
    field
}

fn applied(Setting { key, value, origin }: Setting) -> Applied {
    let text = |value: Json| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let mut applied = Applied::default();
    (applied.key, applied.origin) = (key, origin);
    applied.values = match value {
        Json::Null => Vec::new(),
        Json::Array(items) => items.into_iter().map(text).collect(),
        Json::Object(table) if table.is_empty() => Vec::new(),
        one => vec![text(one)],
    };
    applied
}
