//! The fan-out recipe under the real GNU parallel, with a stand-in for ssh that stays on this machine.

use hf_tests::Scratch;

#[test]
#[ignore = "needs GNU parallel"]
fn reviews_are_dealt_out_to_the_hosts() {
    let scratch = Scratch::new();
    scratch.write_program("ssh", r#"shift 3; echo "$1" >> hosts; shift; exec sh -c "$*""#);
    for name in ["a", "b c", "d", "e"] {
        scratch.write(&format!("{name}.diff"), "say {\"verdict\":\"approve\",\"findings\":[]}\n");
    }
    scratch.write("failing.diff", "fail\n");
    for shell in ["dash", "bash"] {
        let script = format!(
            r#"rm -f hosts *.json; PATH=$PWD/bin:$PATH HOME=$PWD AGENT=scripted-agent {shell} "$REPO/docs/recipes/fan-out.sh" 'one two' *.diff"#
        );
        scratch.sh(&script).exits(1);
        scratch
            .sh("ls *.json; sort -u hosts")
            .prints("a.review.json\nb c.review.json\nd.review.json\ne.review.json\none\ntwo\n");
    }
}
