//! Filters the formats that nest: TOML and XML. Each gives `None` for text that is not in it.

use std::ops::Range;

use roxmltree::{Document, Node};
use toml::Value;

use super::Filter;

pub fn filter_toml(text: &str, filter: &mut Filter<'_>) -> Option<String> {
    let mut table: toml::Table = text.parse().ok()?;
    for (_, comment) in text.lines().filter_map(|line| line.split_once('#')) {
        filter.comment(comment);
    }
    table.retain(|key, value| keeps(key, value, filter));
    Some(table.to_string())
}

/// Filters `value` in place, and says whether anything of it stays.
fn keeps(key: &str, value: &mut Value, filter: &mut Filter<'_>) -> bool {
    match value {
        Value::Table(table) => {
            table.retain(|name, value| keeps(&format!("{key}.{name}"), value, filter));
            !table.is_empty()
        }
        Value::Array(items) => {
            let count = items.len();
            items.retain_mut(|item| keeps(key, item, filter));
            items.len() == count || items.iter().any(Value::is_table)
        }
        Value::String(text) => {
            let kept = filter.value(key, text).map(|kept| kept.into_owned());
            kept.map(|kept| *text = kept).is_some()
        }
        other => filter.value(key, &other.to_string()).is_some(),
    }
}

pub fn filter_xml(text: &str, filter: &mut Filter<'_>) -> Option<String> {
    let document = Document::parse(text).ok()?;
    let mut changes = Vec::new();
    for node in document.root().children() {
        find_changes("", node, filter, &mut changes);
    }
    let (mut out, mut done) = (String::new(), 0);
    for (range, new) in changes {
        out.extend([text.get(done..range.start)?, &new]);
        done = range.end;
    }
    Some(out + text.get(done..)?)
}

/// Lists, in order, the parts of the text to replace. Attributes hold no values in these files.
fn find_changes(
    above: &str,
    node: Node<'_, '_>,
    filter: &mut Filter<'_>,
    changes: &mut Vec<(Range<usize>, String)>,
) {
    if !node.is_element() {
        let text = node.text().unwrap_or_default();
        if !text.trim().is_empty() {
            filter.comment(text);
            changes.push((node.range(), String::new()));
        }
        return;
    }
    let name = node.tag_name().name();
    let key = if above.is_empty() { name.to_owned() } else { format!("{above}.{name}") };
    if filter.drops(&key.to_ascii_lowercase()) {
        filter.has_doubt = true;
        changes.push((node.range(), String::new()));
    } else if above.is_empty() || node.children().any(|child| child.is_element()) {
        node.children().for_each(|child| find_changes(&key, child, filter, changes));
    } else {
        let (text, comments): (Vec<_>, Vec<_>) = node.children().partition(Node::is_text);
        comments.iter().filter_map(Node::text).for_each(|comment| filter.comment(comment));
        let text = String::from_iter(text.iter().filter_map(Node::text));
        let element = filter.value(&key, text.trim()).map(|kept| {
            format!("<{name}>{}</{name}>", kept.replace('&', "&amp;").replace('<', "&lt;"))
        });
        changes.push((node.range(), element.unwrap_or_default()));
    }
}
