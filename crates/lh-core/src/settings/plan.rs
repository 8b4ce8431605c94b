//! Steps that the user wrote.

use serde::{Deserialize, Serialize};

use crate::RequirementId;
use crate::check::Check;
use crate::shell::is_in;

/// One line of the user's plan: a requirement, and the step that meets it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PlanItem {
    /// What is to be done.
    pub text: String,
    /// What must then be green.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<Check>,
    /// The earlier items that it needs, by their [ids](Self::id).
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<RequirementId>,
    /// It sends, pays or publishes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub irreversible: bool,
}

impl PlanItem {
    /// The most that an item's text and check may hold, in bytes.
    pub const LONGEST: usize = 7_500;

    /// An item with no check.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// The requirement that the item at `index` becomes: `R1` for the first.
    pub fn id(index: usize) -> RequirementId {
        RequirementId::new(format!("R{}", index + 1))
    }

    /// Why this cannot be the item at `index`.
    pub(crate) fn fault(&self, index: usize) -> Option<String> {
        let check = self.check.as_ref().map(Check::to_string);
        let later = self.depends_on.iter().find(|id| (0..index).all(|earlier| Self::id(earlier) != **id));
        let fault = if self.text.trim().is_empty() || check.as_ref().is_some_and(|check| check.trim().is_empty()) {
            "is empty, or has an empty check".into()
        } else if self.text.len() + check.map_or(0, |check| check.len()) > Self::LONGEST {
            format!("is longer than {} bytes; split it", Self::LONGEST)
        } else {
            format!("depends on {}, which does not come before it", later?)
        };
        Some(format!("item {} of the plan {fault}", index + 1))
    }
}

/// With no manager to say `may_break`, an item's own words must.
pub(crate) fn asks_for_a_failing_test(text: &str) -> bool {
    words_before_the_request(text).is_some()
}

/// Whether a test that fails is the whole job, so that nothing is left to turn it green.
pub(crate) fn asks_only_for_a_failing_test(text: &str) -> bool {
    words_before_the_request(text).is_some_and(|count| count <= 2 || forbids_the_fix(text)) && !asks_for_more(text)
}

/// "Do not fix it" does, also after a description of the bug. "Do not fix other bugs" does not.
fn forbids_the_fix(text: &str) -> bool {
    let text = text.to_lowercase();
    let in_english = Vec::from_iter(words(&text)).windows(3).any(|words| {
        is_in("not don't dont without", words[0]) && is_in("fix fixing", words[1]) && is_in("it yet", words[2])
    });
    let ends_clause = |rest: &str| rest.trim_start_matches('它').chars().next().is_none_or(|c| !c.is_alphanumeric());
    in_english
        || ["不要修复", "别修复", "不用修复"].iter().filter_map(|ban| text.split_once(ban)).any(|it| ends_clause(it.1))
}

/// Whether these words may ask for a test to be made green.
pub(crate) fn asks_for_more(text: &str) -> bool {
    let (text, denials) = (text.to_lowercase(), "not don't dont never no without");
    let in_english = text.split(['.', ',', ';', '\n']).any(|clause| {
        let mut affirmed = words(clause).take_while(|word| !is_in(denials, word));
        affirmed.any(|word| is_in("also fix green implement make repair resolve solve then", word))
    });
    let in_chinese = text.split(['，', '。', '；', '\n']).any(|clause| {
        let affirmed = clause.split(['不', '别', '勿', '无']).next().unwrap_or_default();
        ["修复", "实现", "通过", "然后"].iter().any(|word| affirmed.contains(word))
    });
    in_english || in_chinese
}

/// How many words come before "write a failing test" or the like. "Add a retry to the failing test" is no such request.
fn words_before_the_request(text: &str) -> Option<usize> {
    let text = text.to_lowercase();
    if let Some((start, _)) = text.split_once("失败的测试") {
        return ["写", "添加"].iter().find_map(|verb| Some(start[..start.find(verb)?].chars().count() / 2));
    }
    let words = Vec::from_iter(words(&text));
    (0..words.len()).filter(|at| is_in("add create write", words[*at])).find(|at| {
        let object = words[at + 1..].iter().copied().take(7).take_while(|word| !is_in("for in of so the to", word));
        let object = Vec::from_iter(object);
        object.iter().position(|word| is_in("test tests", word)).is_some_and(|noun| {
            object[..noun].contains(&"failing")
                || matches!(object[noun + 1..], ["that" | "which", "fail" | "fails", ..])
        })
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"'_".contains(c)).filter(|word| !word.is_empty())
}
