use serde_json::json;

use super::*;

#[test]
fn a_password_is_told_by_its_form() {
    for (text, shown) in [
        ("postgresql://bob:p@s/s@/db?host=/run", "postgresql://bob:***@/db?host=/run"),
        ("postgres:///db?password=a%20b&user=bob", "postgres:///db?password=***&user=bob"),
        (r"host=/run password = 'it\'s mine' user=bob", "host=/run password = '***' user=bob"),
        ("PGPASSWORD=x psql --api-key=y", "PGPASSWORD=*** psql --api-key=***"),
        ("curl http://shop:80/ TOKEN=$TOKEN key=é", "curl http://shop:80/ TOKEN=$TOKEN key=é"),
    ] {
        assert_eq!(Secrets::default().hide(text), shown);
    }
}

#[test]
fn a_known_value_is_hidden_in_any_text_unless_it_is_there_by_chance() {
    let variables =
        json!({"A": "long-value-{name}", "B": 4711, "C": 1, "D": "shop", "E": "one line\nanother"});
    let secrets = Secrets::of(&json!({"nodes": {"shop": {"environment": variables}}}));
    for (text, shown) in [
        ("got xlong-value-shop", "got x***shop"),
        ("pin 4711, 47110 bytes, status 1", "pin ***, 47110 bytes, status 1"),
        ("ng-value- was cut, as is `long-v…`", "*** was cut, as is `***…`"),
        ("one line another", "*** ***"),
    ] {
        assert_eq!(secrets.hide(text), shown);
    }
}

#[test]
fn a_password_in_a_command_is_known_as_its_program_has_it() {
    let line = r#"psql "host=/run password=first"; a --key second; b postgres://u:th%69rd@h"#;
    let secrets = Secrets::of(&json!({"nodes": {"a": {"command": line}}}));
    assert_eq!(secrets.hide("first, second, third, host"), "***, ***, ***, host");
}

#[test]
fn a_key_in_a_file_is_known_without_a_name_before_it() {
    for (content, shown) in [
        ("hunter2\n", "***\n"),
        ("peer gB5TF+lXXJte14tji3zlMNq= on wlan0", "peer *** on wlan0"),
        ("ip ospf message-digest-key 1 md5 hunter2", "ip ospf message-digest-key 1 md5 ***"),
        ("interface wlan0 type wireless", "interface wlan0 type wireless"),
    ] {
        let secrets = Secrets::of(&json!({"nodes": {"a": {"files": {"conf": content}}}}));
        assert_eq!(secrets.hide(content), shown);
        assert_eq!(secrets.are_in_file(content), shown != content);
    }
}

#[test]
fn a_command_from_outside_the_scenario_keeps_its_secrets_too() {
    let shown =
        |words: &[&str]| Secrets::hide_in_command(words.iter().map(|it| (*it).into()).collect());
    assert_eq!(shown(&["login", "--password", "x", "--key=y"]), "login --password *** --key=***");
    assert_eq!(shown(&["sh", "-c", "login --token abc; ls"]), "sh -c login --token *** ls");
}

fn scenario(secret: &str) -> Value {
    json!({
        "nodes": {"a": {
            "protocols": {"sib": {"key": secret, "space": "hall"}},
            "command": ["login", "--password", secret],
            "files": {"conf": format!("anything {secret}")},
        }},
        "events": [{"ask": {"sib": format!("join ana '{secret}'")}}, {"ask": {"sib": "JOIN SPACE"}}],
    })
}

#[test]
fn the_shortest_secret_is_masked_at_its_place() {
    let mut shown = scenario("x");
    Secrets::of(&shown).mask(&mut shown);
    let mut expected = scenario("***");
    expected["nodes"]["a"]["files"]["conf"] = "***".into();
    assert_eq!(shown, expected);
}

#[test]
fn digests_tell_secrets_apart_and_are_not_digested_again() {
    let digested = |mut scenario: Value| {
        Secrets::of(&scenario).digest(&mut scenario);
        scenario
    };
    let once = digested(scenario("hunter2"));
    assert!(!once.to_string().contains("hunter2"));
    assert_ne!(once, digested(scenario("hunter3")));
    assert_eq!(once, digested(once.clone()));
}

#[test]
fn a_line_within_a_secret_setting_is_not_quoted() {
    let text =
        "nodes:\n  a:\n    environment:\n      A: b\n    at: [0]\n    protocols: {sib: {key: k}}";
    let withheld = Vec::from_iter((1..=6).filter(|line| may_show_secret("a.yaml", text, *line)));
    assert_eq!(withheld, [3, 4, 6]);
    assert!(may_show_secret("--set nodes.a.environment.A", "[b", 1));
}
