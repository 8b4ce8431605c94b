//! A conversation in no particular wire format, and folding it when the context fills.

use std::fmt::Write;

use lh_core::text::one_line;
use serde_json::{Map, Value};

use super::tools::Spill;

/// About what an image costs in tokens, as bytes of text.
const IMAGE_WEIGHT: usize = 6000;
/// Providers refuse a request with many images. They go in batches, since each drop spoils the cache.
const MOST_IMAGES: usize = 20;
const KEPT_IMAGES: usize = 5;
const DIGEST_LINES: usize = 40;
const DIGEST_LINE_BYTES: usize = 120;

#[derive(Debug, Default)]
pub(super) struct History {
    entries: Vec<Entry>,
}

#[derive(Debug)]
pub(super) enum Entry {
    /// What an episode was told, in the parts that last and then the rest. The latest is never folded.
    Prompt(Vec<String>),
    /// A word from the harness about the turn before.
    Note(String),
    /// What is left of folded turns, a line for each thing that was said or done.
    Digest(Vec<String>),
    /// A turn of the model, with the results of its calls.
    Turn(Vec<Block>),
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Block {
    Text(String, Fields),
    /// Reasoning, and whatever else only the provider can read.
    Opaque(Fields),
    Call(Call),
}

/// What came with a block, in the wire format's own form. It goes back as it came.
pub(super) type Fields = Map<String, Value>;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    /// JSON text, if the model got it right.
    pub(super) arguments: String,
    pub(super) fields: Fields,
    pub(super) result: Observation,
}

/// What a tool returned.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Observation {
    pub(super) text: String,
    pub(super) images: Vec<Image>,
    pub(super) failed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Image {
    pub(super) media_type: String,
    pub(super) base64: String,
}

impl Observation {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), images: Vec::new(), failed: false }
    }

    pub(super) fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, ..Self::new(text) }
    }
}

impl Default for Observation {
    /// The result of a call until it has one, and so of a call that an episode's end cut off.
    fn default() -> Self {
        Self::failure("The session was interrupted. This call may have run in part, or not at all.")
    }
}

impl Call {
    /// The arguments, if they are a JSON object. None at all count as an empty one.
    pub(super) fn parsed_arguments(&self) -> Option<Value> {
        let text = Some(self.arguments.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
        serde_json::from_str(text).ok().filter(Value::is_object)
    }
}

impl Entry {
    /// The parts of an entry that goes to the model as the user's. A turn has none.
    pub(super) fn user_parts(&self) -> Vec<String> {
        match self {
            Self::Prompt(parts) => parts.clone(),
            Self::Note(text) => vec![text.clone()],
            Self::Digest(lines) => vec![format!("Your earlier turns were folded to save room:\n{}", lines.join("\n"))],
            Self::Turn(_) => Vec::new(),
        }
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.blocks().iter().filter_map(|block| if let Block::Call(call) = block { Some(call) } else { None })
    }

    pub(super) fn blocks(&self) -> &[Block] {
        if let Self::Turn(blocks) = self { blocks } else { &[] }
    }

    /// Roughly how much folding it would save.
    fn weight(&self) -> usize {
        let weight = |block: &Block| match block {
            Block::Text(text, _) => text.len(),
            Block::Opaque(fields) => fields.values().map(|value| value.to_string().len()).sum(),
            Block::Call(Call { arguments, result, .. }) => {
                arguments.len() + result.text.len() + result.images.len() * IMAGE_WEIGHT
            }
        };
        self.blocks().iter().map(|block| weight(block) + 1).sum()
    }
}

impl History {
    pub(super) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Whether the model has answered in this conversation.
    pub(super) fn has_turns(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry, Entry::Turn(_) | Entry::Digest(_)))
    }

    /// Adds an episode's prompt, in place of an earlier one that was never answered.
    pub(super) fn prompt(&mut self, parts: [&str; 3]) {
        self.entries.pop_if(|entry| matches!(entry, Entry::Prompt(_)));
        // Providers refuse a blank block of text.
        self.entries
            .push(Entry::Prompt(parts.into_iter().filter(|part| !part.trim().is_empty()).map(From::from).collect()));
    }

    /// How many parts at the start of the conversation the role's next episode will start with too.
    pub(super) fn lasting_parts(&self) -> usize {
        match self.entries.first() {
            Some(Entry::Prompt(parts)) => parts.len().saturating_sub(1),
            _ => 0,
        }
    }

    pub(super) fn push(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// The calls of the latest turn.
    pub(super) fn latest_calls(&mut self) -> Vec<&mut Call> {
        self.entries.last_mut().into_iter().flat_map(calls_mut).collect()
    }

    /// The size of the turns, in bytes.
    pub(super) fn weight(&self) -> usize {
        self.entries.iter().map(Entry::weight).sum()
    }

    /// The fields of every block.
    pub(super) fn fields(&mut self) -> impl Iterator<Item = &mut Fields> {
        self.entries.iter_mut().flat_map(blocks_mut).map(|block| match block {
            Block::Text(_, fields) | Block::Opaque(fields) | Block::Call(Call { fields, .. }) => fields,
        })
    }

    /// Drops the reasoning so far, and tells whether there was any. That of later turns is kept.
    pub(super) fn drop_reasoning(&mut self) -> bool {
        let before = self.weight();
        for entry in &mut self.entries {
            if let Entry::Turn(blocks) = entry {
                blocks.retain(|block| !matches!(block, Block::Opaque(_)));
            }
        }
        // On Responses, an item's id ties it to the reasoning before it.
        self.fields().for_each(|fields| drop(fields.shift_remove("id")));
        self.weight() < before
    }

    /// Tells whether any had to go.
    pub(super) fn drop_old_images(&mut self) -> bool {
        let images = self.entries.iter_mut().flat_map(calls_mut).map(|call| call.result.images.len());
        images.sum::<usize>() > MOST_IMAGES && self.drop_images(KEPT_IMAGES, "[The image was removed to save room.]")
    }

    /// Puts `note` in place of the images of all results but the latest `kept` that have any, and
    /// tells whether that changed anything.
    pub(super) fn drop_images(&mut self, kept: usize, note: &str) -> bool {
        let results = self.entries.iter_mut().flat_map(calls_mut).map(|call| &mut call.result);
        let mut dropped = false;
        for result in results.rev().filter(|result| !result.images.is_empty()).skip(kept) {
            result.images.clear();
            result.text.extend(["\n", note]);
            dropped = true;
        }
        dropped
    }

    /// Makes room, and tells whether there was any to make.
    ///
    /// The older half of the turns becomes a digest, and their whole text goes to a file. With no
    /// turn left, everything goes but the latest prompt.
    pub(super) fn fold(&mut self, spill: &Spill) -> bool {
        let mut to_fold = self.weight().div_ceil(2);
        if to_fold == 0 {
            let latest = self.entries.iter().rposition(|entry| matches!(entry, Entry::Prompt(_)));
            let before = self.entries.len();
            self.entries = self.entries.drain(..).skip(latest.unwrap_or(0)).take(1).collect();
            return self.entries.len() < before;
        }
        let mut whole = String::new();
        let mut entries = Vec::new();
        for entry in self.entries.drain(..) {
            if to_fold == 0 || matches!(entry, Entry::Prompt(_) | Entry::Digest(_)) {
                entries.push(entry);
                continue;
            }
            to_fold = to_fold.saturating_sub(entry.weight());
            let lines = entry.blocks().iter().filter_map(|block| summarise(block, &mut whole));
            match entries.last_mut() {
                Some(Entry::Digest(digest)) => digest.extend(lines),
                _ => entries.push(Entry::Digest(lines.collect())),
            }
        }
        let mut digests = entries.iter_mut().rev().filter_map(|entry| match entry {
            Entry::Digest(lines) => Some(lines),
            _ => None,
        });
        if let Some(lines) = digests.next() {
            lines.push(format!("(These turns in full: {})", spill.save("turns", &whole)));
            lines.drain(..lines.len().saturating_sub(DIGEST_LINES));
        }
        self.entries = entries;
        true
    }
}

fn blocks_mut(entry: &mut Entry) -> &mut [Block] {
    if let Entry::Turn(blocks) = entry { blocks } else { &mut [] }
}

fn calls_mut(entry: &mut Entry) -> impl DoubleEndedIterator<Item = &mut Call> {
    blocks_mut(entry).iter_mut().filter_map(|block| match block {
        Block::Call(call) => Some(call),
        _ => None,
    })
}

/// The block's line in a digest. Its whole text is added to `whole`.
fn summarise(block: &Block, whole: &mut String) -> Option<String> {
    let short = |text| one_line(text, DIGEST_LINE_BYTES);
    match block {
        Block::Opaque(_) => None,
        Block::Text(text, _) => {
            writeln!(whole, "You said: {text}\n").ok();
            Some(format!("- You said: {}", one_line(text, 2 * DIGEST_LINE_BYTES)))
        }
        Block::Call(Call { name, arguments, result, .. }) => {
            writeln!(whole, "{name} {arguments}\n{}\n", result.text).ok();
            let outcome = if result.failed { "failed" } else { "gave" };
            Some(format!("- {name} {} {outcome}: {}", short(arguments), short(&result.text)))
        }
    }
}
