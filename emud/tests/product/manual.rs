//! `completions` and `manual`.

use crate::desk::Desk;

/// The commands that `emud LINE --help` lists.
fn commands(desk: &Desk, line: &str) -> Vec<String> {
    let help = desk.emud(&format!("{line} --help")).exits(0).stdout();
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(String::from).collect()
}

#[test]
fn every_command_in_the_help_has_a_page_and_so_has_the_field_node() {
    let desk = Desk::new();
    desk.emud("manual --out man/man1").exits(0).prints("man/man1/emud.1");
    let page = |name: &str| desk.read(&format!("man/man1/{name}.1")).replace("\\-", "-");
    let mut lines = vec![String::new()];
    let mut pages = 0;
    while let Some(line) = lines.pop() {
        let name = format!("emud{}", line.replace(' ', "-"));
        assert!(page(&name).contains(&format!("\\fBemud{line}\\fR")), "{name}: {}", page(&name));
        lines.extend(commands(&desk, &line).iter().map(|below| format!("{line} {below}")));
        pages += 1;
    }
    assert_eq!(desk.path("man/man1").read_dir().unwrap().count(), pages + 1);
    assert!(page("emud-node").contains("--interface"));
    assert!(page("emud").contains("130 interrupted"));
    assert!(page("emud-sweep").contains("--seeds") && !page("emud-sweep").contains("--task"));
}

#[test]
fn a_manual_that_cannot_be_written_says_where() {
    let desk = Desk::new();
    desk.write("taken", "");
    desk.emud("manual --out taken").exits(3).complains("cannot write taken");
}

#[test]
fn bash_completes_commands_and_flags() {
    let desk = Desk::new();
    let offers = |flag: &str, line: &str| {
        let script = format!(
            r#"source <("$EMUD" completions bash {flag})
            COMP_WORDS=({line}) && COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            [[ $(complete -p "$COMP_WORDS") =~ -F\ ([^ ]+) ]] || exit
            "${{BASH_REMATCH[1]}}" "$COMP_WORDS" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[*]}}""#
        );
        desk.write("complete.bash", &script);
        desk.shell("bash complete.bash").exits(0).stdout()
    };
    assert_eq!(offers("", "emud doc"), "doctor\n");
    assert_eq!(offers("", "emud up --dur"), "--duration\n");
    assert_eq!(offers("--node", "emud-node --int"), "--interface\n");
}

#[test]
fn each_shell_gets_a_script_in_its_own_language() {
    let desk = Desk::new();
    desk.emud("completions zsh").exits(0).prints("#compdef emud\n");
    desk.emud("completions zsh --node").exits(0).prints("#compdef emud-node\n");
    desk.emud("completions fish --node").exits(0).prints("complete -c emud-node -l interface");
    desk.emud("completions csh").exits(2).complains("bash, zsh, fish");
}
