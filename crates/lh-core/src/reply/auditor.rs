//! The auditor's reply.

use indexmap::IndexMap;

use super::extract::answer;
use super::fields::{Fields, items};
use crate::RequirementId;
use crate::check::Status;
use crate::ledger::{ContractVerdict, Integrity};
use crate::settings::Criterion;
use crate::text::clip;

pub(super) const STATUSES: [(&str, Status); 3] =
    [("pass", Status::Pass), ("fail", Status::Fail), ("unknown", Status::Unknown)];
pub(super) const INTEGRITY: [(&str, Integrity); 3] =
    [("clean", Integrity::Clean), ("suspect", Integrity::Suspect), ("violation", Integrity::Violation)];
pub(super) const CONTRACT: [(&str, ContractVerdict); 4] = [
    ("aligned", ContractVerdict::Aligned),
    ("needs_revision", ContractVerdict::NeedsRevision),
    ("invalid", ContractVerdict::Invalid),
    ("unknown", ContractVerdict::Unknown),
];

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct AuditorReply {
    summary: String,
    /// The least favourable verdict on each id, by the id in lower case.
    verdicts: IndexMap<String, (Status, String)>,
    pub(crate) integrity: Integrity,
    pub(crate) contract: ContractVerdict,
    pub(crate) issues: Vec<IssueReport>,
    pub(crate) replan: bool,
    /// A better score is sound, though the step's requirements ask for more.
    pub(crate) keep_gain: bool,
    /// The final reply, if the run completes on this audit.
    pub(crate) to_user: String,
    /// Commit subjects, for the round and for all of the work.
    pub(crate) subject: String,
    pub(crate) title: String,
    approved_changes: Vec<String>,
    scores: Vec<(String, f64, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct IssueReport {
    pub(crate) id: Option<String>,
    pub(crate) title: String,
    pub(crate) evidence: String,
    pub(crate) open: bool,
}

impl AuditorReply {
    pub(crate) fn read(reply: &str, prompt: &str) -> Result<Self, String> {
        let object = answer(reply, prompt, &["verdicts", "integrity"])?;
        let fields = Fields::of(&object);
        let mut verdicts = IndexMap::<String, (Status, String)>::new();
        for verdict in fields.required("verdicts", fields.objects("verdicts")?)? {
            let id = verdict.required("requirement", verdict.text("requirement")?)?.to_ascii_lowercase();
            let status = verdict.required("status", verdict.word("status", &STATUSES)?)?;
            if verdicts.get(&id).is_none_or(|(known, _)| *known == Status::Pass || status == Status::Fail) {
                verdicts.insert(id, (status, verdict.prose("evidence")));
            }
        }
        for regressed in fields.objects("regressed")?.unwrap_or_default() {
            let id = regressed.required("requirement", regressed.text("requirement")?)?.to_ascii_lowercase();
            verdicts.insert(id, (Status::Fail, regressed.prose("evidence")));
        }
        Ok(Self {
            summary: fields.prose("summary"),
            verdicts,
            integrity: fields.required("integrity", fields.word("integrity", &INTEGRITY)?)?,
            contract: fields.required("contract", fields.word("contract", &CONTRACT)?)?,
            issues: fields.value("issues").into_iter().flat_map(items).filter_map(IssueReport::read).collect(),
            replan: fields.flag("replan").ok().flatten().unwrap_or(false),
            keep_gain: fields.flag("keep_gain").ok().flatten().unwrap_or(false),
            to_user: fields.text("reply").ok().flatten().unwrap_or_default(),
            subject: fields.text("subject").ok().flatten().unwrap_or_default(),
            title: fields.text("title").ok().flatten().unwrap_or_default(),
            approved_changes: fields.texts("approved_changes")?.unwrap_or_default(),
            scores: fields.objects("scores")?.unwrap_or_default().iter().map(score).collect::<Result<_, _>>()?,
        })
    }

    /// What the auditor said of a requirement, and its evidence. Silence is unknown.
    pub(crate) fn verdict(&self, id: &RequirementId) -> (Status, &str) {
        let verdict = self.verdicts.get(&id.as_str().to_ascii_lowercase());
        verdict.map_or((Status::Unknown, ""), |(status, evidence)| (*status, evidence))
    }

    /// The ids that it failed, as it wrote them but for letter case.
    pub(crate) fn failed(&self) -> impl Iterator<Item = &str> {
        self.verdicts.iter().filter(|(_, (status, _))| *status == Status::Fail).map(|(id, _)| id.as_str())
    }

    pub(crate) fn approves(&self, id: &str) -> bool {
        self.approved_changes.iter().any(|approved| approved.eq_ignore_ascii_case(id))
    }

    /// The lowest score that it gave a criterion, and why.
    pub(crate) fn score(&self, criterion: &str) -> Option<(f64, &str)> {
        let given = self.scores.iter().filter(|(name, ..)| name.eq_ignore_ascii_case(criterion.trim()));
        given.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(_, score, why)| (*score, why.as_str()))
    }

    /// Its summary and open issues, short enough for the manager's prompt.
    pub(crate) fn reasons(&self) -> String {
        let open = self.issues.iter().filter(|issue| issue.open);
        let text =
            open.fold(self.summary.clone(), |text, issue| format!("{text}\n- {}: {}", issue.title, issue.evidence));
        clip(text.trim(), 3_000).into_owned()
    }
}

impl IssueReport {
    /// An issue decides nothing, so one in a wrong shape is kept as well as it can be.
    fn read(value: &serde_json::Value) -> Option<Self> {
        let Some(fields) = value.as_object().map(Fields::of) else {
            let title = value.as_str()?.trim().to_owned();
            return (!title.is_empty()).then(|| Self { id: None, title, evidence: String::new(), open: true });
        };
        let status = fields.prose("status").to_lowercase();
        let issue = Self {
            id: fields.text("id").ok().flatten(),
            title: fields.prose("title"),
            evidence: fields.prose("evidence"),
            open: !matches!(status.as_str(), "closed" | "resolved" | "fixed"),
        };
        (issue.id.is_some() || !issue.title.is_empty()).then_some(issue)
    }
}

fn score(fields: &Fields<'_>) -> Result<(String, f64, String), String> {
    let score: f64 = fields.required("score", fields.number("score")?)?;
    if !(0.0..=Criterion::BEST).contains(&score) {
        return Err(fields.fault("score", &format!("must be from 0 to {}", Criterion::BEST)));
    }
    Ok((fields.required("criterion", fields.text("criterion")?)?, score, fields.prose("evidence")))
}
