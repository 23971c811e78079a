//! Turn guarded-harness receipts into a status to branch on.
