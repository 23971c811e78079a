//! A server whose methods are the ways in which servers behave and misbehave.
//! It answers `params` or `args` alike, and keeps each id's spelling. With `--headers`, each
//! frame has a `Content-Length` and no newline, as in LSP.
//!
//! | Method | Does |
//! | --- | --- |
//! | `effect` | appends a line to `effects`, then does the method in `then`, or answers |
//! | `error` | answers with its params as the error |
//! | `hold`, `release` | keeps the answer back; answers itself, then all that was held, newest first |
//! | `silent` | never answers |
//! | `big` | answers with `bytes` bytes, after `stderr` bytes on stderr |
//! | `print` | prints its `lines` first |
//! | `after` | prints its `lines` after the answer |
//! | `ask` | asks `method` of the client under the same id, and answers with what it got |
//! | `exit` | exits with `code`, without an answer |
//! | `seen` | answers with every line so far |
//! | any other | answers with its params |

use std::collections::HashMap;
use std::io::{self, BufRead, Read, Write};

use serde_json::value::RawValue;
use serde_json::{Value, json};

fn read_frame(has_headers: bool) -> io::Result<Option<String>> {
    let mut stdin = io::stdin().lock();
    let Some(line) = (&mut stdin).lines().next().transpose()? else { return Ok(None) };
    if !has_headers {
        return Ok(Some(line));
    }
    let length =
        line.strip_prefix("Content-Length: ").and_then(|length| length.parse::<usize>().ok());
    let mut rest = vec![0; "\r\n".len() + length.ok_or(io::ErrorKind::InvalidData)?];
    stdin.read_exact(&mut rest)?;
    String::from_utf8(rest.split_off(2)).map(Some).map_err(io::Error::other)
}

fn write_frames(lines: &str, has_headers: bool) -> io::Result<()> {
    let mut out = io::stdout().lock();
    if has_headers {
        lines
            .lines()
            .try_for_each(|line| write!(out, "Content-Length: {}\r\n\r\n{line}", line.len()))?;
    } else {
        out.write_all(lines.as_bytes())?;
    }
    out.flush()
}

fn main() -> io::Result<()> {
    let has_headers = std::env::args().any(|argument| argument == "--headers");
    let (mut held, mut seen) = (Vec::new(), Vec::new());
    while let Some(line) = read_frame(has_headers)? {
        seen.push(line.clone());
        let frame: HashMap<&str, &RawValue> = serde_json::from_str(&line)?;
        let (Some(id), Some(method)) = (frame.get("id"), frame.get("method")) else { continue };
        let raw = frame.get("params").or(frame.get("args")).map_or("{}", |params| params.get());
        let params: Value = serde_json::from_str(raw).unwrap_or_default();
        let reply = |result: &str| format!("{{\"id\":{id},\"result\":{result}}}\n");
        let number = |key: &str| params[key].as_u64().unwrap_or(0) as usize;
        let printed = params["lines"].as_array().into_iter().flatten();
        let printed: String =
            printed.map(|line| format!("{}\n", line.as_str().unwrap_or_default())).collect();
        let mut method = method.get().trim_matches('"');
        if method == "effect" {
            let mut effects = std::fs::File::options().append(true).create(true).open("effects")?;
            effects.write_all(
                format!("{}\n", params["name"].as_str().unwrap_or("effect")).as_bytes(),
            )?;
            method = params["then"].as_str().unwrap_or("echo");
        }
        let answer = match method {
            "error" => format!("{{\"id\":{id},\"error\":{raw}}}\n"),
            "hold" => {
                held.push(reply(raw));
                continue;
            }
            "release" => reply(raw) + &held.drain(..).rev().collect::<String>(),
            "silent" => continue,
            "big" => {
                io::stderr().write_all(&vec![b'e'; number("stderr")])?;
                reply(&format!("\"{}\"", "x".repeat(number("bytes"))))
            }
            "print" => printed + &reply("{}"),
            "after" => reply("{}") + &printed,
            "ask" => {
                let request =
                    format!("{{\"id\":{id},\"method\":{},\"params\":{raw}}}\n", params["method"]);
                write_frames(&request, has_headers)?;
                reply(&read_frame(has_headers)?.unwrap_or_default())
            }
            "exit" => {
                eprintln!("scripted-server: told to exit");
                std::process::exit(number("code") as i32);
            }
            "seen" => reply(&json!(seen).to_string()),
            _ => reply(raw),
        };
        write_frames(&answer, has_headers)?;
    }
    Ok(())
}
