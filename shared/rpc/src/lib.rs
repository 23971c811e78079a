//! RPC frames, ids and the one reading of a reply.
