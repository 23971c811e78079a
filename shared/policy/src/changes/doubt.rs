//! Which paths the changes could redirect, so that they lead elsewhere than they do now.

use super::paths::{ALL, Counts};
use super::{Changes, applies};
use crate::arg::ArgForm;
use crate::disk::Disk;
use crate::effect::{Access, Effect, Touch, When};

impl Changes {
    /// Adds what copies, moves and links write, and marks each path that is in doubt.
    pub fn apply(mut self, effects: &mut Vec<Effect>, disk: &mut Disk) {
        let mut landings = std::mem::take(&mut self.landings);
        // Once a directory that paths start from is in doubt, so is `$PWD`, and with it every path.
        let all_in_doubt = self.places_unknown
            || effects.iter().any(|effect| match effect {
                Effect::Touch(touch) => self.puts_directory_in_doubt(touch, disk),
                _ => false,
            });
        for effect in effects.iter_mut() {
            if let Effect::Touch(touch) = effect {
                touch.in_doubt |= all_in_doubt || self.could_redirect(touch, ALL, disk);
                if !touch.in_doubt && !applies(touch, disk) {
                    touch.when = When::Never;
                }
            }
        }
        for (at, touch) in &mut landings {
            touch.in_doubt |=
                all_in_doubt || self.could_redirect(touch, &|other| other != *at, disk);
        }
        effects.extend(landings.into_iter().map(|(_, touch)| Effect::Touch(touch)));
    }

    fn puts_directory_in_doubt(&self, touch: &Touch, disk: &mut Disk) -> bool {
        // A process goes along with its directory, and `..` then leads to the new parent.
        touch.from.as_ref().is_some_and(|from| self.moved.covers(from, ALL))
            || (touch.access == Access::Enter && self.could_redirect(touch, ALL, disk))
    }

    fn could_redirect(&self, touch: &Touch, counts: Counts, disk: &mut Disk) -> bool {
        let is_quiet = self.links.is_empty() && self.removed.is_empty() && !self.removes_unknown;
        if is_quiet || touch.access.is_mention() {
            return false;
        }
        // A path with no start is unknown already.
        touch
            .start()
            .is_some_and(|from| self.could_redirect_word(touch, from, counts, disk).unwrap_or(true))
    }

    fn could_redirect_word(
        &self,
        touch: &Touch,
        from: &str,
        counts: Counts,
        disk: &mut Disk,
    ) -> Option<bool> {
        let text = &*touch.path.text;
        let paths = match touch.path.form {
            ArgForm::Literal | ArgForm::Found { .. } => vec![text.to_owned()],
            ArgForm::Glob if self.links.is_empty() => disk.expand(from, text)?,
            ArgForm::Glob => {
                [disk.expand(from, text)?, self.new_matches(from, text, counts, disk)?].concat()
            }
            ArgForm::Stream | ArgForm::OneUnknown | ArgForm::Unknown => return Some(false),
        };
        let follows_links = touch.access == Access::ReadThroughLinks
            || matches!(touch.path.form, ArgForm::Found { .. });
        for path in &paths {
            let own_entry = disk.entry_of(from, path)?;
            let mut is_redirected = self.links.covers(from, counts);
            let real = disk.trace(from, path, &mut |step, is_link| {
                // A link that the path ends in is judged both as itself and as its target.
                let is_judged = step == own_entry && touch.access != Access::Enter;
                let may_go = || self.removes_unknown || self.removed.covers(step, counts);
                is_redirected |=
                    self.links.covers(step, counts) || (is_link && !is_judged && may_go());
            })?;
            if follows_links && !self.links.is_empty() {
                let places = disk.links_under(&real.path)?;
                is_redirected |= places.iter().any(|place| self.links.overlaps(place, counts));
            }
            if is_redirected {
                return Some(true);
            }
        }
        Some(false)
    }
}
