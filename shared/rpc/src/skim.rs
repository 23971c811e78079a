//! Finding out whom a frame concerns when it cannot be parsed or kept.
//!
//! Only quotes and brackets are followed, so the text may be broken, cut short or of any
//! length. Some servers write the id last, which is why the whole text is skimmed.

use hf_base::Json;

use crate::Id;

/// No id or method is longer than this.
const LONGEST_MEMBER: usize = 512;

/// Reads one frame piece by piece, in constant memory.
#[derive(Debug, Default)]
pub struct Skim {
    depth: usize,
    place: Place,
    /// The start of the top-level member that is being read.
    member: Vec<u8>,
    id: Option<Id>,
    method: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
enum Place {
    #[default]
    Outside,
    InString,
    AfterBackslash,
}

impl Skim {
    /// Skims a whole text.
    pub fn of(bytes: &[u8]) -> Self {
        let mut skim = Skim::default();
        skim.push(bytes);
        skim
    }

    /// Takes the next piece.
    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let was_inside = self.depth > 0;
            match (self.place, byte) {
                (Place::InString, b'\\') => self.place = Place::AfterBackslash,
                (Place::InString, b'"') => self.place = Place::Outside,
                (Place::AfterBackslash, _) | (Place::Outside, b'"') => self.place = Place::InString,
                (Place::Outside, b',' | b'}') if self.depth == 1 => {
                    self.end_member();
                    self.depth -= usize::from(byte == b'}');
                    continue;
                }
                (Place::Outside, b'{' | b'[') => self.depth += 1,
                (Place::Outside, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if was_inside && self.member.len() <= LONGEST_MEMBER {
                self.member.push(byte);
            }
        }
    }

    fn end_member(&mut self) {
        let object = format!("{{{}}}", String::from_utf8_lossy(&self.member));
        self.member.clear();
        let Ok(object) = Json::parse(&object) else { return };
        let [id, method] = object.members(["id", "method"]);
        if let Some(id) = id.filter(|id| !id.is_null()) {
            self.id = Some(Id::of(id));
        }
        if let Some(method) = method.filter(|method| method.is_string()) {
            self.method = Some(method.text().into_owned());
        }
    }

    /// The frame's own id, if all of that has been seen.
    pub fn id(&self) -> Option<&Id> {
        self.id.as_ref()
    }

    /// Its method, which makes it a request or a notification.
    pub fn method(&self) -> Option<&str> {
        self.method.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_members_count_wherever_they_stand() {
        let long = "x".repeat(2000);
        for (text, id, method) in [
            (format!(r#"{{"result":{{"id":1,"t":"{long}\",\"id\":2"}},"id":3}}"#), Some(3), None),
            (r#"{"id":4,"method":"m","params":[{"#.into(), Some(4), Some("m")),
            (r#"{"result":oops,"id":1"#.into(), None, None),
        ] {
            let mut skim = Skim::default();
            text.as_bytes().chunks(3).for_each(|piece| skim.push(piece));
            assert_eq!((skim.id(), skim.method()), (id.map(Id::Integer).as_ref(), method));
        }
    }
}
