//! Messages as text, for an agent that cannot be given them as they are.

use serde_json::{Value, json};

/// The text of a content member, which is a string or an array of parts.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect::<Vec<_>>().join("\n")
        }
        _ => String::new(),
    }
}

/// What a tool gave. A part with no text is named, so that it is not lost in silence.
pub fn output_of(content: &Value) -> String {
    let Value::Array(parts) = content else { return text_of(content) };
    let words = |part: &Value| {
        let places = [&part["text"], &part["resource"]["text"], &part["uri"]];
        let text = places.into_iter().find_map(Value::as_str).map(String::from);
        text.unwrap_or_else(|| format!("[{}]", part["type"].as_str().unwrap_or("content")))
    };
    parts.iter().map(words).collect::<Vec<_>>().join("\n")
}

/// All that a message says: its text, and a model's refusal, as a member or as a part.
pub fn words_of(message: &Value) -> String {
    let parts = message["content"].as_array().into_iter().flatten();
    let refusals = parts.chain([message]).filter_map(|part| part["refusal"].as_str());
    let text = text_of(&message["content"]);
    let words = [text.as_str()].into_iter().chain(refusals).filter(|words| !words.is_empty());
    words.collect::<Vec<_>>().join("\n")
}

/// The conversation as text to put before a prompt, for an agent that cannot be given messages.
pub fn recap(messages: &[Value]) -> Option<String> {
    let lines = messages.iter().map(|message| {
        let mut line = json!({"role": message["role"], "content": words_of(message)});
        for key in ["tool_calls", "tool_call_id"].into_iter().filter(|key| !message[key].is_null())
        {
            line[key] = message[key].clone();
        }
        // As escapes, no agent takes these for a file to send or for the closing tag.
        line.to_string().replace('@', r"\u0040").replace("</", r"<\/") + "\n"
    });
    let lines: String = lines.collect();
    (!lines.is_empty()).then(|| {
        format!(
            "Our conversation so far is below, one JSON message on each line. Its tool calls have \
             been made already. Carry on from it, and answer only what follows it.\n\
             <conversation>\n{lines}</conversation>"
        )
    })
}
