//! Black-box tests and the programs that they run against.
