//! Where the shell may be.

use std::rc::Rc;

const MAX_DIRECTORIES: usize = 8;

/// One directory that the shell may be in.
#[derive(Clone, PartialEq)]
pub struct Directory {
    /// What the shell calls it: `cd ..` undoes a link that `cd` went through.
    pub logical: Rc<str>,
    pub real: Rc<str>,
}

/// The directories that the shell may be in.
#[derive(Clone, PartialEq)]
pub enum Directories {
    /// After `exit`.
    Unreached,
    Among(Rc<[Directory]>),
    Unknown,
}

impl Directories {
    /// Just that resolved directory, or an unknown one.
    pub fn at(real: Option<String>) -> Self {
        real.map(Rc::<str>::from).map_or(Self::Unknown, |real| {
            Self::Among(Rc::new([Directory { logical: real.clone(), real }]))
        })
    }

    /// Where the shell may be if it is in either.
    pub fn or(self, other: &Self) -> Self {
        match (&self, other) {
            (_, Self::Unreached) => self,
            (Self::Unreached, _) => other.clone(),
            (Self::Among(these), Self::Among(those)) if Rc::ptr_eq(these, those) => self,
            (Self::Among(these), Self::Among(those))
                if these.len() + those.len() <= 2 * MAX_DIRECTORIES =>
            {
                Self::Among(
                    these
                        .iter()
                        .chain(those.iter().filter(|that| !these.contains(that)))
                        .cloned()
                        .collect(),
                )
            }
            _ => Self::Unknown,
        }
    }

    /// The directories, if they can be listed.
    pub fn known(&self) -> Option<&[Directory]> {
        match self {
            Self::Among(directories) => Some(directories),
            _ => None,
        }
    }

    /// The directory, if there is just one.
    pub fn only(&self) -> Option<&Directory> {
        match self.known()? {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Each directory's resolved path, or one `None` if they are not known.
    pub fn starts(&self) -> impl Iterator<Item = Option<Rc<str>>> {
        let known = self.known().unwrap_or_default().iter().map(|it| Some(it.real.clone()));
        known.chain(self.known().is_none().then_some(None))
    }
}
