//! The history file: a conversation of OpenAI chat messages, bare or as `{"messages":[...]}`.

mod file;
mod recorder;
mod wording;

pub use file::load;
pub use recorder::Recorder;
pub use wording::{output_of, recap, text_of, words_of};
