use super::*;

const CHECK: &str = "consent-scope";

#[test]
fn pinned() {
    pin(CHECK);
}

#[test]
fn a_scope_of_its_own_needs_both_sides_of_its_colon() {
    fn declare(out: &mut Outgoing, scope: &str) {
        let flow = json!({"reads": true, "writes": false, "egress": true, "egress_scopes": [scope]});
        set(&mut out.reply, "/provider/data_flow", flow);
    }
    stdio(Sent(|out| declare(out, "acme:index"))).judge(CHECK).holds("U3").holds("C5");
    stdio(Sent(|out| declare(out, "acme:"))).judge(CHECK).breaks("U3", "neither a base scope nor namespaced");
    stdio(Sent(|out| declare(out, ":index"))).judge(CHECK).breaks("U3", "neither a base scope nor namespaced");
}
