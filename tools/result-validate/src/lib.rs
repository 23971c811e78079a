//! Pass output on only if it is sound.
