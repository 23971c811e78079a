//! The manual's table of support is the one that the adapters declare.

#[test]
fn the_table_of_support_is_current() {
    let rows = agent_pipe::support_table();
    let rows: String =
        rows.lines().map(|row| format!("\\&{}\n", row.replace('-', r"\-"))).collect();
    let manual = include_str!("../manual.roff");
    assert!(manual.contains(&format!(".nf\n{rows}.fi\n")), "manual.roff must hold:\n{rows}");
}
