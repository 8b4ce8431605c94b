//! A batch's summary for a person.

use std::time::Duration;

use anstyle::Style;
use lh_project::batch::{Bill, Row, Summary};
use unicode_width::UnicodeWidthStr;

use crate::console::{Painter, Tone, fit, style, words};

const HEAD: [&str; 7] = ["TASK", "STATUS", "ROUNDS", "VERIFIED", "TIME", "TOKENS", "COST"];
/// The columns before this one hold words, and are aligned left.
const FIRST_NUMBER: usize = 2;
const REASON_COLUMNS: usize = 400;

pub(super) fn tone(status: &str) -> Tone {
    match status {
        "complete" => Tone::Good,
        "failed" | "dead" => Tone::Bad,
        "pending" => Tone::Quiet,
        _ => Tone::Warning,
    }
}

pub(super) fn of(summary: &Summary, painter: Painter) -> String {
    let (head, body) = (HEAD.map(String::from), Vec::from_iter(summary.rows.iter().map(cells)));
    let width = |column: usize| body.iter().chain([&head]).map(|cells| cells[column].width()).max().unwrap_or(0);
    let widths: [usize; HEAD.len()] = std::array::from_fn(width);
    let line = |cells: &[String; HEAD.len()], status: Style| {
        let padded = cells.iter().enumerate().map(|(column, text)| {
            let gap = " ".repeat(widths[column] - text.width());
            let text = if column == 1 { painter.styled(status, text) } else { text.clone() };
            if column < FIRST_NUMBER { text + &gap } else { gap + &text }
        });
        Vec::from_iter(padded).join("  ")
    };

    let mut lines = vec![painter.styled(Style::new().bold(), &line(&head, Style::new()))];
    lines.extend(summary.rows.iter().zip(&body).map(|(row, cells)| line(cells, style(tone(&row.status)))));
    lines.push(String::new());
    let counts = summary.counts().into_iter().map(|(status, count)| format!("{count} {status}"));
    let (tasks, counts) = (words::count(summary.rows.len(), "task"), Vec::from_iter(counts).join(", "));
    lines.push(format!("{tasks}: {counts} · {}", cost(&summary.bill())));
    for (row, reason) in summary.rows.iter().filter_map(|row| Some((row, row.reason.as_ref()?))) {
        lines.push(format!("  {}: {}", row.id, fit(reason, REASON_COLUMNS)));
        lines.extend(row.hint.iter().map(|hint| format!("    {}", fit(hint, usize::MAX))));
    }
    lines.join("\n") + "\n"
}

fn cells(row: &Row) -> [String; HEAD.len()] {
    let of_run = |text: String| if row.run_id.is_some() { text } else { "-".into() };
    let cost = cost(&row.bill);
    [
        row.id.to_string(),
        row.status.clone(),
        of_run(row.rounds_run.to_string()),
        of_run(format!("{}/{}", row.verified, row.requirements)),
        of_run(time(row)),
        if row.bill.tokens() > 0 { row.bill.tokens().to_string() } else { "-".into() },
        if row.bill == Default::default() { "-".into() } else { cost.trim_start_matches("cost ").into() },
    ]
}

pub(super) fn time(row: &Row) -> String {
    words::span(Duration::try_from_secs_f64(row.elapsed_seconds).unwrap_or_default())
}

pub(super) fn cost(bill: &Bill) -> String {
    words::paid(bill.cost_usd(), bill.known_cost_usd)
}
