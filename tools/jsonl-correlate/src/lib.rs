//! Pair each request in a mixed stream with its reply.
