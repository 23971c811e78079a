//! Finding the tools under test. `cargo test` does not build another package's binaries, so this
//! refuses those that are older than their sources.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Names another folder of tools and fixtures to test, such as a release build.
const CHOSEN: &str = "HF_TEST_BINARIES";

/// The top of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The folder of the tools and fixtures that were built with this program.
pub fn binaries() -> PathBuf {
    static FOLDER: LazyLock<Result<PathBuf, String>> = LazyLock::new(find);
    FOLDER.clone().unwrap_or_else(|stale| panic!("{stale}: run `make test`, or `make debug` first"))
}

fn find() -> Result<PathBuf, String> {
    if let Some(chosen) = std::env::var_os(CHOSEN) {
        return Ok(chosen.into());
    }
    let program = std::env::current_exe().unwrap();
    let folder = program.parent().unwrap();
    if !folder.ends_with("deps") {
        return Ok(folder.to_owned());
    }
    let folder = folder.parent().unwrap();
    for tool in std::fs::read_dir(repository().join("tools")).unwrap() {
        check_fresh(&folder.join(tool.unwrap().file_name()))?;
    }
    Ok(folder.to_owned())
}

/// Cargo lists a binary's sources beside it, as a rule for make.
fn check_fresh(binary: &Path) -> Result<(), String> {
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let rule = std::fs::read_to_string(binary.with_extension("d")).ok();
    let (built, rule) =
        modified(binary).zip(rule).ok_or(format!("{} is not built", binary.display()))?;
    let rule = rule.replace("\\ ", "\0");
    let mut sources = rule.split_whitespace().skip(1).map(|source| source.replace('\0', " "));
    match sources.find(|source| modified(source.as_ref()).is_none_or(|edited| edited > built)) {
        Some(source) => Err(format!("{} is older than {source}", binary.display())),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::check_fresh;

    #[test]
    fn a_binary_is_stale_once_a_source_is_newer() {
        let folder = tempfile::tempdir().unwrap();
        let [binary, source] = ["tool", "a source.rs"].map(|name| folder.path().join(name));
        assert!(check_fresh(&binary).unwrap_err().contains("not built"));
        let rule = format!("tool: {}\n", source.display().to_string().replace(' ', "\\ "));
        std::fs::write(binary.with_extension("d"), rule).unwrap();
        let edited = std::fs::File::create(&source).unwrap();
        std::fs::write(&binary, "").unwrap();
        assert_eq!(check_fresh(&binary), Ok(()));
        edited.set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
        assert!(check_fresh(&binary).unwrap_err().contains("older than"));
    }
}
