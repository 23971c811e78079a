//! Statuses, records, limits and signals for every tool.
