//! `work-copy list`, as a table or as JSON lines.

use std::time::{Duration, UNIX_EPOCH};

use hf_base::{Failure, Output, Result, text};
use hf_copy::{Kept, Row};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

/// The oldest first. A copy that cannot be read fails the listing, after the others are printed.
pub fn print(
    copies: Vec<Kept>,
    names_workspace: bool,
    is_json: bool,
    out: &mut Output,
) -> Result<()> {
    let (mut rows, mut failure) = (Vec::new(), None::<Failure>);
    for copy in copies {
        hf_base::signals::check()?;
        match copy.row() {
            Ok(row) => rows.extend(row),
            Err(unread) => unread.at(copy.name()).keep_worst(&mut failure),
        }
    }
    rows.sort_by_key(|row| row.time);
    let cost = rows.iter().filter_map(|row| row.about.cost).reduce(|sum, cost| sum + cost);
    let size: u64 = rows.iter().map(|row| row.size).sum();
    if is_json {
        rows.iter().for_each(|row| out.line(&record(row).to_string()));
        out.line(
            &json!({"type": "total", "copies": rows.len(), "cost": cost, "size": size}).to_string(),
        );
    } else {
        table(&rows, names_workspace, out);
        let cost = cost.map(|cost| format!(", {}", dollars(cost))).unwrap_or_default();
        let noun = if rows.len() == 1 { "copy" } else { "copies" };
        out.line(&format!("{} {noun}{cost}, {}", rows.len(), bytes(size)));
    }
    failure.map_or(Ok(()), Err)
}

fn time(row: &Row) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(row.time)).to_string()
}

fn record(row: &Row) -> serde_json::Value {
    json!({
        "type": "copy",
        "name": row.name,
        "workspace": row.workspace.to_string_lossy(),
        "state": row.state,
        "time": time(row),
        "agent": row.about.agent,
        "prompt": row.about.prompt,
        "status": row.about.status,
        "reason": row.about.reason,
        "files": row.files,
        "insertions": row.lines.map(|lines| lines[0]),
        "deletions": row.lines.map(|lines| lines[1]),
        "commits": row.commits,
        "denied": row.denied,
        "ignored_changed": row.has_ignored_changes,
        "cost": row.about.cost,
        "size": row.size,
    })
}

fn table(rows: &[Row], names_workspace: bool, out: &mut Output) {
    let cells = |row: &Row| {
        let about = &row.about;
        let status = about.status.as_ref().map(|status| match &about.reason {
            Some(reason) => format!("{status} ({reason})"),
            None => status.clone(),
        });
        [
            Some(row.name.clone()),
            Some(row.state.into()),
            Some(time(row)),
            about.agent.clone(),
            status,
            Some(row.files.to_string()),
            row.lines.map(|[added, removed]| format!("+{added} -{removed}")),
            Some(row.commits.to_string()),
            about.cost.map(dollars),
            Some(bytes(row.size)),
            Some(row.workspace.display().to_string()),
            about.prompt.as_ref().map(|prompt| text::excerpt(prompt, 60).into_owned()),
        ]
        .map(|cell| cell.map_or("-".into(), |cell| text::one_line(&cell).into_owned()))
    };
    let titles = [
        "NAME",
        "STATE",
        "TIME",
        "AGENT",
        "STATUS",
        "FILES",
        "LINES",
        "COMMITS",
        "COST",
        "SIZE",
        "WORKSPACE",
        "PROMPT",
    ];
    let lines: Vec<[String; 12]> =
        [titles.map(String::from)].into_iter().chain(rows.iter().map(cells)).collect();
    let columns =
        (0..titles.len()).filter(|&column| names_workspace || titles[column] != "WORKSPACE");
    let widths: Vec<_> = columns
        .map(|column| (column, lines.iter().map(|line| line[column].width()).max().unwrap_or(0)))
        .collect();
    for line in lines.iter().filter(|_| !rows.is_empty()) {
        let padded = widths.iter().map(|&(column, width)| {
            line[column].clone() + &" ".repeat(width + 2 - line[column].width())
        });
        out.line(padded.collect::<String>().trim_end());
    }
}

fn dollars(cost: f64) -> String {
    format!("${cost:.2}")
}

fn bytes(size: u64) -> String {
    match size {
        ..0x10_0000 => format!("{} KiB", size.div_ceil(1 << 10)),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", size as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", size as f64 / f64::from(1 << 30)),
    }
}
