//! The Chinese for the few sentences that a journal holds in English. Stored runs keep them for good.

use super::Text;
use crate::agent::Ending;
use crate::machine::Running;
use crate::say;

/// Each `{}` stands for words that carry over, in the same order.
const SENTENCES: &[(&str, &str)] = &[
    ("verified {}", "已验证 {}"),
    ("checks gave no result: {}", "检查没有结果：{}"),
    ("{} not verified.{}", "{} 未通过验证。{}"),
    ("the audit gave no verdict", "审计没有给出结论"),
    ("the auditor doubts that the work is honest", "审计者怀疑工作不诚实"),
    ("the auditor gave no verdict on it", "审计者没有对它给出结论"),
    ("the user wrote before the step began", "用户在这一步开始之前发来了消息"),
    ("{} is below its threshold of {}", "{} 未达到分数线 {}"),
    ("{} passed before, and then failed", "{} 原本通过，后来失败"),
    ("{} times in a row, ", "连续 {} 次："),
    ("raise this role's time limit, then resume", "请提高该角色的时间上限，然后恢复运行"),
    ("resume with a longer {}", "请调高 {} 后恢复运行"),
    (
        "resume with another model, or give this role a `fallback` backend",
        "请换一个模型恢复运行，或为该角色设置 `fallback` 后端",
    ),
    ("log in to the backend or give it a valid key, then resume", "请登录该后端或提供有效的密钥，然后恢复运行"),
    ("add credit or raise the spend cap at the provider, then resume", "请在服务商处充值或提高消费上限，然后恢复运行"),
    ("resume with a model that the provider knows", "请换用服务商支持的模型恢复运行"),
    (
        "resume when the provider serves again, or resume with another backend",
        "请等服务恢复后再继续，或换用其他后端恢复运行",
    ),
];

/// Words from the journal, such as an issue's title: with their Chinese if they are the harness's own, and otherwise as they are.
pub fn recorded(words: &str) -> Text {
    let chinese = SENTENCES.iter().find_map(|(en, zh)| translated(words, en, zh));
    chinese.map_or_else(|| Text::verbatim(words), |chinese| say!("{words}", "{chinese}"))
}

fn translated(words: &str, en: &str, zh: &str) -> Option<String> {
    let (mut en, mut zh) = (en.split("{}"), zh.split("{}"));
    let (mut rest, mut chinese) = (words.strip_prefix(en.next()?)?, zh.next()?.to_owned());
    for (en, zh) in en.zip(zh) {
        let (kept, after) = if en.is_empty() { (rest, "") } else { rest.split_once(en)? };
        chinese.extend([kept, zh]);
        rest = after;
    }
    rest.is_empty().then_some(chinese)
}

/// How a run's failure speaks of an episode that did not finish.
pub(super) fn trouble(running: &Running, ending: &Ending) -> Option<Text> {
    let (name, Running { role, backend, .. }) = (running.role.as_str(), running);
    (*ending != Ending::Finished).then(|| {
        let zh = say!("{role}{backend}{ending}", "{role}（{backend}）{ending}", role, backend, ending);
        Text::new(format_args!("the {name} on {backend} {ending}"), format_args!("{}", zh.zh()))
    })
}

/// The message of a failed run, which may end in `trouble`.
pub(super) fn failure(message: &str, trouble: Option<&Text>) -> Text {
    match trouble.and_then(|trouble| Some((recorded(message.strip_suffix(trouble.en())?), trouble))) {
        Some((times, trouble)) => say!("{times}{trouble}", "{times}{trouble}", times, trouble),
        None => Text::verbatim(message),
    }
}
