//! The answers that an exported page would get from a server, as a JSON object by path.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use lh_core::check::Status;
use lh_core::narration::{Text, count};
use lh_core::{BlobId, EvidenceId, say};
use serde::Serialize;
use serde_json::{Value, json};

use crate::chronicle::Chronicle;
use crate::error::{Error, Result};
use crate::open_runs::OpenRun;
use crate::present::{self, Room, Window};
use crate::view::RunList;

/// The room for all that lies behind the rounds. The ledger and the rounds themselves are always whole.
const ROOM: usize = 24 << 20;
const WHOLE_DIFF: Room = Room { files: usize::MAX, bytes: 4 << 20 };
const ROUND_DIFF: Room = Room { files: usize::MAX, bytes: 2 << 20 };

/// An answer that is left out if there is no room.
enum Part {
    /// Of the run, or of a round.
    Diff(Option<u32>),
    Evidence(EvidenceId, BlobId),
    Screenshot(u32, String),
    Episode(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Diff,
    File,
    Evidence,
    Screenshot,
    Episode,
}

/// The JSON, and what it leaves out.
pub(super) fn collect(run: &OpenRun) -> Result<(String, Option<Text>)> {
    let mut answers = Answers { run, json: String::new(), outputs: HashMap::new(), left_out: BTreeMap::new() };
    let reading = run.read()?;
    let rounds = (1..=reading.state.rounds_run() + 1).rev();
    let (failures, others) = evidence(&reading);
    let episodes = reading.episodes.keys().rev().map(|id| Part::Episode(id.0)).collect();
    answers.put("/api/meta", present::meta(None, Some(&run.id), false))?;
    answers.put("/api/runs", RunList { runs: vec![present::row(&reading)] })?;
    answers.add("status", present::row(&reading))?;
    answers.add("summary", present::summary(&reading))?;
    answers.add("requirements", present::requirements(&reading, Window::ALL))?;
    answers.add("rounds", present::rounds(&reading, Window::ALL))?;
    answers.add("issues", present::issues(&reading, Window::ALL))?;
    answers.add("grid", present::grid(&reading, Window::ALL))?;
    answers.add("series", present::series(&reading))?;
    drop(reading);
    answers.add("handover", present::handover(run)?)?;

    let mut screenshots = VecDeque::new();
    for index in rounds.clone() {
        let round = present::round(run, index)?;
        screenshots.extend(round.screenshots.iter().map(|shot| Part::Screenshot(index, shot.name.clone())));
        answers.add(&format!("rounds/{index}"), round)?;
    }
    let diffs = [None].into_iter().chain(rounds.map(Some)).map(Part::Diff).collect();

    // Each kind has its share first, so that none can crowd another out. What is left goes in this order.
    let mut queues = [failures, diffs, others, screenshots, episodes];
    let end = answers.json.len() + ROOM;
    for share in [ROOM / queues.len(), ROOM] {
        for queue in &mut queues {
            let limit = end.min(answers.json.len() + share);
            while answers.json.len() < limit
                && let Some(part) = queue.pop_front()
            {
                if answers.include(&part).is_err() {
                    answers.leave_out(part.kind(), 1);
                }
            }
        }
    }
    queues.iter().flatten().for_each(|part| answers.leave_out(part.kind(), 1));
    let left_out = answers.gaps();
    answers.put("left_out", &left_out)?;
    Ok((format!("{{{}}}", answers.json), left_out))
}

/// The evidence of what went wrong, and the rest. In each the latest comes first, but regressions and what
/// the ledger now rests on come before all.
fn evidence(run: &Chronicle) -> (VecDeque<Part>, VecDeque<Part>) {
    let state = &run.state;
    let issues = state.issues().flat_map(|issue| &issue.history).filter(|turn| turn.open);
    let red = state.checks().filter_map(|check| check.latest()).filter(|reading| reading.status != Status::Pass);
    let wrong = issues.rev().map(|turn| turn.evidence.id).chain(red.map(|reading| reading.evidence.id));
    let readings = state.checks().filter_map(|check| Some(&check.latest()?.evidence));
    let present = readings.chain(state.requirements().filter_map(|known| known.evidence.as_ref()));

    let mut queued = HashSet::new();
    let mut part = |id| Some(Part::Evidence(id, run.evidence.get(&id).filter(|_| queued.insert(id))?.1.blob.clone()));
    let failures = run.regressions.iter().rev().copied().chain(wrong).filter_map(&mut part).collect();
    let others = present.map(|evidence| evidence.id).chain(run.evidence.keys().rev().copied());
    (failures, others.filter_map(part).collect())
}

impl Part {
    fn kind(&self) -> Kind {
        match self {
            Self::Diff(_) => Kind::Diff,
            Self::Evidence(..) => Kind::Evidence,
            Self::Screenshot(..) => Kind::Screenshot,
            Self::Episode(_) => Kind::Episode,
        }
    }
}

struct Answers<'a> {
    run: &'a OpenRun,
    json: String,
    /// The evidence that holds each output. Any other with the same one only names it, in `output_of`.
    outputs: HashMap<BlobId, u32>,
    left_out: BTreeMap<Kind, usize>,
}

impl Answers<'_> {
    fn put(&mut self, path: &str, answer: impl Serialize) -> Result<()> {
        let answer = serde_json::to_string(&answer).map_err(Error::failed)?;
        let comma = if self.json.is_empty() { "" } else { "," };
        self.json += &format!("{comma}{}:{answer}", Value::from(path));
        Ok(())
    }

    fn path(&self, route: &str) -> String {
        format!("/api/runs/{}/{route}", self.run.id)
    }

    fn add(&mut self, route: &str, answer: impl Serialize) -> Result<()> {
        self.put(&self.path(route), answer)
    }

    fn include(&mut self, part: &Part) -> Result<()> {
        let run = self.run;
        match part {
            Part::Diff(round) => {
                let diff = present::diff(run, *round, round.map_or(WHOLE_DIFF, |_| ROUND_DIFF))?;
                self.leave_out(Kind::File, diff.files.iter().filter(|file| file.lines.is_none()).count());
                self.add(&round.map_or("diff".into(), |round| format!("rounds/{round}/diff")), diff)
            }
            Part::Evidence(EvidenceId(id), blob) => {
                let answer = match self.outputs.get(blob) {
                    Some(holder) => {
                        let mut answer = json!(present::evidence_alone(run, *id)?.0);
                        answer["output_of"] = self.path(&format!("evidence/{holder}")).into();
                        answer
                    }
                    None => json!(present::evidence(run, *id)?),
                };
                self.outputs.entry(blob.clone()).or_insert(*id);
                self.add(&format!("evidence/{id}"), answer)
            }
            Part::Screenshot(round, name) => {
                let image = present::screenshot(run, *round, name)?;
                let address = format!("data:{};base64,{}", image.media_type, BASE64.encode(image.bytes));
                self.add(&format!("rounds/{round}/screenshots/{name}"), address)
            }
            Part::Episode(id) => self.add(&format!("episodes/{id}"), present::episode(run, *id)?),
        }
    }

    fn leave_out(&mut self, kind: Kind, n: usize) {
        *self.left_out.entry(kind).or_default() += n;
    }

    fn gaps(&self) -> Option<Text> {
        let gaps = self.left_out.iter().filter(|(_, n)| **n > 0).map(|(kind, &n)| {
            let (en, zh) = match kind {
                Kind::Diff => (count(n, "diff"), "份改动"),
                Kind::File => (format!("the lines of {}", count(n, "file")), "个文件的内容"),
                Kind::Evidence => (format!("{} of checks and audits", count(n, "output")), "份检查或审计的输出"),
                Kind::Screenshot => (count(n, "screenshot"), "张截图"),
                Kind::Episode => (count(n, "episode"), "次调用"),
            };
            say!("{en}", "{n} {zh}")
        });
        let gaps = Some(Text::joined(gaps)).filter(|gaps| !gaps.is_empty())?;
        Some(say!(
            "the export leaves out what did not fit or could not be read: {gaps}",
            "导出时略去了放不下或无法读取的内容：{gaps}",
            gaps
        ))
    }
}
