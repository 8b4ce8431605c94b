//! The Chinese for the sentences that a journal holds in English. Stored runs keep them for good.

use super::Text;
use crate::agent::Ending;
use crate::machine::Running;
use crate::say;

/// Each `{}` stands for words that carry over, in the same order. `{}+` is a sentence of the same table. The first fit counts.
const SENTENCES: &[(&str, &str)] = &[
    ("verified {}", "已验证 {}"),
    ("checks gave no result: {}", "检查没有结果：{}"),
    ("{} not verified.{}", "{} 未通过验证。{}"),
    ("improved the score", "提高了分数"),
    ("that would give up the best score, which round {} reached", "那样会放弃第 {} 轮取得的最好分数"),
    ("the audit gave no verdict", "审计没有给出结论"),
    ("the auditor doubts that the work is honest", "审计者怀疑工作不诚实"),
    ("the auditor gave no verdict on it", "审计者没有对它给出结论"),
    ("the user wrote before the step began", "用户在这一步开始之前发来了消息"),
    ("{} is below its threshold of {}", "{} 未达到分数线 {}"),
    ("{} passed before, and then failed", "{} 原本通过，后来失败"),
    ("no file changed, though `changes_files` said that one had to", "没有文件发生变化，但 `changes_files` 要求必须有"),
    ("nothing has changed since an audit passed {}; turn to {}", "自审计通过 {} 以来没有任何变化；请转向 {}"),
    ("no audit can pass a requirement whose check is not green: {}", "检查未通过的需求无法通过审计：{}"),
    ("no audit can pass a requirement whose step changed no file: {}", "步骤没有改动任何文件的需求无法通过审计：{}"),
    ("the auditor changed files of the work, which voids an audit: {}", "审计者改动了工作文件，审计因此无效：{}"),
    (
        "`specification`, `design_notes` and `requirements` are all needed before any work",
        "开工之前必须给出 `specification`、`design_notes` 和 `requirements`",
    ),
    ("no JSON object with {} was found", "没有找到含有 {} 的 JSON 对象"),
    ("the JSON object is malformed ({})", "JSON 对象格式有误（{}）"),
    ("the shell cannot parse a command of {}: {}", "shell 无法解析 {} 的一条命令：{}"),
    ("`{}` is missing", "缺少 `{}`"),
    ("{} times in a row, ", "连续 {} 次："),
    ("raise this role's time limit, then resume", "请提高该角色的时间上限，然后恢复运行"),
    ("the run works on branch {}, and {} is checked out now", "运行在分支 {} 上工作，而现在检出的是 {}"),
    ("check out {} again and resume, or resume with {}", "请重新检出 {} 后恢复运行，或带上 {} 恢复"),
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

/// What the built-in probes say.
const SUMMARIES: &[(&str, &str)] = &[
    ("{} (not offline: this machine cannot cut the network off)", "{}+（未断网：本机无法切断网络）"),
    ("{} (not offline: the harness has to reach the service)", "{}+（未断网：需要访问该服务）"),
    (
        "{}; it ran in a checkout, and wrote to the workspace by a fixed path: make that path relative, or run with --no-checkout",
        "{}+；它在副本中运行，却按固定路径写入工作区：请改用相对路径，或加上 --no-checkout",
    ),
    ("the service died ({}) during the check; {}", "服务在检查期间退出（{}+）；{}+"),
    ("the service ended ({}) before it listened on port {}", "服务已结束（{}+），未曾监听端口 {}"),
    ("a service needs the port that it will listen on, and 0 is none", "服务需要指定监听端口，且不能为 0"),
    ("timed out after {} s: the service did not listen on port {}", "{} 秒后超时：服务没有监听端口 {}"),
    ("timed out after {} s", "{} 秒后超时"),
    (
        "the sandbox refused a write to {}; --allow-write DIR or --sandbox none allows it",
        "沙箱拒绝了对 {} 的写入；可用 --allow-write DIR 或 --sandbox none 放行",
    ),
    ("the sandbox refused a rename; --isolation rules allows it", "沙箱拒绝了一次重命名；可用 --isolation rules 放行"),
    ("exit {}; {}", "退出码 {}；{}+"),
    ("exit {}", "退出码 {}"),
    ("killed by signal {}", "被信号 {} 终止"),
    ("killed after its supervisor was killed", "因监管进程被终止而终止"),
    ("cancelled", "已取消"),
    ("{} of {} tests failed", "{} 个测试失败（共 {} 个）"),
    ("no test ran", "没有运行任何测试"),
    ("it printed no number", "没有输出数字"),
    ("its last number is infinite, or not a number", "输出的最后一个数是无穷大或不是数字"),
    ("the command is empty", "命令为空"),
    ("the path is empty", "路径为空"),
    ("cannot start: the Python module {} is not installed, or not on PATH", "无法启动：未安装 Python 模块 {}"),
    ("cannot start: {} is not installed, or not on PATH", "无法启动：{} 未安装，或不在 PATH 中"),
    ("cannot start {}", "无法启动 {}"),
    ("cannot read {}", "无法读取 {}"),
    ("cannot set up HTTP: {}", "无法初始化 HTTP：{}"),
    ("cannot see the ports of an offline service: {}", "无法查看断网服务的端口：{}"),
    ("no custom probe is registered as {}", "没有注册名为 {} 的自定义探针"),
    ("this build of lh-audit lacks the feature for this kind of check", "此 lh-audit 构建不支持这类检查"),
    (
        "an absent file has no content: drop `absent`, or `contains` and `sha256`",
        "不存在的文件没有内容：请去掉 `absent`，或去掉 `contains` 和 `sha256`",
    ),
    ("`sha256` must be 64 hexadecimal digits", "`sha256` 必须是 64 位十六进制数字"),
    (
        "port {} was in use before the service started, and an older server proves nothing; end that server or choose another port",
        "端口 {} 在服务启动之前已被占用，旧的服务器不能证明任何事；请结束它，或换一个端口",
    ),
    ("port {} accepts connections", "端口 {} 可以连接"),
    ("nothing listens on port {}", "没有程序监听端口 {}"),
    ("no answer: {}", "没有响应：{}"),
    ("status {}, but the body broke off: {}", "状态码 {}，但响应体中断：{}"),
    ("status {}, but the body does not contain {}", "状态码 {}，但响应体不包含 {}"),
    ("status {}, and the first 16 MiB of the body do not contain {}", "状态码 {}，响应体的前 16 MiB 不包含 {}"),
    ("status {}, not {}", "状态码为 {}，而不是 {}"),
    ("status {}", "状态码 {}"),
    ("the query gave no row", "查询没有返回任何行"),
    ("the query gave a row", "查询返回了一行"),
    ("the query must be one statement that only reads", "查询必须是一条只读语句"),
    ("the query is not valid: it is incomplete", "查询无效：语句不完整"),
    ("the query is not valid: {}", "查询无效：{}"),
    ("the query failed{}", "查询失败{}"),
    ("the result is not {}", "结果不是 {}"),
    ("the result is {}, not {}", "结果是 {}，而不是 {}"),
    ("the result is {}", "结果是 {}"),
    ("the value", "根值"),
    ("{} does not contain {}", "{} 不包含 {}"),
    ("{} and has the given SHA-256", "{}+，且 SHA-256 相符"),
    ("{} has the given SHA-256", "{} 的 SHA-256 相符"),
    ("{} has another SHA-256{}", "{} 的 SHA-256 不符{}"),
    ("{} contains {}", "{} 包含 {}"),
    ("{} does not exist", "{} 不存在"),
    ("{} is absent", "{} 不存在"),
    ("{} is hidden from checks", "{} 对检查不可见"),
    ("{} is not a regular file", "{} 不是普通文件"),
    ("{} is not an HTTP address; write one like {}", "{} 不是 HTTP 地址；请写成 {} 的形式"),
    ("{} is not a JSON Pointer; write one like {}", "{} 不是 JSON Pointer；请写成 {} 的形式"),
    ("{} is not valid JSON: {}", "{} 不是有效的 JSON：{}"),
    ("{} has nothing at {}", "{} 在 {} 处没有值"),
    ("{} is locked by a writer", "{} 被写入者锁定"),
    ("{} is not a SQLite database", "{} 不是 SQLite 数据库"),
    ("{} is stale: the command did not write it", "{} 已过时：命令没有写入它"),
    ("{} holds no JUnit report", "{} 中没有 JUnit 报告"),
    ("{} is not a JUnit report", "{} 不是 JUnit 报告"),
    ("{} is damaged or cut short at byte {}", "{} 在第 {} 字节处损坏或被截断"),
    ("{} holds too many files; name the folder that the reports are in", "{} 中文件过多；请指明报告所在的文件夹"),
    ("{}, so no test ran", "{}+，因此没有运行任何测试"),
    ("{}: {} passed, {} failed, {} skipped", "{}：{} 个通过，{} 个失败，{} 个跳过"),
    ("{} in {} is not {}", "{}+（{}）不是 {}"),
    ("{} in {} is {}, not {}", "{}+（{}）是 {}，而不是 {}"),
    ("{} in {} is {}", "{}+（{}）是 {}"),
    ("{} in {} exists", "{}+（{}）存在"),
    ("{} exists", "{} 存在"),
];

/// Words from the journal, such as an issue's title: with their Chinese if they are the harness's own, and otherwise as they are.
pub fn recorded(words: &str) -> Text {
    Text::new(format_args!("{words}"), format_args!("{}", chinese(words, SENTENCES)))
}

/// The summary of a check's result, with its Chinese if a built-in probe wrote it.
pub fn check_summary(words: &str) -> Text {
    Text::new(format_args!("{words}"), format_args!("{}", chinese(words, SUMMARIES)))
}

fn chinese(words: &str, table: &[(&str, &str)]) -> String {
    let Some((gaps, zh)) = table.iter().find_map(|(en, zh)| Some((gaps(words, en)?, zh))) else { return words.into() };
    let fill = |(gap, after): (&str, &str)| match after.strip_prefix('+') {
        Some(after) => chinese(gap, table) + after,
        None => [gap, after].concat(),
    };
    [""].into_iter().chain(gaps).zip(zh.split("{}")).map(fill).collect()
}

/// What stands in `words` for each `{}` of `sentence`.
fn gaps<'a>(words: &'a str, sentence: &str) -> Option<Vec<&'a str>> {
    let mut parts = sentence.split("{}");
    let (mut rest, mut gaps) = (words.strip_prefix(parts.next()?)?, Vec::new());
    for part in parts {
        let (gap, after) = if part.is_empty() { (rest, "") } else { rest.split_once(part)? };
        gaps.push(gap);
        rest = after;
    }
    rest.is_empty().then_some(gaps)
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
