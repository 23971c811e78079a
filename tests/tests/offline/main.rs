//! The tools against fixtures, with a module for each tool. One binary, since each is slow to link.

mod agent_pipe;
mod agent_session;
mod agent_task;
mod event_render;
mod faults;
mod fifo_verdict;
mod guard_check;
mod jsonl_correlate;
mod mcp_call;
mod pipelines;
mod policy_draft;
mod policy_exec;
mod policy_hook;
mod recipes;
mod released;
mod result_validate;
mod rpc_pipe;
mod streams;
mod trace_replay;
mod work_copy;
