//! A stand-in for `macos-harness serve`, as strict about its wire as the real one.
//!
//!     practice-server serve --app NAME... [--effects FILE]
//!
//! Every app is the window in [`window`]. Each effect is appended to FILE.

mod window;
mod wire;

use std::io::{self, BufRead, Read, Write};
use std::process::ExitCode;

use serde_json::{Value, json};

use window::Window;
use wire::Refusal;

/// Of a request or a reply, with its newline.
const LINE_CAP: usize = 128 * 1024;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let values = |flag: &'static str| {
        arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].clone())
    };
    let apps: Vec<String> = values("--app").collect();
    if arguments.first().is_none_or(|verb| verb != "serve") || apps.is_empty() {
        eprintln!("usage: practice-server serve --app NAME... [--effects FILE]");
        return ExitCode::FAILURE;
    }
    // Like the real one, it exits 0 when its reader has gone.
    let _ = serve(&mut Window::new(apps, values("--effects").next()));
    ExitCode::SUCCESS
}

fn serve(window: &mut Window) -> io::Result<()> {
    let (mut stdin, mut stdout) = (io::stdin().lock(), io::stdout().lock());
    loop {
        let mut line = Vec::new();
        if stdin.by_ref().take(LINE_CAP as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let (id, answer) = if line.ends_with(b"\n") {
            let (id, request) = wire::read_request(&line);
            (id, request.and_then(|(method, args)| window.call(&method, &args)))
        } else if line.len() == LINE_CAP {
            stdin.skip_until(b'\n')?;
            (Value::Null, Err(Refusal("line_too_large", "Request line is too large")))
        } else {
            (Value::Null, Err(Refusal("invalid_request", "Request must end with a newline")))
        };
        let reply = match answer {
            Ok(result) => json!({"id": id, "result": result}),
            Err(Refusal(code, message)) => {
                json!({"id": id, "error": {"code": code, "message": message}})
            }
        };
        stdout.write_all(format!("{reply}\n").as_bytes())?;
    }
}
