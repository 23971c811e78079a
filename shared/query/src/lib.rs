//! JSONPath queries, checks and templates over raw JSON.
