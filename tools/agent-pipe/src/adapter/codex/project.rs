//! What Codex would read from the project if it trusted it, less whatever would let more run.

use std::path::Path;

use hf_base::Result;

use super::prefix_rules;
use crate::adapter::HostSystem;

/// The instructions and the prohibitions of a project that is not trusted.
#[derive(Default)]
pub struct Project {
    /// Its `AGENTS.md` files, joined.
    pub instructions: Option<String>,
    /// The commands that its rules forbid, as rules of ours, each with its reason.
    pub denials: Vec<(String, String)>,
    /// What could not be carried over.
    pub warnings: Vec<String>,
}

impl Project {
    /// Reads `folders`, which lead from the top of the checkout down to the working directory.
    pub fn read(folders: &[String], host: &dyn HostSystem) -> Result<Project> {
        let mut project = Project::default();
        let mut texts = Vec::new();
        for folder in folders.iter().map(Path::new) {
            for name in ["AGENTS.override.md", "AGENTS.md"] {
                if let Some(text) = host.read(&folder.join(name))? {
                    texts.push(text);
                    break;
                }
            }
            let files = host.list(&folder.join(".codex/rules")).into_iter();
            for path in files.filter(|path| path.extension().is_some_and(|end| end == "rules")) {
                project.add_rules(&path, &host.read(&path)?.unwrap_or_default());
            }
        }
        project.instructions = Some(texts.join("\n\n")).filter(|text| !text.trim().is_empty());
        Ok(project)
    }

    fn add_rules(&mut self, path: &Path, text: &str) {
        let path = path.display();
        let forbidden = prefix_rules::forbidden(text);
        let reason = format!("{path} forbids it");
        self.denials.extend(forbidden.rules.into_iter().map(|rule| (rule, reason.clone())));
        if !forbidden.is_complete {
            self.warnings.push(format!(
                "{path} forbids something in a form that only codex reads, and that does not \
                 apply (--trust-workspace lets codex read the file)"
            ));
        }
    }
}
