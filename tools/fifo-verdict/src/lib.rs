//! Answer an agent's permission requests from a policy.
