//! Shows the programs that can be run, and the installs that they belong to.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Builder;
use super::private::resolve;
use super::toolchains::TOOLCHAINS;

/// A folder that holds one of these is an install as a whole.
const INSTALL_MARKERS: [&str; 9] = [
    "pyvenv.cfg",
    "conda-meta",
    "include/node",
    "lib/node_modules",
    "lib/rustlib",
    "lib/ruby",
    "lib/modules",
    "pkg/tool",
    "lib/gcc",
];
/// Of any other folder with a `bin`, only these are shown.
const INSTALL_PARTS: [&str; 6] = ["lib", "lib64", "libexec", "include", "share", "conf"];
/// The one system folder in which people put links to programs in their home.
const LOCAL_PROGRAMS: &str = "/usr/local/bin";

impl Builder<'_> {
    pub(super) fn show_programs(&mut self) {
        for toolchain in &TOOLCHAINS {
            for path in self.expand(toolchain.installs) {
                self.show_install(&path);
            }
        }
        let search_path = self.plan.around.paths("PATH");
        for folder in search_path.iter().filter(|folder| folder.is_dir()) {
            self.show_search_folder(folder);
        }
        let Some((program, arguments)) = self.plan.programs.split_first() else { return };
        let directory = &self.plan.around.directory;
        let program = match Path::new(program).components().count() {
            1 => search_path.iter().map(|it| it.join(program)).find(|it| is_program(it)),
            _ => Some(directory.join(program)),
        };
        if let Some(program) = program {
            self.show_program(&program);
            if let Some(interpreter) = interpreter(&program) {
                self.show_program(&interpreter);
            }
        }
        for file in arguments.iter().map(|argument| directory.join(argument)) {
            // A link in the project is not the user's word for what it leads to.
            if file.is_file()
                && !file.parent().is_some_and(|it| self.is_projects(&resolve(it).path))
            {
                self.show_file(&file);
            }
        }
    }

    fn show_install(&mut self, path: &Path) {
        if path.exists() && !self.is_in_project(path) {
            self.show(path);
            self.installs.push(resolve(path).path);
        }
    }

    /// Whether the way to `path` goes through the project, where a link could lead anywhere.
    fn is_in_project(&self, path: &Path) -> bool {
        let resolved = resolve(path);
        resolved.links.iter().chain([&resolved.path]).any(|it| self.is_projects(it))
    }

    fn show_search_folder(&mut self, folder: &Path) {
        if self.is_in_project(folder) {
            // A virtual environment's interpreter lies outside it.
            return self.show_program(&folder.join("python"));
        }
        let real = resolve(folder).path;
        let was_closed = self.additions.is_closed(&real);
        let was_listed = self.installs.contains(&real);
        self.show(folder);
        if was_closed && self.show_prefix(&real) {
            return self.show_program(&folder.join("python"));
        }
        if was_closed || was_listed || folder == Path::new(LOCAL_PROGRAMS) {
            let entries = real.read_dir().into_iter().flatten().flatten();
            for link in
                entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
            {
                let leads_away = |target: PathBuf| target.components().count() > 1;
                if fs::read_link(link.path()).is_ok_and(leads_away) {
                    self.show_program(&link.path());
                }
            }
        }
    }

    fn show_program(&mut self, path: &Path) {
        if is_program(path) {
            self.show_file(path);
        }
    }

    fn show_file(&mut self, path: &Path) {
        let real = resolve(path).path;
        if self.additions.is_closed(&real)
            && let Some(folder) = real.parent()
            && self.show_prefix(folder)
        {
            self.show_program(&folder.join("python"));
        }
        self.show(path);
    }

    /// Shows the install that the programs in `folder` belong to. True if all of it is shown.
    fn show_prefix(&mut self, folder: &Path) -> bool {
        if let Some(packages) = folder.ancestors().filter(|it| it.ends_with("node_modules")).last()
        {
            self.show(packages);
            return !self.additions.is_closed(folder);
        }
        let is_bin = ["bin", "sbin", "condabin"].iter().any(|name| folder.ends_with(name));
        let Some(prefix) = folder.parent().filter(|_| is_bin) else { return false };
        if self.folder.homes.iter().any(|home| home == prefix) || prefix == Path::new("/tmp") {
            return false;
        }
        // ~/.local and a checkout hold much that is no part of any install.
        let is_shared = prefix.ends_with(".local") || prefix.join(".git").exists();
        if !is_shared && INSTALL_MARKERS.iter().any(|marker| prefix.join(marker).exists()) {
            self.show_install(prefix);
            return !self.additions.is_closed(folder);
        }
        let parts =
            INSTALL_PARTS.iter().filter(|part| !is_shared || !["share", "conf"].contains(part));
        for part in parts.map(|part| prefix.join(part)).filter(|part| !part.is_symlink()) {
            self.show(&part);
        }
        false
    }
}

fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// The program that the first line of a script names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = Vec::new();
    is_program(script).then(|| File::open(script))?.ok()?.take(256).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?).into_owned();
    line.split_whitespace().next().filter(|path| path.starts_with('/')).map(PathBuf::from)
}
