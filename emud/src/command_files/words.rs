//! The words of a command that may name files. One too many does no harm, since it names none.

/// An argument may itself be a shell line, as after `sh -c`, or a flag with a file after its `=`.
pub(super) fn of(arguments: &[String]) -> Vec<String> {
    let mut words = Vec::new();
    for argument in arguments {
        add(argument, &mut words);
    }
    words
}

fn add(text: &str, words: &mut Vec<String>) {
    words.push(text.into());
    let parts = split(text);
    if parts.len() == 1 && parts[0] == text {
        let after_mark = text.split(['=', '@', ',']).filter(|part| *part != text);
        let after_flag = text.strip_prefix('-').and_then(|flag| flag.get(1..));
        words.extend(after_mark.chain(after_flag).map(String::from));
    } else {
        parts.iter().for_each(|part| add(part, words));
    }
}

/// As a shell does, but without the files that output is sent to.
fn split(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut quote = None;
    let mut is_output = false;
    let mut characters = line.chars();
    while let Some(c) = characters.next() {
        match quote {
            Some(open) if c == open => quote = None,
            None | Some('"') if c == '\\' => word.extend(characters.next()),
            None if c == '"' || c == '\'' => quote = Some(c),
            None if c.is_whitespace() || ";&|()<>`".contains(c) => {
                if !word.is_empty() {
                    if !is_output {
                        words.push(word.clone());
                    }
                    word.clear();
                    is_output = false;
                }
                is_output |= c == '>';
            }
            _ => word.push(c),
        }
    }
    if !word.is_empty() && !is_output {
        words.push(word);
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_names_its_programs_and_inputs_but_not_its_outputs() {
        let line = r#"./a --conf=b.ini -fc <d 2>&1 >> log; sh -c 'python "my e.py" >out'|f\ g"#;
        let words = super::of(&[line.into()]);
        let has = |name: &str| words.iter().any(|word| word == name);
        for name in ["./a", "b.ini", "c", "d", "python", "my e.py", "f g"] {
            assert!(has(name), "{name}");
        }
        assert!(!has("log") && !has("out"));
    }
}
