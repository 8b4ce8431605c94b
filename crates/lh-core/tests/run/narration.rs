//! The journal in words.

use lh_core::journal::{Entry, Event, Note};
use lh_core::ledger::RoundOutcome;
use lh_core::machine::RunState;
use lh_core::narration::{Detail, Moment, Narrator, Text, Worded, check_summary, recorded};

use crate::released::histories;
use crate::support::*;

/// Shows `look` every moment of a journal, in full and in brief.
fn narrate(entries: &[Entry], mut look: impl FnMut(Option<&Event>, &Moment<'_>)) {
    let (mut state, mut full, mut brief) = (RunState::default(), Narrator::default(), Narrator::default());
    for entry in entries {
        state.apply(entry);
        for (event, moment) in full.full(entry, &state) {
            moment.iter().for_each(|moment| look(Some(event), moment));
        }
        brief.brief(entry, &state).iter().for_each(|moment| look(None, moment));
    }
}

/// Every scenario and simulated run ends with this. A rollback's reason is told from its cause.
pub(crate) fn assert_round_reasons_have_chinese(entries: &[Entry]) {
    for event in entries.iter().flat_map(|entry| &entry.events) {
        if let Event::RoundEnded { outcome: RoundOutcome::Accepted | RoundOutcome::Unverified, reason, .. } = event {
            assert_ne!(recorded(reason).zh(), reason);
        }
    }
}

#[test]
fn only_the_harnesss_own_words_become_chinese() {
    for (summary, chinese) in [
        ("cannot start: go is not installed, or not on PATH", "无法启动：go 未安装，或不在 PATH 中"),
        ("the service died (exit 1) during the check; status 500", "服务在检查期间退出（退出码 1）；状态码 500"),
        ("a.txt does not contain exit 1", "a.txt 不包含 exit 1"),
        ("all is well", "all is well"),
    ] {
        assert_eq!([check_summary(summary).en(), check_summary(summary).zh()], [summary, chinese]);
    }
    let note = json!({"note": "refused", "fault": "nothing has changed since an audit passed R1; turn to R2"});
    let said = serde_json::from_value::<Note>(note).unwrap().text();
    assert_eq!(said.zh(), "管理者的回复被拒绝：自审计通过 R1 以来没有任何变化；请转向 R2。");
}

/// The stored journals have every kind of event between them.
#[test]
fn the_chinese_has_no_english_word_of_the_narrations_own() {
    let mut checked = 0;
    for history in histories() {
        let (stored, entries) = (history["entries"].to_string(), history["entries"].clone());
        narrate(&serde_json::from_value::<Vec<Entry>>(entries).unwrap(), |event, moment| {
            let texts = [&moment.label, &moment.text, &moment.aside].into_iter();
            for text in texts.chain(moment.details.iter().map(|detail| &detail.text)) {
                // Names and an agent's words are in the journal. So two plain words in a row that are not must be ours.
                let prose: String = text.zh().split('`').step_by(2).collect();
                let words = Vec::from_iter(prose.split(' '));
                let is_plain = |word: &&str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase());
                for pair in words.windows(2).filter(|pair| pair.iter().all(is_plain)) {
                    assert!(stored.contains(&pair.join(" ")), "{text:?}");
                }
                checked += 1;
            }
            assert!(moment.label.is_empty() || !moment.label.zh().is_ascii(), "{moment:?}");
            if let Some(Event::RoundEnded { .. }) = event {
                assert_ne!(moment.text.zh(), moment.text.en());
            }
        });
    }
    assert!(checked > 1_000, "{checked}");
}

fn only_moment(events: Value) -> (Text, Vec<Text>, Option<String>) {
    let entry = serde_json::from_value(json!({"seq": 1, "at": "2027-01-01T00:00:00Z", "events": events})).unwrap();
    let mut told = Vec::new();
    narrate(&[entry], |_, moment| {
        let details = Vec::from_iter(moment.details.iter().map(Detail::sentence));
        told.push((moment.sentence(), details, moment.command.as_ref().map(|(name, flags)| format!("{name} {flags}"))));
    });
    assert_eq!(told.len(), 2);
    assert_eq!(told[0], told[1], "in full and in brief");
    told.remove(0)
}

#[test]
fn a_rollback_says_what_is_left_what_is_lost_and_how_to_take_it_back() {
    let (sentence, details, command) = only_moment(json!([{
        "event": "rolled_back", "cause": {"type": "manager"}, "to_round": 0, "saved": "0123456789abcdef",
        "reverted": ["a"], "left": ["big.bin"], "lost": ["huge.db"], "commits_rejected": false,
    }]));
    assert_eq!(sentence.zh(), "已回滚：回到运行开始之前，因为管理者要求回滚");
    assert_eq!(
        Vec::from_iter(details[..3].iter().map(|detail| [detail.en(), detail.zh()])),
        [
            ["Reverted: a", "已还原：a"],
            ["Left as they are, since no checkpoint holds them: big.bin", "不在任何检查点中，保持原样：big.bin"],
            ["Gone, and in no checkpoint: huge.db", "已丢失，且不在任何检查点中：huge.db"],
        ]
    );
    assert_eq!(command.unwrap(), "rollback --snapshot 0123456789ab");
}

#[test]
fn a_failure_and_its_hint_are_chinese_although_the_journal_has_them_in_english() {
    let rig = Rig::new();
    let fault = lh_core::agent::Fault::new(lh_core::agent::FaultKind::Login, "Not logged in");
    rig.agent.script(lh_core::agent::Role::Manager, [Act::end(lh_core::agent::Ending::Provider(fault))]);
    rig.run();
    let mut told = Vec::new();
    narrate(&rig.store.entries(), |event, moment| {
        if let Some(Event::Ended(_)) = event {
            told = vec![moment.sentence(), moment.details[0].sentence()];
        }
    });
    assert_eq!(
        Vec::from_iter(told.iter().map(Text::zh)),
        ["失败：管理者（默认智能体）遇到模型服务故障：Not logged in", "请登录该后端或提供有效的密钥，然后恢复运行"]
    );
}
