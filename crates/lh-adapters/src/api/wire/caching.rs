//! The marks without which Claude caches nothing.

use serde_json::{Value, json};

use super::Ask;
use crate::api::dialect::{Dialect, Feature};
use crate::api::history::History;

/// Marks the ends of what later requests will start with, since a provider reuses nothing but such a
/// prefix. There may be four marks, the longer-lived first, and writing to the cache costs extra.
///
/// The content of the first and the last message must be a list. It tells whether it marked anything.
pub(super) fn mark(
    ask: &Ask<'_>,
    history: &History,
    system: &mut Value,
    messages: &mut [Value],
    dialect: &mut Dialect,
) -> bool {
    let (lasting, goes_on) = (history.lasting_parts(), !ask.tools.is_empty());
    if !((lasting > 0 || goes_on) && dialect.uses(Feature::Caching)) {
        return false;
    }
    let short = json!({"type": "ephemeral"});
    // A role's next episode is a whole round away, which is seldom under five minutes.
    let is_long = lasting > 0 && dialect.uses(Feature::LongCaching);
    let long = if is_long { json!({"type": "ephemeral", "ttl": "1h"}) } else { short.clone() };
    if lasting == 0 {
        system["cache_control"] = short.clone();
    }
    // The prompt outlives any fold, and the next request starts with all of this one.
    let marks = std::iter::repeat_n(long, lasting).chain(goes_on.then(|| short.clone()));
    parts(messages.first_mut()).zip(marks).for_each(|(part, mark)| part["cache_control"] = mark);
    if let Some(last) = parts(messages.last_mut()).last().filter(|_| goes_on) {
        last["cache_control"] = short;
    }
    true
}

fn parts(message: Option<&mut Value>) -> impl Iterator<Item = &mut Value> {
    message.and_then(|message| message["content"].as_array_mut()).into_iter().flatten()
}
