//! Send requests to one child process and print its replies.
