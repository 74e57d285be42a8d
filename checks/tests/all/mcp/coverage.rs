//! The page that says what is judged of the specification.

const PAGE: &str = include_str!("../../../../docs/mcp-coverage.md");

#[test]
fn each_row_names_rules_that_exist_or_gives_a_reason() {
    let known: Vec<_> =
        inspect_checks::mcp::checks().iter().flat_map(|check| check.rules).map(|rule| rule.id).collect();
    let rows: Vec<_> = PAGE.lines().filter(|line| line.starts_with("| ")).skip(1).collect();
    assert!(rows.len() > 100);
    for row in rows {
        let last = row.trim_end_matches(" |").rsplit("| ").next().unwrap();
        let is_judged = last.split(", ").all(|id| known.contains(&id.trim_matches('`')));
        assert!(is_judged || last.starts_with("Left out: "), "{row}");
    }
}
