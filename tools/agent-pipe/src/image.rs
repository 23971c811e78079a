//! The images of a prompt, which are known by their content and never by their name.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hf_base::flags::Size;
use hf_base::{Failure, Poll, Result, deadline};
use hf_events::ImageSource;
use rustix::fs::OFlags;

use crate::adapter::Image;

const MAX_IMAGE: Size = Size(20 << 20);

/// Reads an image that a control line names.
pub fn from_source(source: &ImageSource) -> Result<Image> {
    match source {
        ImageSource::Path(path) => load(Path::new(path)),
        ImageSource::Inline { data } => {
            let bytes =
                STANDARD.decode(data).map_err(|error| Failure::usage("not base64").quoting(error));
            bytes
                .and_then(|bytes| recognise(String::new(), &bytes))
                .map_err(|failure| failure.at("an image"))
        }
    }
}

/// Reads a file. One that cannot be sent is status 2.
pub fn load(path: &Path) -> Result<Image> {
    let absolute = std::path::absolute(path).unwrap_or_default().display().to_string();
    let image = read(path).and_then(|bytes| recognise(absolute, &bytes));
    image.map_err(|failure| failure.at(format_args!("the image {}", path.display())))
}

/// Up to one byte past the limit. It may be a pipe, whose wait a signal or the deadline ends.
fn read(path: &Path) -> Result<Vec<u8>> {
    let file =
        File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(path);
    let mut rest = file.map_err(Failure::usage)?.take(MAX_IMAGE.0 as u64 + 1);
    let (mut bytes, mut poll) = (Vec::new(), Poll::new());
    poll.read(rest.get_ref());
    loop {
        poll.wait(deadline::of_run())?;
        deadline::check("the wait for it")?;
        if poll.is_readable(rest.get_ref()) {
            match rest.read_to_end(&mut bytes) {
                Ok(_) => return Ok(bytes),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(Failure::usage(error)),
            }
        }
    }
}

fn recognise(path: String, bytes: &[u8]) -> Result<Image> {
    let media_type = match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        _ => return Err(Failure::usage("it is not a PNG, JPEG, GIF or WebP image")),
    };
    if bytes.len() > MAX_IMAGE.0 {
        let cause = format_args!("it is larger than the limit of {MAX_IMAGE}");
        return Err(Failure::usage(cause).advising("scale it down"));
    }
    Ok(Image { path, media_type, base64: STANDARD.encode(bytes) })
}
