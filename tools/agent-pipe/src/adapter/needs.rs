//! What an agent needs under confinement.

use std::path::PathBuf;

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub state: Vec<State>,
    pub hosts: Vec<String>,
    pub keep_env: Vec<String>,
    pub readable: Vec<PathBuf>,
    pub add_dirs: Vec<PathBuf>,
    pub guarded: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct State {
    pub folder: PathBuf,
    pub unchanged: &'static [&'static str],
    pub discarded: &'static [&'static str],
}
