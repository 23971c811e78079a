//! The exit statuses that all the tools share.

/// An exit status. `harness-filters(7)` says what a script should do about each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Status {
    #[default]
    Success,
    /// An error reply, a failed turn or a failed check.
    No,
    /// Nothing was started.
    Usage,
    /// A handle was stale, and nothing took effect.
    Stale,
    Blocked,
    /// It was sent, and no valid answer came.
    Unknown,
    BadData,
    NotYet,
    Timeout,
    CannotRun,
    NotFound,
    /// Passed on from another program, such as 128 plus a signal's number.
    Other(u8),
}

impl Status {
    /// The number to exit with.
    pub fn code(self) -> u8 {
        match self {
            Status::Success => 0,
            Status::No => 1,
            Status::Usage => 2,
            Status::Stale => 3,
            Status::Blocked => 4,
            Status::Unknown => 5,
            Status::BadData => 6,
            Status::NotYet => 75,
            Status::Timeout => 124,
            Status::CannotRun => 126,
            Status::NotFound => 127,
            Status::Other(code) => code,
        }
    }

    /// A code that no process can exit with reads as [`Status::No`]: 256 must not wrap to 0.
    pub fn from_code(code: i64) -> Status {
        match code {
            0 => Status::Success,
            1 => Status::No,
            2 => Status::Usage,
            3 => Status::Stale,
            4 => Status::Blocked,
            5 => Status::Unknown,
            6 => Status::BadData,
            75 => Status::NotYet,
            124 => Status::Timeout,
            126 => Status::CannotRun,
            127 => Status::NotFound,
            _ => u8::try_from(code).map_or(Status::No, Status::Other),
        }
    }

    /// Whether it is 0.
    pub fn is_success(self) -> bool {
        self == Status::Success
    }

    /// The one that wins where both apply; `self` if they rank alike.
    pub fn worst(self, other: Status) -> Status {
        if other.rank() > self.rank() { other } else { self }
    }

    fn rank(self) -> u8 {
        match self {
            Status::Success => 0,
            Status::NotYet => 1,
            Status::Stale => 2,
            Status::No => 3,
            Status::Blocked => 4,
            Status::BadData => 5,
            // These say that nothing ran, which must not hide that something may have.
            Status::Usage | Status::CannotRun | Status::NotFound => 6,
            Status::Unknown => 7,
            Status::Timeout => 8,
            Status::Other(_) => 9,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Status;

    #[test]
    fn every_code_survives_a_round_trip() {
        for code in 0..=255 {
            assert_eq!(i64::from(Status::from_code(code).code()), code);
        }
        assert_eq!(Status::from_code(256), Status::No);
        assert_eq!(Status::from_code(-1), Status::No);
    }

    #[test]
    fn the_first_of_the_documented_order_wins() {
        let order = [124, 5, 6, 4, 1, 3, 0].map(Status::from_code);
        for (index, &first) in order.iter().enumerate() {
            for &later in &order[index..] {
                assert_eq!((first.worst(later), later.worst(first)), (first, first));
            }
        }
    }
}
