//! One man page: the flags as clap knows them, set into the tool's own prose.

use std::io;

use clap::{Arg, Command};
use clap_mangen::Man;

/// mandoc wants one, and a build's own date would make every page stale.
const DATE: &str = "2026-12-31";

type Section = fn(&Man, &mut dyn io::Write) -> io::Result<()>;

/// `prose` begins with DESCRIPTION and ends with SEE ALSO.
pub fn render(mut tool: Command, prose: &str) -> io::Result<String> {
    tool.build();
    let missing = |what: &str| io::Error::other(format!("{} has no {what}", tool.get_name()));
    let options_at = prose.find("\n.SH ").ok_or_else(|| missing("section after DESCRIPTION"))? + 1;
    let examples_at = prose.find(".SH SEE ALSO").ok_or_else(|| missing("SEE ALSO"))?;
    prose.find(".SH EXIT STATUS").ok_or_else(|| missing("EXIT STATUS"))?;
    let examples = tool.get_after_help().ok_or_else(|| missing("examples"))?.to_string();

    let (title, version) = (tool.get_name().to_uppercase(), env!("CARGO_PKG_VERSION"));
    let mut page = format!(".TH {title} 1 {DATE} \"harness-filters {version}\"\n");
    page += &section(&tool, Man::render_name_section)?;
    page += ".SH SYNOPSIS\n.nf\n";
    for mut form in [&tool].into_iter().chain(tool.get_subcommands()).cloned() {
        let usage = form.render_usage().to_string();
        page += &verbatim(
            usage
                .trim_start_matches("Usage:")
                .lines()
                .map(str::trim)
                .filter(|line| !line.ends_with("<VERB>")),
        );
    }
    page += ".fi\n";
    page += &prose[..options_at];
    page += &section(&tool, Man::render_options_section)?;
    page += &verbs(&tool)?;
    page += &prose[options_at..examples_at];
    page += ".SH EXAMPLES\n.nf\n";
    page += &verbatim(examples.lines().skip(1).map(|line| line.strip_prefix("  ").unwrap_or(line)));
    Ok(page + ".fi\n" + &prose[examples_at..])
}

/// `page` with the list of failure codes between its two marks.
pub fn with_codes(page: &str) -> io::Result<String> {
    let (start, end) = (".\\\" Generated from here\n", ".\\\" to here\n");
    let parts = page.split_once(start).zip(page.split_once(end));
    let ((before, _), (_, after)) = parts.ok_or(io::Error::other("the marks are missing"))?;
    let entry = |code: &hf_base::Code| {
        format!(".TP\n\\fB{}\\fR\n{}", code.spelling(), folded(code.meaning()))
    };
    let codes: String = hf_base::Code::ALL.iter().map(entry).collect();
    Ok([before, start, &codes, end, after].concat())
}

/// Each verb with the options that neither the tool itself nor an earlier verb has.
fn verbs(tool: &Command) -> io::Result<String> {
    let mut text = String::from(if tool.has_subcommands() { ".SH VERBS\n" } else { "" });
    let mut earlier = vec![tool];
    for verb in tool.get_subcommands() {
        let is_same = |one: &Arg, other: &Arg| {
            one.get_id() == other.get_id()
                && one.get_help() == other.get_help()
                && one.get_default_values() == other.get_default_values()
        };
        let home_of = |flag: &Arg| {
            let has = |it: &&&Command| it.get_arguments().any(|own| is_same(own, flag));
            earlier.iter().find(has).filter(|_| !flag.is_positional()).map(|it| it.get_name())
        };
        text += &format!(".SS {}\n{}.\n", verb.get_name(), verb.get_about().unwrap_or_default());
        for home in &earlier {
            let shared = verb
                .get_arguments()
                .filter(|flag| home_of(flag) == Some(home.get_name()) && flag.get_id() != "help");
            let shared: Vec<_> = shared.filter_map(spelling).collect();
            if !shared.is_empty() {
                text += &match home.get_name() {
                    name if name == tool.get_name() => "As above:\n".into(),
                    name => format!("As for\n.BR {name} :\n"),
                };
                text += &verbatim((shared.join(",\n") + ".").lines());
            }
        }
        // The synopsis shows where an operand stands, so what it means is said only once.
        let is_explained = |flag: &Arg| {
            earlier.iter().flat_map(|it| it.get_arguments()).any(|own| is_same(own, flag))
        };
        let own = verb.clone().mut_args(|flag| {
            let is_hidden = flag.is_hide_set() || is_explained(&flag);
            flag.hide(is_hidden)
        });
        text += section(&own, Man::render_options_section)?.trim_start_matches(".SH OPTIONS\n");
        earlier.push(verb);
    }
    Ok(text)
}

fn spelling(flag: &Arg) -> Option<String> {
    let long = flag.get_long().map(|long| format!("--{long}"));
    long.or_else(|| Some(format!("-{}", flag.get_short()?)))
}

fn section(tool: &Command, render: Section) -> io::Result<String> {
    let mut roff = Vec::new();
    render(&Man::new(tool.clone()), &mut roff)?;
    let roff = String::from_utf8(roff).map_err(io::Error::other)?;
    // Each section comes with the definition of an apostrophe, which `\(aq` does without.
    let mut lines: Vec<_> =
        roff.lines().filter(|line| !line.contains(".ds Aq") && !line.is_empty()).collect();
    lines.dedup();
    Ok(lines.iter().map(|line| folded(&line.replace(r"\*(Aq", r"\(aq"))).collect())
}

/// mandoc wants a long line of text broken, which changes nothing on the page.
fn folded(line: &str) -> String {
    let is_break = |&(at, _): &(usize, &str)| at < 80 && !line[at + 1..].starts_with(['.', '\'']);
    // A line that starts in another font is a flag, whose paragraph takes just one line for it.
    let is_long_text = line.len() > 80 && !line.starts_with(r"\f");
    match line.rmatch_indices(' ').find(is_break).filter(|_| is_long_text) {
        Some((at, _)) => format!("{}\n{}", &line[..at], folded(&line[at + 1..])),
        None => format!("{}\n", line.trim_end()),
    }
}

/// Lines that are to be copied into a shell just as they show.
fn verbatim<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let escape = |line: &str| {
        line.replace('\\', r"\e").replace('-', r"\-").replace('\'', r"\(aq").replace('`', r"\(ga")
    };
    lines.map(|line| format!("\\&{}\n", escape(line))).collect()
}
