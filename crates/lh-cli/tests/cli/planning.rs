//! `--quick` and `--plan`, as the command takes them.

use crate::rig::Rig;

#[test]
fn a_quick_run_calls_no_manager() {
    let rig = Rig::new();
    rig.run(&["--quick", "--check", "test -f R1"]).exits(0);
    assert_eq!([rig.prompts("manager").len(), rig.prompts("executor").len(), rig.prompts("auditor").len()], [0, 1, 1]);
    rig.lh(&["resume", "--no-quick"]).exits(2).says("cannot change once a run has started");
}

#[test]
fn a_plan_needs_no_task_and_reads_alike_however_it_was_saved() {
    let text = "Be brief.\n\n- [x] Make R0\n- [ ] Make R1 (check: `test -f R1`)\n- [ ] Make R2\n";
    let windows: Vec<u8> =
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [text.as_bytes(), &windows] {
        let rig = Rig::new();
        rig.write("plan.md", saved);
        rig.script("executor", ["touch R1", "touch R2"]);
        let command = rig.agent_command();
        rig.lh(&["run", "--plan", "plan.md", "--run-id", "r", "--no-dashboard", "--agent-command", &command]).exits(0);
        assert!(rig.prompts("manager").is_empty());
        let [first, second] = &rig.prompts("executor")[..] else { panic!("one executor for each open item") };
        assert!(
            first.contains("Carry out the open items of plan.md.\n\nBe brief.\n")
                && first.contains("Check: test -f R1")
        );
        assert!(second.contains("R2 [open]: Make R2\n"), "{second}");
    }
}

#[test]
fn a_plan_that_cannot_be_used_starts_nothing() {
    let rig = Rig::new();
    rig.run(&["--plan", "plan.md"]).exits(2).says("cannot read");
    rig.write("plan.md", "- [x] all done\n");
    rig.run(&["--plan", "plan.md"]).exits(2).says("plan.md: the plan has no open item");
    rig.write("plan.md", "- [ ] one\n");
    rig.run(&["--plan", "plan.md", "--quick"]).exits(2).says("keep one of them");
    assert!(rig.prompts("executor").is_empty());
}
