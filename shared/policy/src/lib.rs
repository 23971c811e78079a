//! Rules over shell commands, paths, hosts and tools.
