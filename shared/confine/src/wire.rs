//! Paths and variables in JSON, for `#[serde(with = "wire")]`. They need not be UTF-8.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::layout::Entry;

/// A value that is sent as another, which JSON can always hold.
pub trait Wire {
    type Form: Serialize + DeserializeOwned;
    fn to_form(&self) -> Self::Form;
    fn from_form(form: Self::Form) -> Self;
}

pub fn serialize<T: Wire, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.to_form().serialize(to)
}

pub fn deserialize<'a, T: Wire, D: Deserializer<'a>>(from: D) -> Result<T, D::Error> {
    T::Form::deserialize(from).map(T::from_form)
}

macro_rules! wire {
    ($type:ty, $form:ty, $to:expr, $from:expr) => {
        impl Wire for $type {
            type Form = $form;
            fn to_form(&self) -> $form {
                ($to as fn(&Self) -> $form)(self)
            }
            fn from_form(form: $form) -> Self {
                ($from as fn($form) -> Self)(form)
            }
        }
    };
}

fn convert<T: Into<U>, U, C: FromIterator<U>>(items: impl IntoIterator<Item = T>) -> C {
    items.into_iter().map(Into::into).collect()
}

wire!(PathBuf, OsString, |path| path.into(), PathBuf::from);
wire!(Option<PathBuf>, Option<OsString>, |it| it.clone().map(Into::into), |it| it.map(Into::into));
wire!(Vec<PathBuf>, Vec<OsString>, |paths| convert(paths), convert);
wire!(BTreeSet<PathBuf>, Vec<OsString>, |paths| convert(paths), convert);
wire!(BTreeMap<OsString, OsString>, Vec<(OsString, OsString)>, |it| convert(it.clone()), convert);
wire!(
    BTreeMap<PathBuf, Entry>,
    Vec<(OsString, Entry)>,
    |entries| entries.iter().map(|(path, entry)| (path.into(), entry.clone())).collect(),
    |entries| entries.into_iter().map(|(path, entry)| (path.into(), entry)).collect()
);
